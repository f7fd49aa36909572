"""Reads Claude Code's event stream: spend as it happens, and in the end an answer or a named failure."""

import json
from typing import Any

from attrs import define, evolve, field

from sandbox.supervisor import Completed
from workers.agents.claude_login import HOW_TO_LOG_IN
from workers.agents.contract import AgentError, Prices
from workers.agents.failures import failure
from workers.agents.untrusted_json import as_amount, as_list, as_object, as_text, object_from
from workers.outcome import Reason, Usage
from workers.workspace import Meter

_ANSWER_TOOL = "StructuredOutput"
# Only for stopping in time: a finished call is charged what Claude Code itself says that it cost.
_LIST_PRICES = {"haiku": Prices(0.1, 0.5), "sonnet": Prices(2, 10), "opus": Prices(4, 20), "fable": Prices(8, 40)}
# Each kind of input token as the stream and the final account name it, and its price relative to a plain one.
_INPUTS = (
    ("input_tokens", "inputTokens", 1.0),
    ("cache_creation_input_tokens", "cacheCreationInputTokens", 1.25),
    ("cache_read_input_tokens", "cacheReadInputTokens", 0.05),
)


def list_prices(model: str | None) -> Prices:
    return next((prices for family, prices in _LIST_PRICES.items() if family in (model or "")), _LIST_PRICES["opus"])


@define
class ClaudeStream:
    _meter: Meter
    _prices: Prices | None
    """The user's, which replace Claude Code's own reckoning."""
    _counts: dict[str, dict[str, float]] = field(factory=dict)
    """By message: one is announced again with each of its blocks."""
    _charged: Usage = field(factory=Usage)
    _message: str = ""
    _model: str = ""
    _prose: str = ""
    _offered: object = None
    _answering: bool = False
    _result: dict[str, Any] = field(factory=dict)

    def feed(self, line: bytes) -> None:
        event = object_from(line)
        match event.get("type"):
            case "stream_event":
                self._on_partial(as_object(event.get("event")))
            case "assistant":
                self._on_message(as_object(event.get("message")))
            case "result":
                self._result = event
                self._settle()

    def answer(self, done: Completed) -> str:
        """Raises AgentError. Neither the exit code nor `subtype` alone tells a failure from a success."""
        result = self._result
        if not result:
            raise failure(f"claude {done.explain()}" if not done.ok else "claude gave no result", login=HOW_TO_LOG_IN)
        if result.get("subtype") == "error_max_structured_output_retries":
            return json.dumps(self._offered)
        if not done.ok or result.get("is_error") or result.get("terminal_reason", "completed") != "completed":
            raise self._failure(done)
        if structured := result.get("structured_output"):
            return json.dumps(structured)
        return self._prose.strip() or as_text(result.get("result"))

    def _failure(self, done: Completed) -> AgentError:
        result = self._result
        if result.get("stop_reason") == "refusal":
            return AgentError("the model refused the review; try another --model", Reason.INVALID_REPLY)
        if result.get("subtype") == "error_max_turns":
            return AgentError("the review was not finished within its turns; raise --max-turns")
        said = as_text(result.get("result")) or "; ".join(map(str, as_list(result.get("errors")))) or done.explain()
        return failure(f"claude: {said}", status=int(as_amount(result.get("api_error_status"))), login=HOW_TO_LOG_IN)

    def _on_partial(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self._answering = False
                self._on_message(as_object(event.get("message")))
            case "content_block_start":
                self._answering |= as_object(event.get("content_block")).get("name") == _ANSWER_TOOL
            case "message_delta":
                self._count(as_object(event.get("usage")))
                reason = as_object(event.get("delta")).get("stop_reason")
                self._prose += "" if reason == "max_tokens" else "\n\n"
                if reason == "tool_use" and not self._answering:
                    self._meter.stop_if_over_budget()

    def _on_message(self, message: dict[str, Any]) -> None:
        if message.get("model") == "<synthetic>":
            return
        self._message, self._model = as_text(message.get("id")), as_text(message.get("model"))
        self._count(as_object(message.get("usage")))
        for block in map(as_object, as_list(message.get("content"))):
            if block.get("name") == _ANSWER_TOOL:
                self._offered = block.get("input")
            elif block.get("type") == "tool_use":
                self._prose = ""
            self._prose += as_text(block.get("text"))

    def _count(self, usage: dict[str, Any]) -> None:
        seen = self._counts.setdefault(self._message, {})
        names = (*(name for name, _, _ in _INPUTS), "output_tokens")
        more = {name: max(0.0, as_amount(usage.get(name)) - seen.get(name, 0)) for name in names}
        seen.update({name: seen.get(name, 0) + more[name] for name in names})
        weighted = round(sum(more[name] * weight for name, _, weight in _INPUTS))
        priced = (self._prices or list_prices(self._model)).usage(weighted, int(more["output_tokens"]))
        self._charge(evolve(priced, input_tokens=int(sum(more[name] for name, _, _ in _INPUTS))))

    def _settle(self) -> None:
        """Charge the difference to the final account, which also has the requests that were not streamed."""
        models = [as_object(account) for account in as_object(self._result.get("modelUsage")).values()]
        overall, charged = as_object(self._result.get("usage")), self._charged

        def total(name: str, name_by_model: str) -> int:
            return int(sum(as_amount(model.get(name_by_model)) for model in models) or as_amount(overall.get(name)))

        inputs = max(0, sum(total(name, other) for name, other, _ in _INPUTS) - charged.input_tokens)
        outputs = max(0, total("output_tokens", "outputTokens") - charged.output_tokens)
        rest = (self._prices or list_prices(self._model)).usage(inputs, outputs)
        if not self._prices and (cost := as_amount(self._result.get("total_cost_usd"))):
            rest = evolve(rest, cost_usd=round(cost - charged.cost_usd, 9))
        self._charge(rest)

    def _charge(self, usage: Usage) -> None:
        if usage != Usage():
            self._charged += usage
            self._meter.charge(usage)
