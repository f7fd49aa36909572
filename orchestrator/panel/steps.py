"""How a panel's steps are named, and the order in which they count."""

import enum
from collections.abc import Iterable

from orchestrator.engine.state import RunState
from workers.contract.finding import Finding

PRIOR_EPOCH = 0
"""Prior findings are journalled as the reviews of an epoch before the first."""


class StepKind(enum.IntEnum):
    """The steps of an epoch, in order. The numbers are stored in journals."""

    REVIEW = 1
    SCAN = 2
    CLUSTER = 3
    SETTLE = 4
    ADJUDICATE = 5
    GATE = 6


def step_id(epoch: int, kind: StepKind, part: str = "") -> str:
    return f"{epoch:04}.{kind.value}.{part}"


def part_of(step: str) -> str:
    """The `part` that went into a step's id, such as a scanner's name."""
    return step.split(".", 2)[2]


def review_step(epoch: int, shard: int) -> str:
    return step_id(epoch, StepKind.REVIEW, f"{shard:06}")


def _position(step: str) -> tuple[int, StepKind]:
    epoch, kind, _ = step.split(".", 2)
    return int(epoch), StepKind(int(kind))


def all_steps(state: RunState) -> list[str]:
    """By epoch, and in each by `StepKind`. Of two rulings on a finding, the later stands."""
    return sorted(state.steps, key=lambda step: (_position(step), part_of(step)))


def steps_in(state: RunState, epoch: int, *kinds: StepKind) -> list[str]:
    wanted = {(epoch, kind) for kind in kinds}
    return [step for step in all_steps(state) if _position(step) in wanted]


def steps_before(state: RunState, epoch: int, kind: StepKind) -> list[str]:
    return [step for step in all_steps(state) if _position(step) < (epoch, kind)]


def findings_in(state: RunState, steps: Iterable[str]) -> list[Finding]:
    return [finding for outcome in state.outcomes(steps) for finding in outcome.findings]


def raised_in(state: RunState, epoch: int) -> set[str]:
    """The keys of the findings of an epoch's personas and scanners."""
    return {finding.key for finding in findings_in(state, steps_in(state, epoch, StepKind.REVIEW, StepKind.SCAN))}
