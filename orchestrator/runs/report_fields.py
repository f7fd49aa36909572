"""The parts of a report that every kind of run has, and why a run stopped early."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.ledger import Ledger
from orchestrator.reports.model import HaltReason, JobTrace
from orchestrator.runs.notes import settings_of
from workers.contract.attachments import FilesRead
from workers.contract.outcome import Reason, Status

_HALTS = {None: None, Stop.WAITING: None, Stop.UGLY: HaltReason.ESCALATE_UGLY, Stop.BUDGET: HaltReason.BUDGET}
_PENDING_REASONS: dict[Stop | None, Reason] = {
    Stop.BUDGET: Reason.BUDGET_EXHAUSTED,
    Stop.AGENT_UNAVAILABLE: Reason.AGENT_UNAVAILABLE,
    Stop.WAITING: Reason.AWAITING_REPLY,
}
_NEXT_STEPS = {
    Stop.WAITING: "`orchestrate task next` hands them out, and `orchestrate task skill` explains how",
    Stop.BUDGET: "resume with a larger --token-budget, --cost-budget or --time-budget",
    Stop.AGENT_UNAVAILABLE: "then resume",
    Stop.TARGET_UNAVAILABLE: "then resume",
    Stop.INTERRUPTED: "resume it",
}


def common_fields(folder: RunFolder, state: RunState, ledger: Ledger, notices: Iterable[str] = ()) -> dict[str, Any]:
    """Keyword arguments for `Report`."""
    settings = settings_of(state)
    said = (notice for outcome in state.outcomes(sorted(state.steps)) for notice in outcome.notices)
    return {
        "run_id": state.start.run_id,
        "kind": state.start.kind,
        "target": state.start.target,
        "started_at": state.start.started_at,
        "seconds": state.elapsed,
        "fail_on": settings.fail_on,
        "isolation": state.isolation,
        "agent": settings.agent,
        "notices": tuple(dict.fromkeys([*settings.notices, *state.notices, *notices, *said])),
        "usage": state.usage,
        "issues": ledger.issues,
        "vanished": ledger.vanished,
        "suppressions": ledger.suppressions,
        "jobs": tuple(_traces(folder, state)),
    }


def _traces(folder: RunFolder, state: RunState) -> Iterable[JobTrace]:
    for job in (job for step in sorted(state.steps) for job in state.steps[step].jobs):
        trace = partial(JobTrace, id=job.id, source=job.source)
        if (result := state.result_of(job)) is None:
            yield trace(status=Status.PENDING, reason=pending_reason(state))
            continue
        reads = result.outcome.attached(FilesRead)
        yield trace(
            status=result.outcome.status,
            reason=result.outcome.reason,
            detail=result.outcome.detail,
            started=round(max(0.0, result.at - result.seconds), 3),
            seconds=result.seconds,
            cached=result.cached,
            usage=result.usage,
            artifacts=tuple(str(folder.job_folder(job.id) / name) for name in result.outcome.artifacts),
            files_read=reads.files_read,
            files_read_in_part=reads.files_read_in_part,
        )


def halt_reason(state: RunState) -> HaltReason | None:
    return _HALTS.get(state.stop, HaltReason.ABORTED)


def pending_reason(state: RunState) -> Reason:
    return _PENDING_REASONS.get(state.stop, Reason.RUN_STOPPED)


def why_stopped(state: RunState) -> str:
    """The cause and the way on, for a run with pending work."""
    if state.stop is None:
        return "the run has not finished" if state.is_intact else "a line of the journal is damaged; resume it"
    if state.stop is Stop.UGLY:
        return "an UGLY issue stopped the run; resume with --acknowledge ID or --keep-going"
    return f"{state.stop_detail}; {_NEXT_STEPS[state.stop]}"
