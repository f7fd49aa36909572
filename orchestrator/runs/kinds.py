"""The kinds of run that a journal can hold, and where each one's code is."""

from pkgutil import resolve_name
from typing import NamedTuple

from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.reports.model import Report
from orchestrator.runs.session import Session
from sandbox.base.errors import UsageError


class _Kind(NamedTuple):
    """Functions by name, so that only the kind in use is imported."""

    advance: str
    """Makes one attempt at the run."""
    report: str


_KINDS = {
    "panel": _Kind("orchestrator.panel.attempt:advance", "orchestrator.panel.report:panel_report"),
    "audit": _Kind("orchestrator.audit.attempt:advance", "orchestrator.audit.report:audit_report"),
    "batch": _Kind("orchestrator.batch.attempt:advance", "orchestrator.batch.report:batch_report"),
}


async def advance(session: Session, run: Run) -> None:
    await resolve_name(_kind_of(run.state).advance)(session, run)


def report_of(folder: RunFolder, state: RunState | None = None) -> Report:
    state = state or folder.load()
    report: Report = resolve_name(_kind_of(state).report)(folder, state)
    return report


def has_work_left(folder: RunFolder) -> bool:
    """A report that was never delivered counts."""
    return report_of(folder).resumable or folder.undelivered.exists()


def _kind_of(state: RunState) -> _Kind:
    if state.start.kind not in _KINDS:
        raise UsageError(f"{state.start.run_id} is a {state.start.kind}, which this version lacks; upgrade orchestrate")
    return _KINDS[state.start.kind]
