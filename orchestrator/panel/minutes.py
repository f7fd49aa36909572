"""What a panel keeps in its journal, and how its steps are named."""

import enum
from collections.abc import Iterable

from attrs import frozen

from orchestrator.engine.state import RunState
from orchestrator.panel.persona_files import Persona
from orchestrator.panel.subject import Subject
from workers.finding import Finding
from workers.outcome import Omission

CHARTER, PRIOR, HALT = "panel", "prior", "halt"
"""Topics of notes. Each epoch has one more, named by `topic_of`."""


class Stage(enum.IntEnum):
    """The steps of an epoch, in order. Prior findings are the reviews of epoch 0."""

    REVIEW = 1
    SCAN = 2
    CLUSTER = 3
    SETTLE = 4
    ADJUDICATE = 5
    GATE = 6


@frozen(kw_only=True)
class Charter:
    """What is fixed when the panel is convened."""

    subject: Subject
    personas: tuple[Persona, ...]


@frozen(kw_only=True)
class Epoch:
    number: int
    title: str = ""
    digest: str = ""
    shards: tuple[tuple[str, ...], ...] = ()
    """The files of each. Their text is never journalled: it may hold secrets."""
    omitted: tuple[Omission, ...] = ()
    guidance: tuple[str, ...] = ()
    """What was said at its gate, for the epochs after it."""
    closed: bool = False
    """Whether the loop has gone on from it."""
    superseded: bool = False
    """The surface changed before it was resumed, so it does not count towards --max-epochs."""


def charter_of(state: RunState) -> Charter:
    charter = state.note(CHARTER, Charter)
    assert charter, "a panel is created with its charter"
    return charter


def topic_of(number: int) -> str:
    return f"epoch {number}"


def epochs_of(state: RunState) -> list[Epoch]:
    epochs: list[Epoch] = []
    while epoch := state.note(topic_of(len(epochs) + 1), Epoch):
        epochs.append(epoch)
    return epochs


def step_id(epoch: int, stage: Stage, part: str = "") -> str:
    return f"{epoch:04}.{stage.value}.{part}"


def review_step(epoch: int, shard: int) -> str:
    return step_id(epoch, Stage.REVIEW, f"{shard:06}")


def steps_in(state: RunState, epoch: int, *stages: Stage) -> list[str]:
    return sorted(step for step in state.steps if step.startswith(tuple(step_id(epoch, stage) for stage in stages)))


def steps_before(state: RunState, epoch: int, stage: Stage) -> list[str]:
    return sorted(step for step in state.steps if step < step_id(epoch, stage))


def findings_in(state: RunState, steps: Iterable[str]) -> list[Finding]:
    return [finding for outcome in state.outcomes(steps) for finding in outcome.findings]


def raised_in(state: RunState, epoch: int) -> set[str]:
    return {finding.key for finding in findings_in(state, steps_in(state, epoch, Stage.REVIEW, Stage.SCAN))}
