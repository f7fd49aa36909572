"""The kinds of run that a journal can hold. Only the one in use is imported, since each takes a while."""

from attrs import evolve

from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.issue import Patch
from orchestrator.reports.report import Report
from orchestrator.runs import run_summary
from orchestrator.runs.notes import PATCHES
from orchestrator.runs.session import Session
from sandbox.base.errors import UsageError


async def advance(session: Session, run: Run, only_part: RunFolder | None) -> None:
    """Make one more attempt at the run, or at one target of a batch."""
    match run.state.start.kind:
        case "audit":
            from orchestrator.audit import attempt as audit

            await audit.advance(session, run)
        case "panel":
            from orchestrator.panel import attempt as panel

            await panel.advance(session, run)
        case "batch":
            from orchestrator.batch import attempt as batch

            await batch.advance(session, run, only_part)
        case "fix":
            from orchestrator.fix import attempt as fix

            await fix.advance(session, run)
        case _:
            raise _unknown_kind(run.state)


def report_of(folder: RunFolder, state: RunState | None = None) -> Report:
    state = state or folder.load()
    match state.start.kind:
        case "audit":
            from orchestrator.audit.report import audit_report

            return _with_patches(audit_report(folder, state), state)
        case "panel":
            from orchestrator.panel.report import panel_report

            return _with_patches(panel_report(folder, state), state)
        case "batch":
            from orchestrator.batch.report import batch_report

            return batch_report(folder, state)
        case "fix":
            from orchestrator.fix.report import fix_report

            return fix_report(folder, state)
    raise _unknown_kind(state)


def _with_patches(report: Report, state: RunState) -> Report:
    if not (patches := state.note(PATCHES, dict[str, Patch])):
        return report
    return evolve(report, issues=tuple(evolve(issue, patch=patches.get(issue.id)) for issue in report.issues))


def summary_of(folder: RunFolder) -> run_summary.RunSummary:
    return run_summary.summary_of(folder, lambda: report_of(folder))


def has_work_left(folder: RunFolder) -> bool:
    """A report that was never delivered counts."""
    return summary_of(folder).resumable or folder.undelivered.exists()


def _unknown_kind(state: RunState) -> UsageError:
    return UsageError(f"{state.start.run_id} is a {state.start.kind}, which this version lacks; upgrade orchestrate")
