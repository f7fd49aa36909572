"""From settings to an agent that is known to work, and the budget that it runs under."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.engine.budget import Limits
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import Stop
from orchestrator.runs.session import Extensions
from orchestrator.settings.table import Settings
from orchestrator.settings.values import UNLIMITED
from sandbox.base.errors import UsageError
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.workspace import Workspace

if TYPE_CHECKING:
    from workers.agents.contract import Agent

DEFAULT_COST_USD = 100.0
DEFAULT_TOKENS = 50_000_000

_ABOUT_THE_DEFAULT = " (the default cap; set --cost-budget or --token-budget, or lift it with --token-budget none)"
_NOT_SANDBOXED = (
    "The reviews of --agent host are not sandboxed: your own agent does them with its own permissions, and what it "
    "read cannot be checked."
)
_DIAGNOSIS_SECONDS = 60
_INSTRUCTION_TOKENS = 2000
_CODE_BYTES_PER_TOKEN = 3.5
_FEWEST_CODE_BYTES = 1000


def agent_for(settings: Settings, extensions: Extensions) -> "Agent | None":
    """None unless one was asked for, so that nothing is ever spent by default."""
    if extensions.agent:
        return extensions.agent
    if settings.agent is None:
        if settings.semantic_dedup:
            raise UsageError("--semantic-dedup needs a model; add --agent")
        return None
    from workers.agents.contract import AgentOptions
    from workers.agents.registry import make_agent

    options = AgentOptions(
        name=settings.agent,
        command=settings.agent_command,
        model=settings.model,
        base_url=settings.base_url,
        allow_hosts=settings.allow_host,
        input_price=settings.input_price,
        output_price=settings.output_price,
        max_turns=settings.max_turns,
        mounts=settings.mount,
        passed_variables=settings.pass_env,
        has_cost_budget=_limit(settings.cost_budget) < math.inf,
        context_tokens=settings.context_tokens,
    )
    return make_agent(options)


def code_bytes(agent: "Agent | None", settings: Settings, most: int, model: str | None = None) -> int:
    """How much code one prompt may hold: `most`, or less where the model's context is known to be small.

    Half of what the instructions leave is kept for what the model goes on to read, and for its reply.
    """
    context = settings.context_tokens or (agent.context_tokens(model) if agent else None)
    if not context:
        return most
    return min(most, max(_FEWEST_CODE_BYTES, int((context - _INSTRUCTION_TOKENS) / 2 * _CODE_BYTES_PER_TOKEN)))


def budget_limits(settings: Settings, agent: "Agent | None") -> Limits:
    if agent is None:
        return Limits()
    if _has_default_budget(settings):
        # A user's own command may not report a cost, and a persona's model may have no listed price: both caps, then.
        has_listed_prices = agent.name in ("api", "codex") and settings.input_price is None
        by_tokens = not agent.reports_cost or agent.name == "command" or has_listed_prices
        return Limits(
            tokens=DEFAULT_TOKENS if by_tokens else math.inf,
            cost_usd=DEFAULT_COST_USD if agent.reports_cost else math.inf,
            is_default=True,
        )
    limits = Limits(tokens=_limit(settings.token_budget), cost_usd=_limit(settings.cost_budget))
    if limits.cost_usd < math.inf and not agent.reports_cost:
        raise UsageError(
            f"--agent {agent.name} reports no cost, so --cost-budget could not hold; "
            "give --input-price and --output-price, or use --token-budget"
        )
    return limits


def _has_default_budget(settings: Settings) -> bool:
    return settings.token_budget is None and settings.cost_budget is None


def _limit(amount: float | None) -> float:
    return math.inf if amount is None or amount >= UNLIMITED else amount


async def diagnosis(agent: "Agent", workspace: Workspace) -> Outcome:
    cause = await agent.diagnose(workspace)
    return Outcome.failed(cause, Reason.AGENT_UNAVAILABLE) if cause else Outcome()


async def ready_agent(engine: Engine, agent: "Agent", settings: Settings, target: Path) -> bool:
    """Announce the budget and check the login. If the agent cannot work, the run stops before any job."""
    job = Job(id="diagnosis", source=agent.name, key="", work=partial(diagnosis, agent), target=target)
    job_folder = engine.run.folder.job_folder(job.id)
    outcome = await engine.pool.execute(job, job_folder=job_folder, timeout=_DIAGNOSIS_SECONDS)
    if outcome.status is Status.FAILED:
        engine.run.stop(Stop.AGENT_UNAVAILABLE, f"--agent {agent.name} cannot run: {outcome.detail}")
        return False
    if agent.answers_tasks and _NOT_SANDBOXED not in engine.run.state.notices:
        engine.run.tell(_NOT_SANDBOXED)
    hint = _ABOUT_THE_DEFAULT if _has_default_budget(settings) else ""
    engine.run.tell(f"Agent {agent.name}, budget {engine.budget.limits}{hint}.", lasting=False)
    return True
