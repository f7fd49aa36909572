"""The agent protocol: what an agent is asked, how it answers or fails, and the class that each backend extends."""

import abc
import enum
import math
from collections.abc import Mapping
from typing import Any

from attrs import evolve, field, frozen

from workers.agents.read_log import ReadLog
from workers.agents.tool_grants import ToolGrants
from workers.contract.outcome import Reason, Usage
from workers.contract.workspace import Workspace

__all__ = ["Agent", "AgentError", "AgentOptions", "Answer", "Prices", "Request", "Role", "ToolGrants", "tokens_in"]

_CHARACTERS_PER_TOKEN = 4


class Role(enum.StrEnum):
    PHASE = "phase"
    PERSONA = "persona"
    ADJUDICATOR = "adjudicator"
    REFORMAT = "reformat"
    CLUSTER = "cluster"


@frozen
class Request:
    """One question for an agent."""

    role: Role
    worker: str
    """The name of the skill or persona."""
    instructions: str
    """The body of the skill or persona."""
    task: str
    model: str | None = None
    """Overrides the agent's own."""
    tools: ToolGrants = field(factory=ToolGrants)
    shared: str = ""
    """The beginning of `task` that a group of calls has in common. The prompt opens with it, so it can be cached."""

    @property
    def prompt(self) -> str:
        return self.prefix + self.rest

    @property
    def prefix(self) -> str:
        """The part of the prompt that is worth caching."""
        return f"{self.shared}\n\n" if self.shared else ""

    @property
    def rest(self) -> str:
        own = self.task.removeprefix(self.shared).lstrip("\n")
        return f"{self.instructions.strip()}\n\n{own}".lstrip()


@frozen(kw_only=True)
class Prices:
    """US dollars for a million tokens."""

    input: float = 0.0
    output: float = 0.0

    def usage(self, input_tokens: int, output_tokens: int = 0) -> Usage:
        cost = (input_tokens * self.input + output_tokens * self.output) / 1e6
        return Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=round(cost, 9))

    def estimate(self, input_tokens: int, output_tokens: int = 0) -> Usage:
        """Like `usage`, for counts that the agent did not report."""
        return evolve(self.usage(input_tokens, output_tokens), estimated_tokens=input_tokens + output_tokens)


@frozen
class AgentOptions:
    """The user's settings, from which an agent is made."""

    name: str
    command: str | None = None
    model: str | None = None
    base_url: str | None = None
    allow_hosts: tuple[str, ...] = ()
    input_price: float | None = None
    output_price: float | None = None
    max_turns: int = 40
    mounts: tuple[str, ...] = ()
    """As given to `--mount`."""
    passed_variables: tuple[str, ...] = ()
    has_cost_budget: bool = False
    """Whether the user set one, so that spend of unknown cost must not go on."""
    context_tokens: int | None = None

    @property
    def prices(self) -> Prices | None:
        if self.input_price is None and self.output_price is None:
            return None
        return Prices(input=self.input_price or 0.0, output=self.output_price or 0.0)


@frozen
class Answer:
    """What an agent wrote, not yet parsed."""

    text: str
    notices: tuple[str, ...] = ()
    """What the user should be told about how it was obtained."""
    read_log: ReadLog | None = None
    """None if the agent cannot tell what the model read."""


class AgentError(Exception):
    """A call that failed in a way that can be expected. The message is one line with the cause and the fix."""

    def __init__(
        self,
        message: str,
        reason: Reason = Reason.EXECUTION_ERROR,
        *,
        retry_after: float | None = None,
        notices: tuple[str, ...] = (),
        is_passing: bool | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after = retry_after
        """Seconds, where a rate limit named them."""
        self.notices = notices
        self.is_passing = reason is Reason.RATE_LIMITED if is_passing is None else is_passing
        """Whether the call is worth making again after a wait."""


class Agent(abc.ABC):
    """A subclass needs only `name` and `ask`."""

    name: str
    reports_cost: bool = False
    """Whether the usage that it charges includes a cost, so that a cost budget can be kept."""
    answers_tasks: bool = False
    """Whether the run hands each prompt out through `orchestrate task`, and calls `ask` only once it has the reply."""

    @abc.abstractmethod
    async def ask(self, request: Request, workspace: Workspace) -> str | Mapping[str, Any] | Answer:
        """Put `request.prompt` to the model and return its reply, or raise AgentError.

        An agent that does not call `workspace.meter.charge` is charged its reply's `usage`, or else an estimate.
        """

    def argv(self, request: Request) -> list[str]:
        """What a call runs, with placeholders for paths in the stage. Empty if it runs in this process."""
        return []

    async def diagnose(self, workspace: Workspace) -> str | None:
        """Why no call could work, with the fix. It spends nothing."""
        return None

    def identity(self, request: Request) -> object:
        """JSON values that, beside the request, affect the reply. Cached replies are used while they stay the same."""
        return f"{type(self).__module__}.{type(self).__qualname__}"

    def circumstances(self) -> object:
        """Like `identity`, but a change does not make `resume` repeat finished calls: the program's version, say."""
        return None

    def prices(self, request: Request) -> Prices:
        """For estimates, and for usage that comes without a cost."""
        return Prices()

    def context_tokens(self, model: str | None = None) -> int | None:
        """How many tokens `model`, or else the agent's own, can hold, if that is known without asking anybody."""
        return None

    def endpoint(self) -> str | None:
        """Where the code is sent, for the user to check. None if only the agent knows."""
        return None


def tokens_in(text: str) -> int:
    """A rough count, on the low side for code."""
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)
