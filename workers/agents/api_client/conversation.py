"""A review as a bounded loop of requests and tool calls."""

import dataclasses
import json
from collections.abc import Callable

from attrs import evolve, frozen
from pydantic_ai import messages as parts
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from workers.agents import turns
from workers.agents.api_client.client import Client
from workers.agents.api_client.cuts import CutWatch, fewest_tokens, is_at_a_limit
from workers.agents.api_client.records import Progress, WorkerInput
from workers.agents.contract import AgentError, tokens_in
from workers.agents.data_gate import DataGate
from workers.agents.failures import out_of_turns, overflow, refusal
from workers.agents.model_table import Tokens
from workers.agents.read_log import lines_shown
from workers.agents.untrusted_json import as_text, object_from
from workers.contract.outcome import Reason

_MOST_CALLS_AT_ONCE = 16
_PADDING_WORDS = 64
_NO_ROOM = "Your context is full, so your latest tool calls were dropped."
_FILLED_CONTEXT = "the model was made to answer when its context was full; use a model with a larger one"
_LARGER_CONTEXT = "give it a larger context (Ollama: OLLAMA_CONTEXT_LENGTH), and name the size with --context-tokens"


@frozen
class _ToolTurn:
    calls: parts.ModelResponse
    results: parts.ModelRequest
    lines_read: list[tuple[str, list[int]]]


class Conversation:
    def __init__(self, given: WorkerInput, report: Callable[[Progress], None]) -> None:
        """`report` returns once another request may be sent."""
        self._given = given
        self._report = report
        self._gate = DataGate(given.allowed_hosts, given.secrets)
        self._client = Client(given, self._gate, lambda: report(self._progress()))
        self._system, self._prefix, self._task = map(self._gate.outgoing, (given.system, given.prefix, given.task))
        self._tools = [
            ToolDefinition(
                name=tool["name"], description=tool["description"], parameters_json_schema=tool["parameters"]
            )
            for tool in (given.toolbox.descriptions() if given.toolbox else ())
        ]
        self._history: list[_ToolTurn] = []
        self._cuts = CutWatch()
        self._unreported = Progress()
        self._is_full = False

    async def run(self) -> None:
        try:
            last = await self._answer()
        except AgentError as error:
            last = evolve(self._progress(), error=str(error), reason=error.reason)
        self._report(last)

    async def _answer(self) -> Progress:
        for turn in range(1, self._given.max_turns + 1):
            must_answer = bool(self._tools) and (self._is_full or turn == self._given.max_turns)
            try:
                response = await self._respond(must_answer=must_answer)
            except AgentError as error:
                if error.reason is not Reason.CONTEXT_OVERFLOW or not self._history or turn == self._given.max_turns:
                    raise
                self._history.pop()
                self._is_full = True
                continue
            if not (response.tool_calls and self._tools):
                forced = _FILLED_CONTEXT if self._is_full else turns.RAN_OUT
                return evolve(
                    self._progress(),
                    answer=_text_of(response),
                    lines_read=tuple(lines for step in self._history for lines in step.lines_read),
                    notices=(forced,) if must_answer else (),
                    used_tools=turn > 1,
                )
            if must_answer:
                break
            self._history.append(self._use_tools(response))
        raise overflow("the model's context filled up before it answered") if self._is_full else out_of_turns()

    async def _respond(self, *, must_answer: bool) -> parts.ModelResponse:
        closing = f"{_NO_ROOM} {turns.LAST_TURN}" if self._is_full else turns.LAST_TURN
        messages = self._messages(closing if must_answer else "")
        # A server may leave the model's own words out of the prompt by design.
        sent = fewest_tokens(_all_text([message for message in messages if message.kind == "request"]))
        if (context := self._given.context_tokens) and sent > context:
            raise overflow(f"the prompt has over {sent:,} tokens, and --context-tokens is {context:,}")
        withhold_tools = must_answer and self._client.is_plain_server
        settings: ModelSettings = {"tool_choice": "none"} if must_answer and not withhold_tools else {}
        tools = [] if withhold_tools else self._tools
        response = await self._request(messages, tools, settings)
        if response.finish_reason == "content_filter":
            raise refusal()
        counted = response.usage.input_tokens
        if self._client.is_plain_server and (
            self._cuts.is_cut(sent, counted, has_only_grown=not must_answer)
            or (is_at_a_limit(counted) and await self._ignores_more(messages, tools, counted))
        ):
            raise overflow(f"the server took in only {counted:,} tokens of a longer prompt", _LARGER_CONTEXT)
        if response.finish_reason == "length" and not (_text_of(response).strip() or response.tool_calls):
            raise overflow("the model reached its limit of tokens before it wrote any answer")
        return response

    async def _ignores_more(
        self, messages: list[parts.ModelMessage], tools: list[ToolDefinition], counted: int
    ) -> bool:
        """Asks for one token with a longer prompt. A count that was cut down to the context does not grow."""
        padding = parts.ModelRequest([parts.UserPromptPart("and so " * (_PADDING_WORDS // 2))])
        try:
            probe = await self._request([*messages, padding], tools, {"extra_body": {"max_tokens": 1}})
        except AgentError as error:
            # A server that refuses a long prompt does not cut it. One that refuses the field leads to OpenAI.
            if error.reason is Reason.CONTEXT_OVERFLOW or "max_tokens" in str(error):
                return False
            raise
        return probe.usage.input_tokens < counted + _PADDING_WORDS // 2

    async def _request(
        self, messages: list[parts.ModelMessage], tools: list[ToolDefinition], settings: ModelSettings
    ) -> parts.ModelResponse:
        response = await self._client.request(messages, tools, settings)
        usage = response.usage
        tokens = Tokens(
            input=usage.input_tokens or tokens_in(_all_text(messages)),
            output=usage.output_tokens or tokens_in(_all_text([response])),
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
        )
        self._unreported = Progress(tokens=tokens, is_estimate=not (usage.input_tokens and usage.output_tokens))
        return response

    def _messages(self, closing: str) -> list[parts.ModelMessage]:
        # Ollama makes a message of each part, and may drop the first. It caches a common beginning unasked.
        marked = self._prefix and self._client.takes_cache_points
        task = parts.UserPromptPart(
            [self._prefix, parts.CachePoint(), self._task] if marked else self._prefix + self._task
        )
        system = [parts.SystemPromptPart(self._system)] if self._system.strip() else []
        return [
            parts.ModelRequest([*system, task]),
            *(message for step in self._history for message in (step.calls, step.results)),
            *([parts.ModelRequest([parts.UserPromptPart(closing)])] if closing else []),
        ]

    def _use_tools(self, response: parts.ModelResponse) -> _ToolTurn:
        """The model's own message goes back to the endpoint with the results, so it too passes the gate."""
        assert self._given.toolbox
        # Tools can take minutes, and the turn must be charged even if the job ends meanwhile.
        self._report(self._progress())
        echoed: list[parts.ModelResponsePart] = []
        results: list[parts.ModelRequestPart] = []
        lines_read = []
        for part in response.parts:
            if isinstance(part, parts.TextPart):
                echoed.append(dataclasses.replace(part, content=self._gate.masked(part.content)))
            elif not isinstance(part, parts.ToolCallPart):
                echoed.append(part)
            elif len(results) < _MOST_CALLS_AT_ONCE:
                arguments = object_from(part.args_as_json_str())
                shown = {key: self._gate.masked(it) if isinstance(it, str) else it for key, it in arguments.items()}
                echoed.append(dataclasses.replace(part, args=json.dumps(shown)))
                result = self._gate.outgoing(self._given.toolbox.use(part.tool_name, arguments, self._gate.masked))
                results.append(parts.ToolReturnPart(part.tool_name, result, part.tool_call_id))
                if part.tool_name == "read":
                    lines_read.append((as_text(arguments.get("path")), lines_shown(result)))
        return _ToolTurn(dataclasses.replace(response, parts=echoed), parts.ModelRequest(results), lines_read)

    def _progress(self) -> Progress:
        progress, self._unreported = self._unreported, Progress()
        return evolve(progress, withheld=dict(self._gate.withheld))


def _text_of(response: parts.ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, parts.TextPart))


def _all_text(messages: list[parts.ModelMessage]) -> str:
    texts = []
    for part in (part for message in messages for part in message.parts):
        content = getattr(part, "content", "")
        texts += [item for item in (content if isinstance(content, list) else [content]) if isinstance(item, str)]
    return "\n".join(texts)
