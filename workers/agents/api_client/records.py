"""What the `api` agent and its worker tell each other."""

from pathlib import Path

from attrs import field, frozen

from workers.agents.api_client.endpoint import Endpoint
from workers.agents.model_table import Tokens
from workers.agents.toolbox import Toolbox
from workers.contract.outcome import Reason


@frozen(kw_only=True)
class WorkerInput:
    endpoint: Endpoint
    key: str = ""
    allowed_hosts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    model: str | None = None
    system: str = ""
    prefix: str = ""
    """The beginning of the user's message, which is to be cached."""
    task: str
    toolbox: Toolbox | None
    max_turns: int
    context_tokens: int | None = None
    """Only as the user gave it."""
    backoff_seconds: tuple[float, ...] = ()
    permits: Path
    """A FIFO. Each request after the first waits for a byte from it, so none is sent once the budget is spent."""


@frozen(kw_only=True)
class Progress:
    """One line of the worker's output. The last has an `answer` or an `error`; after any other it awaits a permit."""

    tokens: Tokens = field(factory=Tokens)
    """What was used since the line before."""
    is_estimate: bool = False
    """Whether the endpoint left out a token count."""
    withheld: dict[str, int] = field(factory=dict)
    """What the data gate has redacted so far, counted by kind."""
    answer: str | None = None
    lines_read: tuple[tuple[str, list[int]], ...] = ()
    notices: tuple[str, ...] = ()
    used_tools: bool = False
    error: str | None = None
    reason: Reason = Reason.EXECUTION_ERROR
