"""What a panel notes in its journal, beside the results of its jobs."""

from collections.abc import Iterable

from attrs import frozen

from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.panel.personas.persona import Persona
from orchestrator.panel.subject import Subject
from orchestrator.settings.table import Settings
from workers.contract.outcome import Omission

# The topics of the notes. Each epoch has one more.
SETUP = "panel"
PRIOR = "prior"
HALT = "halt"

DEFAULT_EPOCHS = 3


@frozen(kw_only=True)
class PanelSetup:
    """What is fixed when the panel is convened."""

    subject: Subject
    personas: tuple[Persona, ...]
    plain_shards: bool = True
    """So for a panel of the first release, whose finished reviews are about shards that were cut in that way."""


@frozen(kw_only=True)
class Epoch:
    number: int
    title: str = ""
    digest: str = ""
    """Of its surface."""
    shards: tuple[tuple[str, ...], ...] = ()
    """The files of each. Their text is never journalled: it may hold secrets."""
    omitted: tuple[Omission, ...] = ()
    guidance: tuple[str, ...] = ()
    """What was said at its gate, for the epochs after it."""
    closed: bool = False
    """Whether the loop has gone on from it."""
    superseded: bool = False
    """The surface changed before it was resumed, so it does not count towards --max-epochs."""

    @property
    def files(self) -> set[str]:
        return {file for files in self.shards for file in files}


def setup_of(state: RunState) -> PanelSetup:
    setup = state.note(SETUP, PanelSetup)
    assert setup, "a panel is created with its setup"
    return setup


def epochs_of(state: RunState) -> list[Epoch]:
    epochs: list[Epoch] = []
    while epoch := state.note(_topic(len(epochs) + 1), Epoch):
        epochs.append(epoch)
    return epochs


def epochs_left(epochs: Iterable[Epoch], settings: Settings) -> int:
    return (settings.max_epochs or DEFAULT_EPOCHS) - sum(not epoch.superseded for epoch in epochs)


def save_epoch(run: Run, epoch: Epoch) -> None:
    run.note(_topic(epoch.number), epoch)


def _topic(number: int) -> str:
    return f"epoch {number}"
