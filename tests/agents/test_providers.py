"""The `api` agent's conversation, against replies in each provider's documented shape.

It runs in this process, since a worker takes seconds to load the client library.
"""

import json
from pathlib import Path

import anyio
import pytest
from attrs import evolve

from tests.agents.bench import SOURCE
from tests.support.mock_anthropic import mock_anthropic
from tests.support.mock_openai import mock_openai
from workers.agents.api_client.conversation import Conversation
from workers.agents.api_client.cuts import fewest_tokens
from workers.agents.api_client.endpoint import Endpoint, Provider
from workers.agents.api_client.records import WorkerInput
from workers.agents.contract import ToolGrants
from workers.agents.model_table import Tokens
from workers.agents.toolbox import Toolbox
from workers.contract.outcome import Reason

ANSWER = {"text": "done"}
READ = {"tool": "read", "input": {"path": "app.py"}}
TOO_LONG = {"status": 400, "json": {"error": {"code": "context_length_exceeded", "message": "Shorten the messages."}}}


class Talk:
    def __init__(self, target):
        self.target, self.reports = target, []

    def __call__(self, mock, provider=Provider.OTHER, path="", **given):
        """The last report. The mock stands in for the provider, though its address does not say so."""
        defaults = {"model": "small", "task": "Review app.py.", "max_turns": 5, "backoff_seconds": (0.01, 0.01)}
        given = WorkerInput(
            endpoint=evolve(Endpoint.parse(mock.url + path), provider=provider),
            toolbox=Toolbox(root=self.target, grants=ToolGrants()),
            permits=Path(),
            **defaults | given,
        )
        anyio.run(Conversation(given, self.reports.append).run)
        return self.reports[-1]


@pytest.fixture
def talk(tmp_path):
    (tmp_path / "app.py").write_text(SOURCE)
    (tmp_path / "long.py").write_text("total = add(total, step)\n" * 300)
    return Talk(tmp_path)


def paths(mock):
    return [request["path"] for request in mock.requests]


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("https://api.openai.com", "https://api.openai.com/v1/responses"),
        ("https://eu.api.openai.com/v1/", "https://eu.api.openai.com/v1/responses"),
        ("https://api.openai.com/v1/chat/completions", "https://api.openai.com/v1/chat/completions"),
        ("https://api.anthropic.com", "https://api.anthropic.com/v1/messages"),
        ("https://x.openai.azure.com/", "https://x.openai.azure.com/openai/v1/responses"),
        (
            "https://x.openai.azure.com/openai/deployments/d?api-version=1",
            "/deployments/d/chat/completions?api-version=1",
        ),
        ("https://generativelanguage.googleapis.com/v1beta", "googleapis.com/v1beta/openai/chat/completions"),
        ("https://openrouter.ai", "https://openrouter.ai/api/v1/chat/completions"),
        ("http://localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("https://notapi.anthropic.com.example/v1", "example/v1/chat/completions"),
    ],
)
def test_the_address_picks_the_protocol(given, url):
    assert Endpoint.parse(given).url.endswith(url)


def test_a_providers_own_key_goes_to_no_other_host(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    assert [Endpoint.parse(url).key() for url in ("https://api.anthropic.com", "http://localhost")] == ["dummy", ""]


def test_a_server_that_asks_for_responses_gets_them_with_its_reasoning_and_keeps_nothing(talk):
    said = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses instead."
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    with mock_openai([{"status": 400, "message": said}, {**READ, "items": [thought]}, ANSWER]) as mock:
        assert talk(mock, model="gpt-5.6").answer == "done"
    assert paths(mock) == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert "def find" in mock.tool_results()[0]
    assert ("sealed" in json.dumps(mock.messages[-1]), mock.messages[-1]["store"]) == (True, False)


def test_anthropic_caches_the_shared_text_and_the_conversation(talk):
    with mock_anthropic([READ, {**ANSWER, "usage": {"cache_read_input_tokens": 900}}]) as mock:
        last = talk(mock, model="claude-sonnet-5-6", key="dummy", prefix="Rules.\n\n", system="Be brief.")
    assert (last.answer, last.tokens) == ("done", Tokens(input=1000, output=20, cache_read=900))
    assert [path.partition("?")[0] for path in paths(mock)] == ["/v1/chat/completions", *["/v1/messages"] * 2]
    shared, own = mock.messages[-1]["messages"][0]["content"]
    assert (shared["text"], "cache_control" in shared, own["text"]) == ("Rules.\n\n", True, "Review app.py.")
    assert ("cache_control" in mock.messages[-1], mock.requests[-1]["headers"]["x-api-key"]) == (True, "dummy")


def test_an_azure_deployment_gets_its_version_and_its_header(talk):
    with mock_openai([ANSWER]) as mock:
        assert talk(mock, Provider.AZURE, "/deployments/d?api-version=2024-10-21", key="dummy").answer == "done"
    assert paths(mock) == ["/v1/deployments/d/chat/completions?api-version=2024-10-21"]
    assert mock.requests[0]["headers"]["api-key"] == "dummy"


DETAILS = [{"type": "reasoning.encrypted", "data": "sealed", "format": "google-gemini-v1", "index": 0}]


@pytest.mark.parametrize(
    ("provider", "field", "value"),
    [
        (Provider.OPENROUTER, "reasoning_details", DETAILS),
        (Provider.OTHER, "reasoning_details", DETAILS),
        (Provider.OTHER, "reasoning_content", "sealed"),
    ],
)
def test_thinking_is_sent_back(talk, provider, field, value):
    with mock_openai([{**READ, "extra": {field: value}}, ANSWER]) as mock:
        assert talk(mock, provider, model="google/gemini-3-pro-preview", prefix="Rules.").answer == "done"
    assert "sealed" in json.dumps(mock.messages[1]["messages"][-2][field])


def test_geminis_signature_of_a_tool_call_is_sent_back(talk):
    signature = {"google": {"thought_signature": "sealed"}}
    call = {"id": "", "function": {"name": "read", "arguments": '{"path": "app.py"}'}, "extra_content": signature}
    with mock_openai([{"extra": {"tool_calls": [call]}}, ANSWER]) as mock:
        assert talk(mock, Provider.GEMINI, model="gemini-3-pro-preview").answer == "done"
    assert mock.messages[1]["messages"][-2]["tool_calls"][0]["extra_content"] == signature


def test_a_plain_server_needs_no_model_no_key_and_few_fields(talk):
    calls = [{"function": {"name": "read", "arguments": given}} for given in ({"path": "app.py"}, "{broken")]
    text = {"choices": [{"message": {"content": [{"type": "text", "text": "done"}]}, "finish_reason": "eos"}]}
    with mock_openai([{"json": {"choices": [{"message": {"tool_calls": calls}}]}}, {"json": text}]) as mock:
        last = talk(mock, model=None)
    assert (last.answer, last.is_estimate, last.lines_read[0]) == ("done", True, ("app.py", [1, 2, 3, 4, 5]))
    assert mock.tool_results()[1].startswith("error: read needs")
    assert ("model" in mock.messages[0], "authorization" in mock.requests[0]["headers"]) == (False, False)


def in_a_choice(code):
    return {"json": {"choices": [{"finish_reason": "error", "error": {"code": code, "message": "upstream"}}]}}


GEMINI_THROTTLE = [{"error": {"code": 429, "message": "You exceeded your current quota. Please retry in 0.01s."}}]
FLAGGED = {"code": 403, "message": "It requires moderation.", "metadata": {"reasons": ["x"], "flagged_input": "a"}}


@pytest.mark.parametrize(
    "fault",
    [
        *({"status": status} for status in (408, 409, 500, 502, 529)),
        {"status": 429, "headers": {"retry-after": 0.01}},
        {"status": 429, "json": GEMINI_THROTTLE},
        in_a_choice(502),
        {**ANSWER, "cut": True},
    ],
)
def test_a_passing_fault_repeats_one_request_and_no_more(talk, fault):
    with mock_openai([fault, READ, fault, fault, ANSWER]) as mock:
        assert talk(mock).answer == "done"
    assert mock.messages[2] == mock.messages[4]
    assert sum(report.tokens.input for report in talk.reports) == 200


@pytest.mark.parametrize(
    ("step", "reason", "requests"),
    [
        ({"status": 401}, Reason.AGENT_UNAVAILABLE, 1),
        ({"status": 404}, Reason.AGENT_UNAVAILABLE, 1),
        ({"status": 400, "message": "small does not support tools"}, Reason.AGENT_UNAVAILABLE, 1),
        ({"status": 429, "json": {"error": {"code": "insufficient_quota"}}}, Reason.AGENT_UNAVAILABLE, 1),
        ({"json": {"error": {"code": 402, "message": "no"}}}, Reason.AGENT_UNAVAILABLE, 1),
        (in_a_choice(402), Reason.AGENT_UNAVAILABLE, 1),
        ({"status": 429, "headers": {"retry-after": 3600}}, Reason.RATE_LIMITED, 1),
        ({"status": 429}, Reason.RATE_LIMITED, 3),
        ({"status": 500}, Reason.EXECUTION_ERROR, 3),
        ({"json": ["not a completion"]}, Reason.EXECUTION_ERROR, 1),
        ({"status": 429, "message": "Request too large for gpt-5 on tokens per min"}, Reason.CONTEXT_OVERFLOW, 1),
        (TOO_LONG, Reason.CONTEXT_OVERFLOW, 1),
        ({"stop_reason": "length"}, Reason.CONTEXT_OVERFLOW, 1),
        ({"status": 403, "json": {"error": FLAGGED}}, Reason.REFUSED, 1),
        ({**ANSWER, "stop_reason": "content_filter"}, Reason.REFUSED, 1),
        ({"extra": {"refusal": "I cannot help."}}, Reason.REFUSED, 1),
    ],
)
def test_each_failure_has_its_name_and_a_lasting_one_is_not_repeated(talk, step, reason, requests):
    with mock_openai([step]) as mock:
        last = talk(mock)
    assert (last.answer, last.reason, len(mock.messages)) == (None, reason, requests), last.error


def test_the_last_turn_has_no_tools(talk):
    with mock_openai(lambda body: READ if "tools" in body else ANSWER) as ignores_tool_choice:
        last = talk(ignores_tool_choice, max_turns=3)
    assert (last.answer, "--max-turns" in last.notices[0], len(ignores_tool_choice.messages)) == ("done", True, 3)
    with mock_openai([READ]) as mock:
        assert "--max-turns" in talk(mock, Provider.GEMINI, max_turns=3).error
    assert [body["tool_choice"] for body in mock.messages] == ["auto", "auto", "none"]


def test_on_overflow_the_model_answers_with_what_fitted(talk):
    with mock_openai([READ, {"tool": "read", "input": {"path": "long.py"}}, TOO_LONG, ANSWER]) as mock:
        last = talk(mock)
    assert (last.answer, [path for path, _ in last.lines_read]) == ("done", ["app.py"])
    assert "context was full" in last.notices[0]
    assert len(mock.tool_results()) == 1
    assert "Reply now" in mock.messages[-1]["messages"][-1]["content"]


def cutting_at(context, steps):
    """As Ollama does: the oldest messages are dropped until the rest fits, and what is still too long is cut."""

    def script(body):
        sizes = [len(message["content"] or "") // 3 for message in body["messages"]]
        while len(sizes) > 1 and 250 + sum(sizes) > context:
            sizes.pop(0)
        step = steps[min(len(body["messages"]) // 2, len(steps) - 1)] if "tools" in body else ANSWER
        return {**step, "usage": {"input_tokens": min(250 + sum(sizes), context)}}

    return script


@pytest.mark.parametrize(("lines", "is_cut"), [(2000, True), (480, True), (400, False)])
def test_a_prompt_that_was_cut_is_no_review(talk, lines, is_cut):
    with mock_openai(cutting_at(4096, [ANSWER])) as mock:
        last = talk(mock, task="total = add(total, step)\n" * lines)
    assert (last.answer is None, last.reason is Reason.CONTEXT_OVERFLOW) == (is_cut, is_cut)
    assert ("OLLAMA_CONTEXT_LENGTH" in (last.error or "")) == is_cut


def test_a_count_that_is_round_by_chance_is_no_cut(talk):
    with mock_openai(cutting_at(8192, [ANSWER])) as mock:
        assert talk(mock, task="a" * (4096 - 250) * 3).answer == "done"
    assert mock.messages[1]["max_tokens"] == 1


def test_a_server_that_refuses_the_longer_prompt_has_cut_nothing(talk):
    with mock_openai([{**ANSWER, "usage": {"input_tokens": 4096}}, TOO_LONG]) as mock:
        assert talk(mock).answer == "done"


def test_no_tokeniser_needs_fewer_tokens_than_we_count_on():
    assert (
        fewest_tokens("self.first_name.größe(x);\n" * 10)
        <= len(["self", ".first", "_name", ".größe", "(x", ");\n"]) * 10
    )


def test_a_task_that_was_dropped_later_is_put_back(talk):
    steps = [{"tool": "read", "input": {"path": "long.py"}}, {"text": "blind"}]
    with mock_openai(cutting_at(4096, steps)) as mock:
        last = talk(mock, task="total = add(total, step)\n" * 200)
    assert (last.answer, last.lines_read, mock.tool_results()) == ("done", (), [])


def test_a_prompt_beyond_the_given_context_is_not_sent(talk):
    with mock_openai([ANSWER]) as mock:
        assert (talk(mock, task="word " * 5000, context_tokens=4096).reason, mock.messages) == (
            Reason.CONTEXT_OVERFLOW,
            [],
        )
