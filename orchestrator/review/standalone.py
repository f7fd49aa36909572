"""The model pass of `merge --semantic-dedup`. A merge stores no run, so this one's journal is thrown away."""

from collections.abc import Sequence

from orchestrator.engine.plan import Step
from orchestrator.engine.run import create_run, hold_run
from orchestrator.engine.store import Store
from orchestrator.review.clustering import clustering_jobs
from orchestrator.review.reviewer import Reviewer
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.session import Extensions, open_session
from orchestrator.settings.table import Settings
from workers.finding import Finding
from workers.outcome import Outcome, Usage

_STEP = "cluster"


async def cluster_findings(
    findings: Sequence[Finding], settings: Settings, store: Store
) -> tuple[list[Outcome], Usage]:
    """Outcomes with `links` and notices, and what they cost. Answers are cached, so none is paid for twice."""
    agent = agent_for(settings, Extensions())
    async with open_session(store, settings, None) as session:
        scratch, empty = Store(session.pool.yard.root / "store"), session.pool.yard.new_stage().work
        scratch.prepare()
        folder = create_run(scratch, kind="merge", target="", notes={})
        with hold_run(folder) as run, session.attempt(run, settings, budget_limits(settings, agent)) as engine:
            if agent and await ready_agent(engine, agent, settings, empty):
                reviewer = Reviewer(agent=agent, target=empty, content_key="")
                jobs = clustering_jobs(reviewer, _STEP, findings, settings.cluster_model)
                await engine.execute([Step(id=_STEP, plan=lambda _: jobs)])
    cut = f"Semantic dedup failed ({run.state.stop_detail}); the deterministic result stands."
    return [*run.state.outcomes([_STEP]), Outcome(notices=(cut,) if run.state.stop else ())], run.state.usage
