"""`run --dry-run`: the real plan, made without starting any of its jobs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from orchestrator import __version__
from orchestrator.audit.attempt import opening_notes
from orchestrator.audit.context import AuditContext, gather_context
from orchestrator.audit.opening import folder_of, open_audit
from orchestrator.audit.phase_results import Assignments, reason_of
from orchestrator.audit.plan import plan_audit
from orchestrator.audit.signals import FROM_FINDINGS
from orchestrator.audit.step_ids import CLOSING, PREPARATION, UNITS, ordinal_of, part_of, step_id
from orchestrator.engine import events
from orchestrator.engine.state import RunState
from orchestrator.engine.store import Store
from orchestrator.review.forecast import Forecast, Spend, call_spend, share_covered, total
from orchestrator.review.setup import agent_for, budget_limits
from sandbox.base.errors import UsageError
from sandbox.base.text import counted
from skills_index.catalogue import PHASES, SWEEP, Phase, Plane
from workers.contract.attachments import AbsentSignal
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status, Usage

if TYPE_CHECKING:
    from workers.agents.contract import Agent

_BYTES_PER_TOKEN = 4
_PROMPT_ON_ISSUES, _UNITS_TO_A_CALL_ON_ISSUES = 15_000, 40
"""Assumed, for the phases that rule on issues or fix them."""

_Plans = Mapping[str, Sequence[Job] | Outcome]


async def forecast_audit(path: str, store: Store, flags: Mapping[str, Any]) -> Forecast:
    now = datetime.now(UTC).isoformat()
    blank = RunState(events.RunStarted(run_id="", kind="audit", target=path, started_at=now, version=__version__))
    async with open_audit(path, store, flags) as opening:
        session, root, settings, scope = opening.session, opening.target, opening.settings, opening.scope
        # For its errors, which a dry run must give as a real one would.
        opening_notes(root, settings, session.extensions)
        agent = agent_for(settings, session.extensions)
        context = await gather_context(session, folder_of(root, scope, session.pool), settings, agent, scope=scope)
        # What is written out of git goes with the session.
        steps = plan_audit(context, store.new_run(), imported=Outcome())
        plans = {step.id: step.plan(blank) for step in steps if not part_of(step.id).startswith(PREPARATION)}
    spend, limits = _spend(context, agent, plans) if agent else Spend(), budget_limits(settings, agent)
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
        spend=spend,
        budget=str(limits) if agent else "",
        budget_covers=share_covered(limits, spend),
        tables={"phases": [_row(phase, plans) for phase in PHASES]},
        notices=(*settings.notices, *context.inventory.notices, *empty, *_about_the_sweep(plans)),
    )


def _jobs(plans: _Plans) -> list[Job]:
    return [job for plan in plans.values() if not isinstance(plan, Outcome) for job in plan]


def _spend(context: AuditContext, agent: "Agent", plans: _Plans) -> Spend:
    from workers.agents.contract import Request, Role

    source = sum(file.size for file in context.inventory.target.files if file.language) / _BYTES_PER_TOKEN
    prices = agent.prices(Request(Role.PHASE, SWEEP.skill, "", ""))
    call = partial(call_spend, prices=prices, source=source, max_turns=context.settings.max_turns)
    units = _units(plans).attached(Assignments).assigned
    planned = (call(job.estimate.tokens, is_shown_its_code=job.id in units) for job in _jobs(plans) if job.estimate)
    waiting = sum(
        isinstance(plan, Outcome) and _awaits_findings(plan) and PHASES[ordinal_of(step) - 1].plane is Plane.MODEL
        for step, plan in plans.items()
    )
    on_issues = waiting * math.ceil(len(units) / _UNITS_TO_A_CALL_ON_ISSUES or 1)
    return total(planned, [call(_PROMPT_ON_ISSUES, is_shown_its_code=True)] * on_issues)


def _units(plans: _Plans) -> Outcome:
    plan = plans.get(step_id(SWEEP.ordinal, UNITS))
    return plan if isinstance(plan, Outcome) else Outcome()


def _about_the_sweep(plans: _Plans) -> Iterator[str]:
    outcome = _units(plans)
    if outcome.status is Status.FAILED:
        raise UsageError(outcome.detail)
    if units := outcome.attached(Assignments).assigned:
        files = counted(len({path for paths in units.values() for path in paths}), "file")
        yield f"The sweep would show {files} in about {counted(len(units), 'unit')}, the riskiest first."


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


def _awaits_findings(outcome: Outcome) -> bool:
    return outcome.reason is Reason.NO_FINDINGS_TO_PROCESS or outcome.attached(AbsentSignal).signal in FROM_FINDINGS


def _note(outcome: Outcome) -> str:
    if _awaits_findings(outcome):
        return "only if earlier phases find something"
    return f"{outcome.status}/{reason_of(outcome)}"
