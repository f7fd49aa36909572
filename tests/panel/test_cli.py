"""`orchestrate panel` as a command."""

import json
import os
import re
import subprocess

from tests.agents.bench import keep_on_loopback
from tests.panel.samples import BLOCKER, PANEL, objection, ruling
from tests.support.mock_anthropic import mock_anthropic
from tests.support.processes import wait_until
from tests.support.programs import BIN, orchestrate, require_agent
from tests.support.repos import git
from tests.support.scripted_agent import CLEAN


def test_after_a_kill_resume_pays_only_for_the_unfinished(repo, agent):
    agent.script = lambda role, worker, prompt: (worker == "survivability" and agent.closing.wait()) or CLEAN
    argv = [BIN / "orchestrate", *PANEL, "--no-parallel", *agent.flags]
    with subprocess.Popen(argv, cwd=repo, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(agent.calls) == 3)
        process.kill()
    agent.script = lambda *_: CLEAN
    done = orchestrate("resume")
    assert (done.returncode, [call.worker for call in agent.calls[3:]]) == (0, ["survivability"])
    assert "CONVERGED" in done.stdout


def test_a_dry_run_takes_lists_as_kuang_does_and_needs_no_agent(repo):
    (repo / "b.py").write_text("x\n")
    tools = ("--allow-tools", "Read", "Bash(pytest:*)", "--disallow-tools", "Edit", "Write")
    mode = ("--permission-mode", "acceptEdits")
    arguments = ("--paths", "app.py", "b.py", "--why", "--paths", *tools, *mode, "--dry-run", "--format", "json")
    done = orchestrate("panel", "--repo", repo, *arguments, env={"PATH": os.defpath, "CLAUDE_BIN": "/nowhere"})
    forecast = json.loads(done.stdout)
    assert [row["file"] for row in forecast["surface"]] == ["app.py", "b.py"]
    assert ({row["source"] for row in forecast["personas"]}, forecast["calls"]) == ({"default"}, 7)
    assert {"--allowedTools=Bash(pytest:*)", "--disallowedTools=Write", "acceptEdits"} <= set(forecast["argv"])
    assert '"findings"' in forecast["argv"][forecast["argv"].index("--json-schema") + 1]
    shown = orchestrate("panel", "--repo", repo, *arguments[:-2], env={"PATH": os.defpath, "CLAUDE_BIN": "/nowhere"})
    assert "--json-schema ..." in shown.stdout


def test_the_skill_names_only_real_flags():
    skill, usage = orchestrate("panel", "--print-skill").stdout, orchestrate("panel", "--help").stdout
    assert skill.startswith("---\nname: review-panel\ndescription: ")
    flags = set(re.findall(r"--[a-z][a-z-]+", skill)) - {"--acknowledge"}
    assert [flag for flag in flags if flag not in usage] == []


def test_the_real_claude_reviews_the_head_and_adjudicates(repo, monkeypatch):
    def model(body):
        content = body["messages"][0]["content"]
        prompt = content if isinstance(content, str) else "".join(block.get("text", "") for block in content)
        if "You are the adjudicator" in prompt:
            return {"tool": "StructuredOutput", "input": ruling("confirmed", prompt)}
        if "as correctness" in prompt and "tool_result" not in json.dumps(body["messages"]):
            return {"tool": "Read", "input": {"file_path": "app.py"}}
        found = "eval(text)" in json.dumps(body["messages"][1:])
        return {"tool": "StructuredOutput", "input": objection(BLOCKER) if found else CLEAN}

    git(repo, "checkout", "-q", "main")
    with mock_anthropic(model) as mock:
        keep_on_loopback(monkeypatch, mock)
        env = {"CLAUDE_BIN": str(require_agent("claude")), "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": mock.url}
        done = orchestrate(*PANEL, "--head", "topic", "--max-epochs", "1", cwd=repo, env=env)
    assert done.returncode == 1, done.stderr
    review = (
        "EPOCH",
        BLOCKER["title"],
        BLOCKER["evidence"],
        "confirmed by adjudicator",
        "correctness",
        "500 tokens in",
    )
    assert re.search("(?s)" + ".*".join(review), done.stdout), done.stdout
