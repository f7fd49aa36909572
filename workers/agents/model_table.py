"""What the genai-prices table says of a model: its prices and the size of its context. The table is never fetched."""

from functools import cache
from typing import TYPE_CHECKING

from attrs import frozen

from workers.agents.contract import Prices
from workers.contract.outcome import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# Few enough to stay below the size from which some models charge more for each token.
_SAMPLE_TOKENS = 10_000


@frozen(kw_only=True)
class Tokens:
    """What one request used. `input` includes the tokens of the cache, and `output` those of thinking."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@frozen
class ListedModel:
    _provider: "Provider"
    _model: "ModelInfo"

    @property
    def context_tokens(self) -> int | None:
        return self._model.context_window

    @property
    def prices(self) -> Prices:
        scale = 1e6 / _SAMPLE_TOKENS
        return Prices(
            input=self.usage(Tokens(input=_SAMPLE_TOKENS)).cost_usd * scale,
            output=self.usage(Tokens(output=_SAMPLE_TOKENS)).cost_usd * scale,
        )

    def usage(self, tokens: Tokens) -> Usage:
        import genai_prices

        # The table refuses a part that is larger than its whole, which is no reason to lose a paid reply.
        cache_read = min(tokens.cache_read, tokens.input)
        counts = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=cache_read,
            cache_write_tokens=min(tokens.cache_write, tokens.input - cache_read),
        )
        cost = self._model.calc_price(counts, self._provider).total_price
        return Usage(input_tokens=tokens.input, output_tokens=tokens.output, cost_usd=round(float(cost), 9))


@cache
def listed_model(name: str | None, url: str | None = None) -> ListedModel | None:
    """As the provider at `url` sells it. Behind a gateway, which the table does not know, as its maker does."""
    if not name:
        return None
    from genai_prices.data_snapshot import get_snapshot

    for address in dict.fromkeys((url, None)):
        try:
            return ListedModel(*get_snapshot().find_provider_model(name.lower(), None, None, address))
        except LookupError:
            continue
    return None
