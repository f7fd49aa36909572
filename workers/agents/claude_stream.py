"""Reads Claude Code's event stream: spend as it happens, and in the end an answer or a named failure."""

import json
from typing import Any

from sandbox.supervisor import Completed
from workers.agents.claude_login import HOW_TO_LOG_IN
from workers.agents.claude_spend import ClaudeSpend
from workers.agents.contract import AgentError, Prices
from workers.agents.failures import failure, out_of_turns, overflow, refusal
from workers.agents.launching import ExitWait
from workers.agents.read_log import ReadLog, lines_shown
from workers.agents.untrusted_json import as_count, as_list, as_object, as_text, object_from
from workers.contract.workspace import Meter

_ANSWER_TOOL = "StructuredOutput"
# The model of a message that Claude Code made up itself, such as the text of an API error.
_NO_MODEL = "<synthetic>"


class ClaudeStream:
    def __init__(self, meter: Meter, user_prices: Prices | None) -> None:
        self._meter = meter
        self._spend = ClaudeSpend(meter, user_prices)
        self._message_id = ""
        self._model = ""
        self._is_answering = False
        """Whether the current message calls the answer tool."""
        self._last_answer: object = None
        """What the model last passed to the answer tool, even if the schema rejected it."""
        self._prose = ""
        """What the model has written since it last read anything. The result holds only the last piece of it."""
        self._result: dict[str, Any] = {}
        self._reads: dict[str, str] = {}
        """The path of each call to Read, by the call's id."""
        self._message_ids: set[str] = set()
        self.read_log = ReadLog()
        self.exit_wait = ExitWait()

    @property
    def turns(self) -> int:
        return len(self._message_ids)

    @property
    def ran_out_of_turns(self) -> bool:
        return self._result.get("subtype") == "error_max_turns"

    def restart(self) -> None:
        """The program is about to be run again. In a resumed session, its final account covers the earlier runs too."""
        self._result, self._prose = {}, ""

    def feed(self, line: bytes) -> None:
        event = object_from(line)
        match event.get("type"):
            case "stream_event":
                self._on_partial(as_object(event.get("event")))
            case "assistant":
                self._on_message(as_object(event.get("message")))
            case "user":
                self._on_tool_results(as_list(as_object(event.get("message")).get("content")))
            case "result":
                self._result = event
                self._spend.settle(event)
                self.exit_wait.begin()

    def has_ended(self) -> bool:
        return bool(self._result)

    def answer(self, done: Completed) -> str:
        """Raises AgentError. Neither the exit code nor `subtype` alone tells a failure from a success."""
        result = self._result
        if not result:
            raise failure("claude gave no result" if done.ok else f"claude {done.explain()}", login=HOW_TO_LOG_IN)
        if result.get("subtype") == "error_max_structured_output_retries":
            return json.dumps(self._last_answer)
        # The last turn leaves no room to remind the model of the answer's form, which can be mended later.
        if self.ran_out_of_turns and (self._last_answer or self._prose.strip()):
            return json.dumps(self._last_answer) if self._last_answer else self._prose.strip()
        if result.get("is_error") or result.get("terminal_reason", "completed") != "completed":
            raise self._failure(done)
        if not done.ok:
            raise AgentError(f"claude gave a result, but then {done.explain()}")
        if structured := result.get("structured_output"):
            return json.dumps(structured)
        if result.get("num_turns") == 0:
            # The text is that of a hook that blocked the prompt. It may quote the prompt, and so the target.
            raise AgentError(f"claude asked no model; check its managed hooks: {as_text(result.get('result'))}")
        return self._prose.strip() or as_text(result.get("result"))

    def _failure(self, done: Completed) -> AgentError:
        result = self._result
        if result.get("stop_reason") == "refusal":
            return refusal()
        if self.ran_out_of_turns:
            return out_of_turns()
        said = as_text(result.get("result")) or "; ".join(map(str, as_list(result.get("errors")))) or done.explain()
        if result.get("terminal_reason") in ("prompt_too_long", "blocking_limit"):
            return overflow(f"claude: {said}")
        return failure(f"claude: {said}", status=as_count(result.get("api_error_status")), login=HOW_TO_LOG_IN)

    def _on_partial(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self._is_answering = False
                self._on_message(as_object(event.get("message")))
            case "content_block_start" if as_object(event.get("content_block")).get("name") == _ANSWER_TOOL:
                self._is_answering = True
            case "message_delta":
                self._spend.count(self._message_id, self._model, as_object(event.get("usage")))
                self._on_stop(as_object(event.get("delta")).get("stop_reason"))

    def _on_stop(self, reason: object) -> None:
        # After `max_tokens` the next message goes on in mid-sentence.
        if reason != "max_tokens":
            self._prose += "\n\n"
        # Stopping a message that gives the answer would save nothing, and lose the review.
        if reason == "tool_use" and not self._is_answering:
            self._meter.stop_if_over_budget()

    def _on_message(self, message: dict[str, Any]) -> None:
        if message.get("model") == _NO_MODEL:
            return
        self._message_id, self._model = as_text(message.get("id")), as_text(message.get("model"))
        self._message_ids.add(self._message_id)
        self._spend.count(self._message_id, self._model, as_object(message.get("usage")))
        for block in map(as_object, as_list(message.get("content"))):
            if block.get("name") == _ANSWER_TOOL:
                self._last_answer = block.get("input")
            elif block.get("type") == "tool_use":
                self._prose = ""
                if block.get("name") == "Read":
                    self._reads[as_text(block.get("id"))] = as_text(as_object(block.get("input")).get("file_path"))
            self._prose += as_text(block.get("text"))

    def _on_tool_results(self, blocks: list[Any]) -> None:
        for block in map(as_object, blocks):
            if path := self._reads.get(as_text(block.get("tool_use_id"))):
                self.read_log.add(path, lines_shown(as_text(block.get("content"))))
