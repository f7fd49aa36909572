"""What `--dry-run` shows: everything that a run would start, and what it would cost at the least."""

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from workers.contract.outcome import Usage


@frozen(kw_only=True)
class Forecast:
    kind: str
    target: str
    isolation: str
    agent: str | None = None
    argv: tuple[str, ...] = ()
    endpoint: str | None = None
    calls: int = 0
    estimate: Usage = field(factory=Usage)
    """The prompts alone. What the agent then reads and writes comes on top."""
    budget: str = ""
    tables: Mapping[str, list[dict[str, Any]]] = field(factory=dict)
    """Rows by the key that they get in JSON, such as `phases`."""
    notices: tuple[str, ...] = ()
