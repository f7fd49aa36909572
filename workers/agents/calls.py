"""One call to an agent: it is always charged for, and is repeated while a rate limit lasts."""

import json
import random
from collections.abc import Mapping

import anyio
import anyio.lowlevel
from attrs import evolve

from sandbox.base.errors import UsageError
from workers.agents.contract import Agent, AgentError, Answer, Prices, Request, tokens_in
from workers.agents.reply import reported_usage
from workers.agents.untrusted_json import as_amount, as_count
from workers.contract.exceptions import described, is_storage_error
from workers.contract.outcome import Reason, Usage
from workers.contract.workspace import Workspace

BACKOFF_SECONDS = (1.0, 2.0, 4.0, 8.0)
_LONGEST_WAIT_SECONDS = 120.0


async def call(agent: Agent, request: Request, workspace: Workspace) -> Answer:
    """The agent's answer. Raises AgentError."""
    attempt = 0
    while True:
        try:
            return await _metered(agent, request, workspace)
        except AgentError as error:
            if error.reason is not Reason.RATE_LIMITED:
                raise
            if (wait := _wait_before_retry(error, attempt)) is None:
                message = f"{str(error).rstrip('.')}; lower --jobs, or resume later"
                raise AgentError(message, error.reason, notices=error.notices) from error
        await stop_if_over_budget(workspace)
        await anyio.sleep(wait)
        await stop_if_over_budget(workspace)
        attempt += 1


async def stop_if_over_budget(workspace: Workspace) -> None:
    """The meter only cancels the job's scope; the checkpoint makes that take effect here."""
    workspace.meter.stop_if_over_budget()
    await anyio.lowlevel.checkpoint()


def usage_of(request: Request, reply: str, prices: Prices) -> Usage:
    """What the reply says that it spent. Tokens that it does not state are estimated, so that a token budget holds."""
    said = reported_usage(reply)
    if said.get("input_tokens") is None and said.get("output_tokens") is None:
        usage = prices.estimate(tokens_in(request.prompt), tokens_in(reply))
    else:
        usage = prices.usage(as_count(said.get("input_tokens")), as_count(said.get("output_tokens")))
    return evolve(usage, cost_usd=as_amount(said.get("cost_usd")) or usage.cost_usd)


def _wait_before_retry(error: AgentError, attempt: int) -> float | None:
    """Seconds, or None to give up."""
    if attempt >= len(BACKOFF_SECONDS):
        return None
    wait = BACKOFF_SECONDS[attempt] if error.retry_after is None else error.retry_after
    # Workers that were refused together must not all come back together.
    wait *= random.uniform(1, 1.25)
    time_left = anyio.current_effective_deadline() - anyio.current_time()
    return wait if wait <= min(_LONGEST_WAIT_SECONDS, time_left) else None


async def _metered(agent: Agent, request: Request, workspace: Workspace) -> Answer:
    """Ask once, and charge for an agent that has not done so itself."""
    meter, prices = workspace.meter, agent.prices(request)
    charged = False

    def charge(usage: Usage) -> None:
        nonlocal charged
        charged = True
        meter.charge(usage)

    workspace.meter = evolve(meter, charge=charge)
    try:
        answer = await _answer(agent, request, workspace)
        if not charged:
            charge(usage_of(request, answer.text, prices))
        return answer
    except anyio.get_cancelled_exc_class():
        # A timeout, the breaker or a signal cut the call short, and the provider may well bill for its prompt.
        if not charged:
            charge(prices.estimate(tokens_in(request.prompt)))
        raise
    finally:
        workspace.meter = meter


async def _answer(agent: Agent, request: Request, workspace: Workspace) -> Answer:
    try:
        answer = await agent.ask(request, workspace)
        if isinstance(answer, Mapping):
            return Answer(json.dumps(dict(answer), default=str))
    except (AgentError, UsageError):
        raise
    except Exception as error:
        if is_storage_error(error):
            raise
        # A caller's own agent may raise anything, and one reviewer's crash must not cost the others their results.
        raise AgentError(f"the {agent.name} agent raised {described(error)}") from error
    if isinstance(answer, str):
        return Answer(answer)
    return answer if isinstance(answer, Answer) else Answer("")
