"""The model pass of `merge --semantic-dedup`. A merge stores no run, so this one's journal is thrown away."""

from collections.abc import Sequence

from orchestrator.engine.plan import Step
from orchestrator.engine.store import Store
from orchestrator.review.clustering import clustering_jobs, failure_notice
from orchestrator.review.reviewer import Reviewer
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.runs.session import Extensions, open_session
from orchestrator.settings.table import Settings
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome, Usage

_STEP = "cluster"


async def cluster_findings(
    findings: Sequence[Finding], settings: Settings, store: Store
) -> tuple[list[Outcome], Usage]:
    """Outcomes with `links` and notices, and what they cost. Answers are cached, so none is paid for twice."""
    agent = agent_for(settings, Extensions())
    async with open_session(store, settings, None) as session:
        empty_tree = session.pool.yard.new_stage().work
        with session.unstored_attempt("merge", settings, budget_limits(settings, agent)) as engine:
            if agent and await ready_agent(engine, agent, settings, empty_tree):
                reviewer = Reviewer(agent=agent, target=empty_tree, content_key="")
                jobs = clustering_jobs(reviewer, _STEP, findings, settings.cluster_model)
                await engine.execute([Step(id=_STEP, plan=lambda _: jobs)])
    run = engine.run
    outcomes = list(run.state.outcomes([_STEP]))
    if run.state.stop:
        outcomes.append(Outcome(notices=(failure_notice(run.state.stop_detail),)))
    return outcomes, run.state.usage
