"""The installed hooks under the real `claude` binary. Only the model is scripted."""

import json

from orchestrator.workflow.paths import read_open_phase
from tests.hooks.project import FILES, open_phase
from tests.support.claude import run_claude
from tests.support.mock_anthropic import mock_anthropic
from tests.support.programs import orchestrate


def run(root, calls, *, prompt="go"):
    steps = [{"tool": tool, "input": given} for tool, given in calls]
    with mock_anthropic([*steps, {"text": "done"}]) as mock:
        done = run_claude(mock, "--allowedTools", "Bash,Write", cwd=root, prompt=prompt, env={"PATH": "/usr/bin:/bin"})
    assert done.returncode == 0, done.stdout + done.stderr
    return [bool(result.get("is_error")) for result in mock.tool_results()], json.dumps(mock.messages[-1]["messages"])


def test_forbidden_writes_are_blocked_and_allowed_ones_go_through(idle):
    orchestrate("hooks", "install", idle, "--apply")
    open_phase(idle, approved=False)
    calls = [
        ("Write", {"file_path": str(idle / "lib/new.py"), "content": "x"}),
        ("Bash", {"command": "cd lib && echo x > util.py"}),
        ("Write", {"file_path": str(idle / "src/new.py"), "content": "written"}),
        ("Bash", {"command": "echo shell > notes.md"}),
        ("Bash", {"command": "sh scripts/build.sh"}),
    ]
    errors, shown = run(idle, calls, prompt="go phase")
    assert read_open_phase(str(idle))["status"] == "active"
    assert errors == [True, True, False, False, False]
    assert not (idle / "lib/new.py").exists()
    assert (idle / "lib/util.py").read_text() == FILES["lib/util.py"]
    assert ((idle / "src/new.py").read_text(), (idle / "notes.md").read_text()) == ("written", "shell\n")
    assert all(text in shown for text in ("untrusted-phase", "since it began: built.txt", "gates unmet"))


def test_what_a_failing_script_changed_is_reported_and_can_be_undone(idle):
    orchestrate("hooks", "install", idle, "--apply")
    open_phase(idle)
    errors, shown = run(
        idle, [("Bash", {"command": "sh scripts/build.sh; exit 3"}), ("Bash", {"command": "rm built.txt"})]
    )
    assert (errors, (idle / "built.txt").exists()) == ([True, False], False)
    assert "`rm` for built.txt" in shown


def test_a_policy_blocks_too(idle):
    orchestrate("hooks", "install", idle, "--apply", "--manifest", "default", "--posture", "locked")
    errors, _ = run(idle, [("Bash", {"command": "git status"}), ("Bash", {"command": "touch made.txt"})])
    assert (errors, (idle / "made.txt").exists()) == ([False, True], False)
