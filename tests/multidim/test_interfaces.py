"""The MCP server and the subcommands, as real processes."""

import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters

from tests.multidim.filled import SUBJECT, filled
from tests.support.claude import run_claude
from tests.support.mock_anthropic import mock_anthropic
from tests.support.programs import BIN, orchestrate

SERVER = {"command": str(BIN / "orchestrate"), "args": ["multidim", "serve"]}


async def test_the_sdk_client_drives_all_four_tools():
    async with Client(StdioServerParameters(**SERVER, env={"HOME": os.environ["HOME"]})) as client:

        async def call(name, **arguments):
            result = await client.call_tool(f"multidim_{name}", arguments)
            return result.is_error, result.content[0].text

        tools = (await client.list_tools()).tools
        assert len(tools) == 4
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["multidim_learn"]
        frame = json.loads((await call("analyze", subject=SUBJECT, format="v2"))[1])
        assert "created" in (await call("learn", context="billing", keywords=["invoice"]))[1]
        assert "invoice" in (await call("contexts"))[1]
        assert json.loads((await call("validate", frame=frame, analysis=filled()))[1])["verdict"] == "ACCEPT"
        assert (await call("validate", frame=frame | {"depth": "core"}, analysis={}))[0]
        assert await call("analyze") == (True, "the subject is missing; multidim_analyze needs it")


def test_the_real_claude_calls_the_server(tmp_path):
    tool = "mcp__multidim__multidim_analyze"
    script = [{"tool": tool, "input": {"subject": "SQL injection in the login handler"}}, {"text": "done"}]
    servers = json.dumps({"mcpServers": {"multidim": {"type": "stdio", **SERVER}}})
    with mock_anthropic(script) as mock:
        done = run_claude(mock, "--strict-mcp-config", "--allowedTools", tool, "--mcp-config", servers, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Context: security" in json.dumps(mock.tool_results())


def test_the_subcommands_work_end_to_end(tmp_path):
    trap = ["--trap", "Rows were lost", "How is it undone?", "order,basket"]
    assert "updated" in orchestrate("multidim", "learn", "data_migration", "--axis", "Cost: Who pays?", *trap).stdout
    frame = orchestrate("multidim", "analyze", SUBJECT, "--format", "v2").stdout
    assert json.loads(frame)["mandatory_questions"][-2:] == ["Who pays?", "How is it undone?"]
    (tmp_path / "frame.json").write_text(frame, encoding="utf-16")
    rejected = orchestrate("multidim", "validate", tmp_path / "frame.json", "-", stdin=json.dumps(filled()))
    assert (rejected.returncode, json.loads(rejected.stdout)["verdict"]) == (1, "REJECT")
    refused = orchestrate("multidim", "analyze", "x", "--context", "nope")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)


def test_a_subject_is_shown_in_any_locale():
    shown = orchestrate("multidim", "analyze", "日付を読む", env={"PYTHONIOENCODING": "latin-1"})
    assert "Subject: 日付を読む" in shown.stdout, shown.stderr


def test_only_the_server_needs_the_extra():
    def without_sdk(subcommand):
        script = "import sys; sys.modules['mcp'] = None; from orchestrator.cli.main import main; main()"
        argv = [sys.executable, "-c", script, "multidim", subcommand]
        return subprocess.run(argv, capture_output=True, text=True, check=False)

    assert "concurrency" in without_sdk("contexts").stdout
    assert "orchestrate-audit[mcp]" in without_sdk("serve").stderr
