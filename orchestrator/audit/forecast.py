"""`run --dry-run`: the real plan, made without starting any of its jobs."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from orchestrator import __version__
from orchestrator.audit.attempt import opening_notes
from orchestrator.audit.context import gather_context
from orchestrator.audit.phase_results import reason_of
from orchestrator.audit.plan import plan_audit
from orchestrator.audit.signals import FROM_FINDINGS
from orchestrator.audit.step_ids import CLOSING, ordinal_of, step_id
from orchestrator.audit.trust import with_trusted_file
from orchestrator.engine import events
from orchestrator.engine.state import RunState
from orchestrator.engine.store import Store
from orchestrator.review.forecast import Forecast
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.session import existing_folder, open_session
from orchestrator.settings.layers import load_settings
from skills_index.catalogue import PHASES, Phase, Plane
from workers.contract.attachments import AbsentSignal
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Usage

if TYPE_CHECKING:
    from workers.agents.contract import Agent

_Plans = Mapping[str, Sequence[Job] | Outcome]


async def forecast_audit(path: str, store: Store, flags: Mapping[str, Any]) -> Forecast:
    root = existing_folder(path)
    settings = load_settings(flags, root)
    async with open_session(store, settings, root) as session:
        settings = await with_trusted_file(settings, root, session.pool)
        # For its errors, which a dry run must give as a real one would.
        opening_notes(root, settings, session.extensions)
        agent = agent_for(settings, session.extensions)
        context = await gather_context(session, root, settings, agent)
    now = datetime.now(UTC).isoformat()
    blank = RunState(events.RunStarted(run_id="", kind="audit", target=path, started_at=now, version=__version__))
    plans = {step.id: step.plan(blank) for step in plan_audit(context, store.new_run(), imported=Outcome())}
    estimates = [job.estimate for job in _jobs(plans) if job.estimate]
    empty = [] if context.inventory.target.files else ["The target has no text file in scope."]
    return Forecast(
        kind="audit",
        target=str(root),
        isolation=session.pool.isolation,
        agent=settings.agent,
        argv=_argv(agent) if agent else (),
        endpoint=agent.endpoint() if agent else None,
        calls=len(estimates),
        estimate=sum(estimates, Usage()),
        budget=str(budget_limits(settings, agent)) if agent else "",
        tables={"phases": [_row(phase, plans) for phase in PHASES]},
        notices=(*settings.notices, *context.inventory.notices, *empty),
    )


def _jobs(plans: _Plans) -> list[Job]:
    return [job for plan in plans.values() if not isinstance(plan, Outcome) for job in plan]


def _argv(agent: "Agent") -> tuple[str, ...]:
    from workers.agents.contract import Request, Role

    first = next(phase.skill for phase in PHASES if phase.plane is Plane.MODEL)
    return tuple(agent.argv(Request(Role.PHASE, first, "", "")))


def _row(phase: Phase, plans: _Plans) -> dict[str, Any]:
    own = {step: plan for step, plan in plans.items() if ordinal_of(step) == phase.ordinal}
    jobs = _jobs(own)
    # Where something runs, it is no news that another of the phase's scanners does not.
    telling = [own[step_id(phase.ordinal, CLOSING)]] if jobs else own.values()
    outcomes = [plan for plan in telling if isinstance(plan, Outcome)]
    return {
        "ordinal": phase.ordinal,
        "skill": phase.skill,
        "runs": ", ".join(dict.fromkeys("agent" if job.estimate else job.source for job in jobs)),
        "note": _note(outcomes[-1]) if outcomes else "",
        "prompt_tokens": sum(job.estimate.tokens for job in jobs if job.estimate),
    }


def _note(outcome: Outcome) -> str:
    if outcome.reason is Reason.NO_FINDINGS_TO_PROCESS or outcome.attached(AbsentSignal).signal in FROM_FINDINGS:
        return "only if earlier phases find something"
    return f"{outcome.status}/{reason_of(outcome)}"
