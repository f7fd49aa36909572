"""What the inventory found, as far as a report needs it. The journal keeps it, so a report never reads the target."""

from collections.abc import Iterable

from attrs import frozen

from orchestrator.engine import events
from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.reports.model import SignalResult
from orchestrator.target.inventory import Inventory
from workers.contract.outcome import Omission

_TOPIC = "survey"


@frozen(kw_only=True)
class Survey:
    digest: str = ""
    omitted: tuple[Omission, ...] = ()
    signals: tuple[SignalResult, ...] = ()
    notices: tuple[str, ...] = ()


def summarise(inventory: Inventory, signals: Iterable[SignalResult]) -> Survey:
    target = inventory.target
    empty = [] if target.files else ["The target has no text file in scope, so no code was looked at."]
    return Survey(
        digest=target.digest, omitted=target.omitted, signals=tuple(signals), notices=(*inventory.notices, *empty)
    )


def survey_of(state: RunState) -> Survey:
    return state.note(_TOPIC, Survey) or Survey()


def record_survey(run: Run, survey: Survey) -> None:
    """If the target has changed since the last attempt, every step must be planned again."""
    if survey_of(run.state).digest not in ("", survey.digest):
        run.record(events.StepsDropped(steps=tuple(run.state.steps)))
        run.tell("The target changed since this run stopped; the jobs that had gone stale were run again.")
    run.note(_TOPIC, survey)
