"""What the genai-prices table says of a model: its prices and the size of its context. The table is never fetched."""

from functools import cache
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from workers.agents.contract import AgentError, AgentOptions, Prices
from workers.contract.outcome import Reason, Usage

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

    def usage(self, tokens: Tokens, requests: int = 1) -> Usage:
        """The sum of several `requests` is priced as that many average ones, since a long prompt may cost more."""
        import genai_prices

        # The table refuses a part that is larger than its whole, which is no reason to lose a paid reply.
        cache_read = min(tokens.cache_read, tokens.input)
        counts = genai_prices.Usage(
            input_tokens=tokens.input // requests,
            output_tokens=tokens.output // requests,
            cache_read_tokens=cache_read // requests,
            cache_write_tokens=min(tokens.cache_write, tokens.input - cache_read) // requests,
        )
        cost = self._model.calc_price(counts, self._provider).total_price * requests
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


@frozen
class Tariff:
    """The user's own prices, or else those of the table."""

    _options: AgentOptions
    _model: str | None
    _url: str | None = None

    @property
    def is_known(self) -> bool:
        return bool(self._options.prices or self._listed)

    @property
    def prices(self) -> Prices:
        return self._options.prices or (self._listed.prices if self._listed else Prices())

    def usage(self, tokens: Tokens, *, requests: int = 1, is_estimate: bool = False) -> Usage:
        listed = None if self._options.prices else self._listed
        usage = listed.usage(tokens, requests) if listed else self.prices.usage(tokens.input, tokens.output)
        return evolve(usage, estimated_tokens=usage.tokens) if is_estimate else usage

    def require_for_cost_budget(self) -> None:
        """A persona may name another model than the one whose prices were checked at the start."""
        if self._options.has_cost_budget and not self.is_known:
            problem = f"{self._model} has no listed price, so --cost-budget could not hold"
            raise AgentError(f"{problem}; give --input-price and --output-price", Reason.AGENT_UNAVAILABLE)

    @property
    def _listed(self) -> ListedModel | None:
        return listed_model(self._model, self._url)
