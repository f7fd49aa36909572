"""Reads Codex's event stream.

Codex tells what it spent only at the very end. Until then each step is charged an estimate, so that a budget can stop
it and a call that is cut short is not free; the end corrects the sum.
"""

from typing import Any

import anyio
from attrs import define, field

from sandbox.supervisor import Completed
from workers.agents.codex_login import HOW_TO_LOG_IN
from workers.agents.contract import Prices, tokens_in
from workers.agents.failures import failure
from workers.agents.launching import ExitWait
from workers.agents.untrusted_json import as_count, as_object, as_text, object_from
from workers.contract.workspace import Meter


@define(kw_only=True)
class CodexStream:
    _meter: Meter
    _prices: Prices
    _context_tokens: int
    """The prompt and the tool results so far, all of which each request sends again."""
    _turns_left: int
    turn_limit: anyio.CancelScope = field(factory=anyio.CancelScope)
    """Cancelled when the turns have been used up: Codex has no such limit of its own."""
    exit_wait: ExitWait = field(factory=ExitWait)
    _estimated_tokens: int = 0
    _next_call_is_a_new_turn: bool = True
    _text: str = ""
    _error: str = ""
    _completed: bool = False

    def feed(self, line: bytes) -> None:
        event = object_from(line)
        item = as_object(event.get("item"))
        match event.get("type"), item.get("type"):
            case "item.started", "mcp_tool_call":
                self._on_tool_call()
            case "item.completed", "mcp_tool_call":
                self._context_tokens += tokens_in(str(item.get("result")))
                self._next_call_is_a_new_turn = True
            case "item.completed", "agent_message":
                self._text = as_text(item.get("text"))
            case "turn.completed", _:
                self._completed = True
                self._settle(as_object(event.get("usage")))
                self.exit_wait.begin()
            case "turn.failed", _:
                self._error = as_text(as_object(event.get("error")).get("message"))

    def has_ended(self) -> bool:
        return self._completed

    def answer(self, done: Completed) -> str:
        """Raises AgentError."""
        if done.ok and self._completed and not self._error:
            return self._text
        raise failure(f"codex: {self._error}" if self._error else f"codex {done.explain()}", login=HOW_TO_LOG_IN)

    def _on_tool_call(self) -> None:
        """Tool calls that start before any has returned come from one request, and count as one turn."""
        self._text = ""
        if self._next_call_is_a_new_turn:
            self._next_call_is_a_new_turn = False
            self._estimated_tokens += self._context_tokens
            self._meter.charge(self._prices.estimate(self._context_tokens))
            self._meter.stop_if_over_budget()
            self._turns_left -= 1
            if self._turns_left <= 0:
                self.turn_limit.cancel()

    def _settle(self, usage: dict[str, Any]) -> None:
        inputs, outputs = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
        if inputs or outputs:
            withdrawn = self._prices.estimate(-self._estimated_tokens)
            self._meter.charge(self._prices.usage(inputs, outputs) + withdrawn)
            self._estimated_tokens = 0
