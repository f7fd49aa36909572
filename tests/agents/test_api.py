"""The `api` agent and its worker, against a mock endpoint."""

import json
import subprocess
import sys

import pytest

from tests.agents.bench import FOUND, SOURCE, cancel_when, survivors
from tests.support.mock_openai import mock_openai
from workers.agents.contract import AgentOptions, Role, ToolGrants
from workers.agents.registry import make_agent
from workers.contract.attachments import FilesRead
from workers.contract.job import StagedSkill
from workers.contract.outcome import Reason, Usage

ANSWER = {"text": json.dumps(FOUND)}
READ = {"tool": "read", "input": {"path": "app.py"}}
TOKEN = "ghp_" + "a1B2" * 9


def api(mock, **options):
    return AgentOptions("api", base_url=mock.url, model="small", **options)


async def test_the_model_reads_the_target_and_its_skill(confined, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    for name in ("SKILL.md", "notes.md"):
        (tmp_path / name).write_text("Mind the joins.")
    skill = StagedSkill(name="s", file=tmp_path / "SKILL.md", supporting_files=(tmp_path / "notes.md",))
    tools = [
        ("glob", {"pattern": "**/*.{py,js}"}),
        ("grep", {"pattern": "^def"}),
        ("read", {"path": "<skill>/notes.md"}),
    ]
    with mock_openai([{"tools": tools}, ANSWER]) as mock:
        outcome = await confined.review(api(mock, input_price=1, output_price=10), skill=skill)
    assert [finding.title for finding in outcome.findings] == ["SQL injection"]
    assert mock.tool_results() == ["app.py", "app.py:4:def find(name):", "1\tMind the joins."]
    assert mock.messages[0]["messages"][0]["content"].endswith("are in <skill>.")
    assert mock.requests[0]["headers"]["authorization"] == "Bearer dummy"
    assert confined.spent == Usage(input_tokens=200, output_tokens=40, cost_usd=0.0006)


async def test_everything_sent_is_redacted_and_disclosed(bench):
    (bench.target / "settings.py").write_text(f'KEY = "{TOKEN}"\nLOGS = "/home/mallory/logs"\n')
    tools = [("read", {"path": "settings.py"}), ("grep", {"pattern": TOKEN[:10]})]
    with mock_openai([{"tools": tools}, ANSWER]) as mock:
        outcome = await bench.review(api(mock), task="By ann@example.org")
    assert not [text for text in (TOKEN, "mallory", "ann@") if text in json.dumps(mock.messages)]
    assert mock.tool_results()[1] == "(nothing)"
    assert outcome.attached(FilesRead) == FilesRead(files_read=("settings.py",))
    assert outcome.notices == (
        "critic: redacted before sending to 127.0.0.1: 1 secret, 1 e-mail address, 1 user name in a path",
    )


async def test_a_redirect_is_followed_only_to_an_allowed_host_and_without_the_key(bench, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_API_KEY", "dummy")
    with mock_openai([ANSWER]) as second:
        with mock_openai([{"status": 307, "headers": {"location": f"{second.url}/chat/completions"}}]) as first:
            assert (await bench.review(api(first))).findings
        assert "authorization" not in second.requests[0]["headers"]
        # Only the resolver would know that this spelling means loopback too.
        disguised = second.url.replace("127.0.0.1", "127.1")
        with mock_openai([{"status": 307, "headers": {"location": f"{disguised}/chat/completions"}}]) as first:
            outcome = await bench.review(api(first))
    assert (outcome.reason, len(second.requests)) == (Reason.AGENT_UNAVAILABLE, 1)
    assert "--allow-host 127.1" in outcome.detail


async def test_the_budget_stops_the_loop(bench):
    bench.token_budget = 130
    with mock_openai([READ]) as mock:
        assert (await bench.review(api(mock)), len(mock.messages)) == (None, 2)


async def test_a_listed_model_needs_no_prices_and_its_thinking_and_cache_are_priced(bench):
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 9050}
    usage["prompt_tokens_details"] = {"cached_tokens": 800}
    with mock_openai([{**ANSWER, "reported": usage}]) as mock:
        agent = make_agent(AgentOptions("api", base_url=mock.url, model="gpt-5", has_cost_budget=True))
        assert (agent.reports_cost, agent.context_tokens()) == (True, 400_000)
        assert (await bench.review(agent, task="Rules. Own.", request={"shared": "Rules."})).findings
        unlisted = await bench.review(agent, request={"model": "small"})
    assert (bench.spent.tokens, len(mock.messages)) == (9050, 1)
    assert bench.spent.cost_usd == pytest.approx((200 * 1.25 + 800 * 0.125 + 8050 * 10) / 1e6)
    assert "--input-price" in unlisted.detail
    system, user = (message["content"] for message in mock.messages[0]["messages"])
    assert ("critic" in system, "You have 40 turns" in system, user.startswith("Rules.")) == (False, True, True)


def test_only_the_worker_loads_the_client_library():
    code = (
        "import sys, orchestrator.cli.main, orchestrator.hooks.main, workers.agents.api, workers.agents.codex;"
        "print(*{'pydantic_ai', 'openai', 'anthropic', 'genai_prices', 'httpx2'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


async def test_an_endpoint_without_usage_is_charged_an_estimate(bench):
    with mock_openai([{**ANSWER, "usage": None}]) as mock:
        outcome = await bench.review(api(mock), role=Role.PHASE)
    assert bench.spent.input_tokens > bench.job(api(mock)).estimate.input_tokens
    assert bench.spent.estimated_tokens == bench.spent.tokens
    assert outcome.notices == ("critic: the model answered without opening any file",)


async def test_a_stalled_endpoint_is_left_on_cancellation(bench):
    with mock_openai([{**ANSWER, "stall": 100}]) as mock:
        assert await cancel_when(lambda: mock.messages, lambda: bench.review(api(mock)))
        assert not survivors(bench)


async def test_a_server_that_is_down_is_a_diagnosis(bench):
    with mock_openai([ANSWER]) as mock:
        assert (await bench.diagnose(api(mock)), mock.requests) == ("", [])
    assert "start the server" in await bench.diagnose(api(mock))
    assert (await bench.review(api(mock))).reason is Reason.AGENT_UNAVAILABLE


async def test_only_granted_commands_run_and_in_a_copy(bench):
    calls = [("run", {"command": "rm app.py"}), ("run", {"command": "cat app.py"}), ("read", {"path": "app.py"})]
    with mock_openai([{"tools": calls}, ANSWER]) as mock:
        await bench.review(api(mock), request={"tools": ToolGrants(("Bash(rm:*)",))})
    removed, refused, read = mock.tool_results()
    assert (removed.strip(), refused) == ("exit code 0", "error: that command has not been granted")
    assert (read, (bench.target / "app.py").read_text()) == ("error: No such file or directory", SOURCE)


async def test_a_grant_does_not_cover_a_program_whose_name_only_begins_like_it(bench):
    lookalike = bench.target / "rm x" / "tool"
    lookalike.parent.mkdir()
    lookalike.write_text("#!/bin/sh\necho ran\n")
    lookalike.chmod(0o755)
    with mock_openai([{"tools": [("run", {"command": "'rm x/tool'"})]}, ANSWER]) as mock:
        await bench.review(api(mock), request={"tools": ToolGrants(("Bash(rm:*)",))})
    assert mock.tool_results() == ["error: that command has not been granted"]
