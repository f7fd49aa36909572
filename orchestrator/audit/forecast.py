"""`run --dry-run`: the real plan, made without starting any of its jobs."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.audit.attempt import opening_notes, prepare
from orchestrator.audit.context import CLOSING, AuditContext, ordinal_of
from orchestrator.audit.trust import with_trusted_file
from orchestrator.engine import events
from orchestrator.engine.state import RunState
from orchestrator.engine.store import Store
from orchestrator.review.forecast import Forecast
from orchestrator.review.setup import budget_limits
from orchestrator.session import Extensions, existing_folder, open_session
from orchestrator.settings.layers import load_settings
from skills_index.catalogue import PHASES, Phase, Plane
from workers.contract import Job
from workers.outcome import Outcome, Reason, Usage

_Planned = Sequence[tuple[str, Sequence[Job] | Outcome]]


async def forecast_audit(path: str, store: Store, flags: Mapping[str, Any]) -> Forecast:
    root = existing_folder(path)
    settings = load_settings(flags, root)
    opening_notes(root, settings, Extensions())
    async with open_session(store, settings, root) as session:
        settings = await with_trusted_file(settings, root, session.pool)
        context, survey, steps = await prepare(session, store.new_run(), root, settings, Outcome())
    state = RunState(events.RunStarted(run_id="", kind="audit", target=path, started_at="2000-01-01", version=""))
    planned = [(step.id, step.plan(state)) for step in steps]
    paid = [job.estimate for _, jobs in planned if not isinstance(jobs, Outcome) for job in jobs if job.estimate]
    agent = context.reviewer.agent if context.reviewer else None
    return Forecast(
        kind="audit",
        target=str(root),
        isolation=session.pool.isolation,
        agent=settings.agent,
        argv=_argv(context),
        calls=len(paid),
        estimate=sum(paid, Usage()),
        budget=str(budget_limits(settings, agent)) if agent else "",
        tables={
            "phases": [
                _row(phase, [part for part in planned if ordinal_of(part[0]) == phase.ordinal]) for phase in PHASES
            ]
        },
        notices=(*settings.notices, *survey.notices),
    )


def _argv(context: AuditContext) -> tuple[str, ...]:
    if context.reviewer is None:
        return ()
    from workers.agents.contract import Request, Role

    first = next(phase.skill for phase in PHASES if phase.plane is Plane.MODEL)
    return tuple(context.reviewer.agent.argv(Request(Role.PHASE, first, "", "")))


def _row(phase: Phase, planned: _Planned) -> dict[str, Any]:
    jobs = [job for _, jobs in planned if not isinstance(jobs, Outcome) for job in jobs]
    outcomes = [outcome for step, outcome in planned if isinstance(outcome, Outcome) and (CLOSING in step or not jobs)]
    workers = dict.fromkeys("agent" if job.estimate else job.source for job in jobs)
    return {
        "ordinal": phase.ordinal,
        "skill": phase.skill,
        "runs": ", ".join(workers),
        "note": _note(outcomes[-1]) if outcomes else "",
        "prompt_tokens": sum(job.estimate.tokens for job in jobs if job.estimate),
    }


def _note(outcome: Outcome) -> str:
    signal = outcome.data.get("signal")
    if outcome.reason is Reason.NO_FINDINGS_TO_PROCESS or signal == "confirmed_finding":
        return "only if earlier phases find something"
    return f"{outcome.status}/{outcome.reason}" + (f":{signal}" if signal else "")
