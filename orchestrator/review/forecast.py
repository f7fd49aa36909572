"""What `--dry-run` shows: everything that a run would start, and what it would cost."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from orchestrator.engine.budget import Limits
from workers.contract.outcome import Usage

if TYPE_CHECKING:
    from workers.agents.contract import Prices

# These are assumptions, in tokens, and not measurements.
_SHORT_REPLY, _LONG_REPLY, _TOOL_CALLS = 300, 4000, 200
_LITTLE_READING, _LOOKING_AROUND, _MUCH_READING = 10_000, 20_000, 120_000
_READ_IN_A_TURN, _FEWEST_TURNS = 8000, 3


@frozen
class Spend:
    low: Usage = field(factory=Usage)
    high: Usage = field(factory=Usage)


@frozen
class Share:
    """How much of a run its budget covers, from 0 to 1."""

    low: float = 1.0
    high: float = 1.0


def call_spend(prompt: int, prices: "Prices", *, is_shown_its_code: bool, source: float, max_turns: int) -> Spend:
    """`prompt` and `source` are in tokens. Every turn sends the whole conversation again."""
    least = 0 if is_shown_its_code else int(min(source, _LITTLE_READING))
    most = int(min(source, _LOOKING_AROUND if is_shown_its_code else _MUCH_READING))
    turns = min(max_turns, _FEWEST_TURNS + most // _READ_IN_A_TURN)
    high = prices.usage(turns * prompt + max(least, (turns - 1) * most // 2), _LONG_REPLY + turns * _TOOL_CALLS)
    return Spend(prices.usage(prompt + least, _SHORT_REPLY), high)


def total(certain: Iterable[Spend], possible: Iterable[Spend] = ()) -> Spend:
    certain = list(certain)
    return Spend(
        sum((each.low for each in certain), Usage()), sum((each.high for each in (*certain, *possible)), Usage())
    )


def share_covered(limits: Limits, spend: Spend) -> Share:
    def share(usage: Usage) -> float:
        pairs = ((limits.tokens, usage.tokens), (limits.cost_usd, usage.cost_usd))
        return min([1.0, *(limit / needed for limit, needed in pairs if needed)])

    return Share(share(spend.high), share(spend.low))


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
    spend: Spend = field(factory=Spend)
    """With what the agent reads and writes."""
    budget: str = ""
    budget_covers: Share = field(factory=Share)
    tables: Mapping[str, list[dict[str, Any]]] = field(factory=dict)
    """Rows by the key that they get in JSON, such as `phases`."""
    notices: tuple[str, ...] = ()
