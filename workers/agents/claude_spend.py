"""Charges what a Claude Code call spends: message by message as it streams, then corrected by its final account."""

from collections import Counter, defaultdict
from typing import Any

from attrs import define, evolve, field

from workers.agents.contract import Prices
from workers.agents.untrusted_json import as_amount, as_count, as_object
from workers.contract.outcome import Usage
from workers.contract.workspace import Meter

# Only for stopping in time: a finished call is charged what Claude Code itself says that it cost.
_LIST_PRICES = {
    "haiku": Prices(input=0.1, output=0.5),
    "sonnet": Prices(input=2, output=10),
    "opus": Prices(input=4, output=20),
    "fable": Prices(input=8, output=40),
}
# The price of each kind of input token, relative to a plain one.
_INPUT_WEIGHTS = {"input_tokens": 1.0, "cache_creation_input_tokens": 1.25, "cache_read_input_tokens": 0.05}
# Each count by its name in a message's `usage`, with its name in the result's `modelUsage`.
_COUNTS = {
    "input_tokens": "inputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "output_tokens": "outputTokens",
}


def list_prices(model: str | None) -> Prices:
    """An unknown model is priced as Claude Code's default one."""
    return next((prices for family, prices in _LIST_PRICES.items() if family in (model or "")), _LIST_PRICES["opus"])


@define
class ClaudeSpend:
    _meter: Meter
    _user_prices: Prices | None
    """If set, they replace Claude Code's own figure for the cost."""
    _model: str = field(default="", init=False)
    _counts_by_message: defaultdict[str, Counter[str]] = field(factory=lambda: defaultdict(Counter), init=False)
    _charged: Usage = field(factory=Usage, init=False)

    def count(self, message_id: str, model: str, usage: dict[str, Any]) -> None:
        """A message's running totals come again with each of its blocks, so only their growth is charged."""
        self._model = model
        seen = self._counts_by_message[message_id]
        growth = Counter({name: as_count(usage.get(name)) for name in _COUNTS}) - seen
        seen.update(growth)
        weighted_input = round(sum(growth[name] * weight for name, weight in _INPUT_WEIGHTS.items()))
        priced = self._prices.usage(weighted_input, growth["output_tokens"])
        self._charge(evolve(priced, input_tokens=sum(growth[name] for name in _INPUT_WEIGHTS)))

    def settle(self, result: dict[str, Any]) -> None:
        """Charge the difference to the final account, which also has the requests that were not streamed."""
        totals = {name: _final_count(result, name) for name in _COUNTS}
        more_input = max(0, sum(totals[name] for name in _INPUT_WEIGHTS) - self._charged.input_tokens)
        more_output = max(0, totals["output_tokens"] - self._charged.output_tokens)
        rest = self._prices.usage(more_input, more_output)
        if not self._user_prices and (cost := as_amount(result.get("total_cost_usd"))):
            rest = evolve(rest, cost_usd=round(cost - self._charged.cost_usd, 9))
        self._charge(rest)

    @property
    def _prices(self) -> Prices:
        return self._user_prices or list_prices(self._model)

    def _charge(self, usage: Usage) -> None:
        if usage != Usage():
            self._charged += usage
            self._meter.charge(usage)


def _final_count(result: dict[str, Any], name: str) -> int:
    """`modelUsage` comes first, because `usage` can omit the last request of a call that failed."""
    accounts = map(as_object, as_object(result.get("modelUsage")).values())
    by_model = sum(as_count(account.get(_COUNTS[name])) for account in accounts)
    return by_model or as_count(as_object(result.get("usage")).get(name))
