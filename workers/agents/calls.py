"""One call to an agent: it is always charged for, and is repeated while a fault may pass.

stamina is not used for that: it logs raw errors to stdout, and a host program can switch its retries off.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TypeVar

import anyio
import anyio.lowlevel
from attrs import evolve

from sandbox.base.errors import UsageError
from workers.agents.contract import Agent, AgentError, Answer, Prices, Request, tokens_in
from workers.agents.failures import given_up, wait_before_retry
from workers.agents.reply import reported_usage
from workers.agents.untrusted_json import as_amount, as_count
from workers.contract.exceptions import described, is_storage_error
from workers.contract.outcome import Usage
from workers.contract.workspace import Workspace

BACKOFF_SECONDS: tuple[float, ...] = (1.0, 2.0, 4.0, 8.0)

_Result = TypeVar("_Result")


async def call(agent: Agent, request: Request, workspace: Workspace) -> Answer:
    """The agent's answer. Raises AgentError."""
    return await with_retries(partial(_metered, agent, request, workspace), workspace)


async def with_retries(attempt: Callable[[], Awaitable[_Result]], workspace: Workspace) -> _Result:
    """An agent that can take up its conversation again uses this itself, so that no turn is paid for twice."""
    pauses = BACKOFF_SECONDS
    while True:
        try:
            return await attempt()
        except AgentError as error:
            wait = wait_before_retry(error, pauses)
            if wait is None or wait > anyio.current_effective_deadline() - anyio.current_time():
                raise given_up(error) from None
        await stop_if_over_budget(workspace)
        await anyio.sleep(wait)
        await stop_if_over_budget(workspace)
        pauses = pauses[1:]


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
