"""Reads Codex's event stream.

Codex tells what it spent only at the very end. Until then each step is charged an estimate, so that a budget can stop
it and a call that is cut short is not free; the end corrects the sum.
"""

from pathlib import Path
from typing import Any

import anyio
from attrs import define, field

from sandbox.supervisor import Completed
from workers.agents.codex_login import HOW_TO_LOG_IN
from workers.agents.contract import tokens_in
from workers.agents.failures import failure
from workers.agents.launching import ExitWait
from workers.agents.model_table import Tariff, Tokens
from workers.agents.read_log import ReadLog, lines_shown
from workers.agents.untrusted_json import as_count, as_list, as_object, as_text, object_from
from workers.contract.workspace import Meter


@define(kw_only=True)
class CodexStream:
    _meter: Meter
    _tariff: Tariff
    _context_tokens: int
    """The prompt and the tool results so far, all of which each request sends again."""
    _turns_left: int
    _last_turn_flag: Path
    """Made when the next tool results are the last. The toolbox's server then tells the model to answer."""
    read_log: ReadLog = field(factory=ReadLog)
    session: str = ""
    """Its id, once it has a turn that was paid for."""
    _thread: str = ""
    turn_limit: anyio.CancelScope = field(factory=anyio.CancelScope)
    """Cancelled when the turns have been used up: Codex has no such limit of its own."""
    exit_wait: ExitWait = field(factory=ExitWait)
    _estimated_tokens: int = 0
    _requests: int = 1
    _next_call_is_a_new_turn: bool = True
    _text: str = ""
    _error: str = ""
    _completed: bool = False

    @property
    def is_last_turn(self) -> bool:
        return self._turns_left <= 1

    def restart(self) -> None:
        """The program is about to be run. In a resumed session, its final account covers the earlier runs too."""
        self._text, self._error, self._next_call_is_a_new_turn = "", "", True
        self._last_turn_flag.unlink(missing_ok=True)
        self._flag_last_turn()

    def feed(self, line: bytes) -> None:
        event = object_from(line)
        item = as_object(event.get("item"))
        match event.get("type"), item.get("type"):
            case "thread.started", _:
                self._thread = as_text(event.get("thread_id"))
            case "item.started", "mcp_tool_call":
                self._on_tool_call()
            case "item.completed", "mcp_tool_call":
                self._on_tool_result(item)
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
        self._text, self.session = "", self._thread
        if self._next_call_is_a_new_turn:
            self._next_call_is_a_new_turn = False
            self._estimated_tokens += self._context_tokens
            self._meter.charge(self._tariff.prices.estimate(self._context_tokens))
            self._meter.stop_if_over_budget()
            self._turns_left -= 1
            self._requests += 1
            if self._turns_left <= 0:
                self.turn_limit.cancel()

    def _on_tool_result(self, item: dict[str, Any]) -> None:
        self._context_tokens += tokens_in(str(item.get("result")))
        self._next_call_is_a_new_turn = True
        self._flag_last_turn()
        if item.get("tool") == "read":
            blocks = map(as_object, as_list(as_object(item.get("result")).get("content")))
            shown = "\n".join(as_text(block.get("text")) for block in blocks)
            self.read_log.add(as_text(as_object(item.get("arguments")).get("path")), lines_shown(shown))

    def _flag_last_turn(self) -> None:
        if self._turns_left <= 2:
            self._last_turn_flag.touch()

    def _settle(self, usage: dict[str, Any]) -> None:
        inputs, outputs = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
        if inputs or outputs:
            tokens = Tokens(input=inputs, output=outputs, cache_read=as_count(usage.get("cached_input_tokens")))
            withdrawn = self._tariff.prices.estimate(-self._estimated_tokens)
            self._meter.charge(self._tariff.usage(tokens, requests=self._requests) + withdrawn)
            self._estimated_tokens = 0
