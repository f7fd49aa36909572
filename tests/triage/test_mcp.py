"""`orchestrate mcp`, driven by the official client and by the real Claude Code."""

import json
import os
import re

from mcp import Client, StdioServerParameters

from orchestrator import run_audit
from tests.support.claude import run_claude
from tests.support.mock_anthropic import mock_anthropic
from tests.support.programs import BIN
from tests.support.repos import make_repo, write_files
from tests.triage.conftest import WEB
from tests.triage.test_triage import audit, entries, ids_of

SERVER = {"command": str(BIN / "orchestrate"), "args": ["mcp"]}
NEW_ROUTE = '\n\n@app.route("/read")\ndef read():\n    return open(request.args["name"]).read()\n'


def environment():
    return {name: value for name, value in os.environ.items() if name.startswith(("HOME", "XDG_", "ORCHESTRATE_"))}


def caller(client):
    async def call(tool, *, fails=False, **arguments):
        result = await client.call_tool(tool, arguments)
        assert result.is_error is fails, result.content[0].text
        return result.content[0].text

    return call


async def test_the_official_client_audits_a_change_explains_and_triages(project, tmp_path):
    make_repo(tmp_path / "other", {"web.py": WEB})
    [foreign] = ids_of((await run_audit(tmp_path / "other", only=[21])).to_dict(), "CWE-78")
    write_files(project, {"web.py": WEB + NEW_ROUTE})
    async with Client(StdioServerParameters(**SERVER, env=environment())) as client:
        call = caller(client)
        reading = {tool.name for tool in (await client.list_tools()).tools if tool.annotations.read_only_hint}
        assert reading == {"list_issues", "explain", "read_task"}
        assert "call audit first" in await call("triage", ids=[foreign], decision="later", reason="r", fails=True)
        assert "outside" in await call("audit", path="../other", fails=True)
        assert "nowhere" in await call("audit", base="nowhere", fails=True)

        change = await call("audit", base="HEAD", only=["21"])
        assert change.startswith("BAD")
        [new] = re.findall(r"id (\w{12})", change)
        assert "comes from request.args (name)" in await call("explain", name=new[:4])
        assert "Why:" in await call("explain", name="py-sql-injection")
        assert (await call("list_issues", everything=True, severity="BLOCKER", path="web.py")).count(", id ") == 3
        assert "once the base has it" in await call(
            "triage", ids=[new], decision="later", reason="r", until="2099-01-01"
        )
        assert [(each["id"], str(each["expires"])) for each in entries()] == [(new, "2099-01-01")]
        assert (await call("list_issues")).startswith("BAD")

        assert (await call("audit", path="web.py", only=["21"])).count(", id ") == 2
        await call("triage", ids=[new], decision="open")
        assert (await call("list_issues", severity="BLOCKER")).count(", id ") == 3


async def test_the_official_client_answers_the_tasks_of_a_review(project):
    write_files(project, {"web.py": "".join(f"def add_{n}(a, b):\n    return a - b - {n}\n" for n in range(700))})
    finding = {"title": "It subtracts", "severity": "BLOCKER", "file": "web.py", "line": 2, "quote": "return a - b - 0"}
    async with Client(StdioServerParameters(**SERVER, env=environment())) as client:
        call = caller(client)
        started = await call("audit", review=True, only=["find-bugs"])
        assert started.startswith("INCOMPLETE")
        assert "call next_task" in started
        run_id, prompts = re.search(r"run_id: (\w+)", started)[1], ""
        while task := re.match(r"Task (\w+)", text := await call("next_task", run_id=run_id)):
            prompts += text
            while more := re.search(r"read_task with page=(\d+)\.\]$", text):
                prompts += (text := await call("read_task", task_id=task[1], page=int(more[1])))
            assert "not taken" in await call("submit_task", task_id=task[1], reply="Looks fine.", fails=True)
            await call("submit_task", task_id=task[1], reply={"verdict": "NO", "findings": [finding]})
    assert "[Page 1 of" in prompts
    assert all(f"|def add_{n}(a, b):\n" in prompts for n in range(700))
    assert "BAD" in text
    assert "It subtracts" in text


def test_the_real_claude_audits_explains_and_triages(project):
    [ping] = ids_of(audit(), "CWE-78")
    calls = {
        "audit": {"path": "web.py", "only": ["21"]},
        "explain": {"name": ping[:6]},
        "triage": {"ids": [ping], "decision": "accepted", "reason": "Admins only."},
    }
    script = [*({"tool": f"mcp__orchestrate__{name}", "input": each} for name, each in calls.items()), {"text": "done"}]
    servers = json.dumps({"mcpServers": {"orchestrate": {"type": "stdio", **SERVER, "env": environment()}}})
    with mock_anthropic(script) as mock:
        options = ("--strict-mcp-config", "--allowedTools", "mcp__orchestrate", "--mcp-config", servers)
        done = run_claude(mock, *options, cwd=project)
    assert done.returncode == 0, done.stderr
    results = json.dumps(mock.tool_results())
    assert "BAD: 2 open issues" in results
    assert "comes from request.args (host)" in results
    assert [(each["id"], each["reason"]) for each in entries()] == [(ping, "Admins only.")]
