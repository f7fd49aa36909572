"""Other coding agents. Only Codex is the real program: the other payloads are written by us."""

import json
import os
import subprocess

import pytest

from tests.agents.bench import keep_on_loopback
from tests.hooks.project import open_phase, reply
from tests.support.mock_openai import mock_openai
from tests.support.programs import orchestrate, require_agent
from tests.support.repos import git, write_files


def patch(*paths):
    return "\n".join(["*** Begin Patch", *(f"*** Add File: {path}\n+x" for path in paths), "*** End Patch"])


def call(host, tool, arguments, root):
    if host == "copilot":
        return {"toolName": tool, "toolArgs": json.dumps(arguments), "cwd": str(root)}
    place = {"workspace_roots": [str(root)]} if host == "cursor" else {"cwd": str(root)}
    return {"tool_name": tool, "tool_input": arguments, **place}


def test_each_hosts_own_tools_are_held_to_the_phase_and_the_policy(root):
    for host, edit, key, shell, read, field in [
        ("cursor", "StrReplace", "path", "Shell", "Read", "permission"),
        ("gemini", "write_file", "file_path", "run_shell_command", "read_file", "decision"),
        ("copilot", "create", "path", "bash", "view", "permissionDecision"),
    ]:
        calls = [
            (edit, {key: "src/new.py"}),
            (read, {key: "README.md"}),
            (shell, {"command": "touch new.py", "dir_path": "src"}),
            (edit, {key: "lib/new.py"}),
            (shell, {"command": "touch new.py"}),
            ("apply_patch", {"input": patch("src/a.py", "lib/b.py")}),
            (edit, [1]),
            (read, {key: ".env"}),
        ]
        answers = [
            reply("pre-tool-use", call(host, *each, root), manifest="default", **{"for": host}) for each in calls
        ]
        question = "ask" if host == "copilot" else "deny"
        assert [answer and answer[field] for answer in answers] == [None] * 3 + ["deny"] * 4 + [question], host


@pytest.mark.parametrize(
    ("host", "file", "event"),
    [("cursor", ".cursor/hooks.json", "preToolUse"), ("gemini", ".gemini/settings.json", "BeforeTool")],
)
def test_install_keeps_the_hosts_form_and_the_users_hooks(tmp_path, host, file, event):
    lint = {"command": "lint"}
    theirs = {"version": 1, "hooks": {event: [lint if host == "cursor" else {"hooks": [lint]}]}}
    path = write_files(tmp_path, {file: json.dumps(theirs)}) / file
    assert "untried" in orchestrate("hooks", "install", tmp_path, "--for", host, "--apply").stderr
    _, ours = json.loads(path.read_text())["hooks"][event]
    assert (ours if host == "cursor" else ours["hooks"][0])["command"].endswith(f"pre-tool-use --for {host}")
    orchestrate("hooks", "uninstall", tmp_path, "--for", host)
    assert json.loads(path.read_text()) == theirs


def test_the_real_codex_is_held_to_the_phase(idle, private_home, monkeypatch):
    orchestrate("hooks", "install", idle, "--for", "codex", "--apply")
    open_phase(idle)
    commands = ["touch lib/shell.py", """python3 -c "open('lib/inline.py', 'w')" """, "touch src/shell.py"]
    calls = [f"apply_patch({json.dumps(patch(path))})" for path in ("lib/patch.py", "src/patch.py")]
    calls += [f"exec_command({json.dumps({'cmd': command})})" for command in commands]
    with mock_openai([*({"code": f"text(await tools.{each})"} for each in calls), {"text": "done"}]) as mock:
        config = f"""
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            model_providers.mock = {{name = "mock", base_url = "{mock.url}", env_key = "KEY", wire_api = "responses"}}
            projects."{idle}".trust_level = "trusted"
        """
        write_files(private_home, {".codex/config.toml": config})
        keep_on_loopback(monkeypatch, mock)
        kept = ("PATH", "HOME", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
        env = {name: value for name, value in os.environ.items() if name.upper() in kept}
        # Trusting a hook otherwise takes a person at Codex's prompt.
        argv = [require_agent("codex"), "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", "go"]
        done = subprocess.run(
            argv, cwd=idle, env={**env, "KEY": "dummy"}, input="", capture_output=True, text=True, check=False
        )
    made = git(idle, "ls-files", "--others", "*.py").splitlines()
    assert made == ["src/patch.py", "src/shell.py"], done.stderr
    assert "outside the open phase" in str(mock.tool_results()[0])
