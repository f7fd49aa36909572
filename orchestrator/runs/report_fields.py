"""The parts of a report that every kind of run has."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.ledger import Ledger
from orchestrator.reports.model import JobTrace
from orchestrator.runs.notes import settings_of
from orchestrator.runs.stops import pending_reason
from workers.contract.outcome import Status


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
        yield trace(
            status=result.outcome.status,
            reason=result.outcome.reason,
            detail=result.outcome.detail,
            started=round(max(0.0, result.at - result.seconds), 3),
            seconds=result.seconds,
            cached=result.cached,
            usage=result.usage,
            artifacts=tuple(str(folder.job_folder(job.id) / name) for name in result.outcome.artifacts),
        )
