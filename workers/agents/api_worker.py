"""The `api` agent's worker: a bounded loop of completions and tool calls. It prints Progress as it goes."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from workers.agents.chat_endpoint import ChatEndpoint
from workers.agents.contract import AgentError, tokens_in
from workers.agents.data_gate import DataGate
from workers.agents.failures import out_of_turns, refusal
from workers.agents.toolbox import Toolbox
from workers.agents.untrusted_json import as_count, as_list, as_object, as_text, object_from
from workers.contract.outcome import Reason
from workers.contract.records import converter, to_json

_MOST_CALLS_AT_ONCE = 16
_RETRY_SECONDS = (1.0, 4.0)
_LONGEST_WAIT_SECONDS = 60.0
_LAST_TURN = "You have no tool calls left. Reply now, and say in the summary what you could not examine."


@frozen(kw_only=True)
class WorkerInput:
    """The worker's whole input."""

    url: str
    key: str
    allowed_hosts: tuple[str, ...]
    secrets: tuple[str, ...]
    model: str | None
    instructions: str
    task: str
    toolbox: Toolbox | None
    max_turns: int
    permits: Path
    """A FIFO. Each request after the first waits for a byte from it, so none is sent once the budget is spent."""


@frozen(kw_only=True)
class Progress:
    """One line of the worker's output. The last has an `answer` or an `error`."""

    input_tokens: int = 0
    output_tokens: int = 0
    is_estimate: bool = False
    """Whether the endpoint left out a token count."""
    withheld: dict[str, int] = field(factory=dict)
    """What the data gate has redacted so far, counted by kind."""
    answer: str | None = None
    out_of_turns: bool = False
    error: str | None = None
    reason: Reason = Reason.EXECUTION_ERROR
    retry_after: float | None = None


class _Conversation:
    def __init__(self, given: WorkerInput) -> None:
        self._given = given
        self._gate = DataGate(given.allowed_hosts, given.secrets)
        self._endpoint = ChatEndpoint(given.url, given.key, self._gate)
        opening = (("system", given.instructions), ("user", given.task))
        self._messages: list[dict[str, Any]] = [
            {"role": role, "content": self._gate.outgoing(text)} for role, text in opening if text.strip()
        ]

    def run(self) -> None:
        with self._given.permits.open("rb", buffering=0) as permits:
            try:
                for turn in range(1, self._given.max_turns + 1):
                    if not self._take_turn(turn) or not permits.read(1):
                        return
                raise out_of_turns()
            except AgentError as error:
                self._report(_failed(Progress(), error))

    def _take_turn(self, turn: int) -> bool:
        """One request, and the tool calls in its answer. Returns whether the model wants another turn."""
        toolbox, is_last = self._given.toolbox, turn == self._given.max_turns
        if is_last and turn > 1:
            self._messages.append({"role": "user", "content": _LAST_TURN})
        body = self._body(may_use_tools=not is_last)
        # Nothing is lost if the first request fails, and the supervisor backs off within the budget.
        completion = self._complete(body, retries=_RETRY_SECONDS if turn > 1 else ())
        choice = as_object(completion["choices"][0])
        message, usage = as_object(choice.get("message")), as_object(completion.get("usage"))
        inputs, outputs = as_count(usage.get("prompt_tokens")), as_count(usage.get("completion_tokens"))
        spent = Progress(
            input_tokens=inputs or tokens_in(json.dumps(body)),
            output_tokens=outputs or tokens_in(json.dumps(message)),
            is_estimate=not (inputs and outputs),
        )
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            self._report(_failed(spent, refusal()))
            return False
        calls = [as_object(call) for call in as_list(message.get("tool_calls"))][:_MOST_CALLS_AT_ONCE]
        if calls and toolbox:
            self._report(spent)
            self._use_tools(toolbox, _content(message), calls)
            return True
        self._report(evolve(spent, answer=_content(message), out_of_turns=is_last and toolbox is not None))
        return False

    def _body(self, *, may_use_tools: bool) -> dict[str, Any]:
        given = self._given
        body: dict[str, Any] = {"messages": self._messages}
        if given.model:
            body["model"] = given.model
        if given.toolbox and (tools := given.toolbox.descriptions()):
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
            body["tool_choice"] = "auto" if may_use_tools else "none"
        return body

    def _complete(self, body: dict[str, Any], retries: tuple[float, ...]) -> dict[str, Any]:
        """A transient fault is waited out here, since starting the call again would pay for its turns again."""
        for pause in retries:
            try:
                return self._endpoint.complete(body)
            except AgentError as error:
                if error.reason is Reason.AGENT_UNAVAILABLE or (error.retry_after or 0) > _LONGEST_WAIT_SECONDS:
                    raise
                time.sleep(error.retry_after or pause)
        return self._endpoint.complete(body)

    def _use_tools(self, toolbox: Toolbox, text: str, calls: list[dict[str, Any]]) -> None:
        """The model's own message goes back to the endpoint with the results, so it too passes the gate."""
        echoed, results = [], []
        for index, call in enumerate(calls):
            function, call_id = as_object(call.get("function")), as_text(call.get("id")) or f"call_{index}"
            name, given = as_text(function.get("name")), function.get("arguments")
            arguments = object_from(given) if isinstance(given, str) else as_object(given)
            shown = {key: self._gate.masked(item) if isinstance(item, str) else item for key, item in arguments.items()}
            function = {"name": name, "arguments": json.dumps(shown)}
            echoed.append({**call, "id": call_id, "type": "function", "function": function})
            result = self._gate.outgoing(toolbox.use(name, arguments, self._gate.masked))
            results.append({"role": "tool", "tool_call_id": call_id, "content": result})
        self._messages += [{"role": "assistant", "content": self._gate.masked(text), "tool_calls": echoed}, *results]

    def _report(self, progress: Progress) -> None:
        print(to_json(evolve(progress, withheld=dict(self._gate.withheld))), flush=True)


def _failed(progress: Progress, error: AgentError) -> Progress:
    return evolve(progress, error=str(error), reason=error.reason, retry_after=error.retry_after)


def _content(message: dict[str, Any]) -> str:
    content = message.get("content")
    return as_text(content) or "".join(as_text(as_object(part).get("text")) for part in as_list(content))


if __name__ == "__main__":
    _Conversation(converter.loads(sys.stdin.read(), WorkerInput)).run()
