"""`pre-tool-use` against the open phase."""

import json

import pytest

from orchestrator.workflow.paths import ESCAPE_HATCH, STATE_FILE, STATE_FILES
from tests.hooks.project import decision, open_phase, run_installed, shell, write
from tests.support.repos import write_files


def test_edits_are_held_to_the_scope_whatever_the_path_and_the_folder(root, tmp_path):
    (tmp_path / "door").symlink_to(root)
    expected = {
        "src/new.py": None,
        "to-src/app.py": None,
        ".claude/phase-reviews/r.md": None,
        "../elsewhere.txt": None,
        "README.md": "deny",
        "src.py": "deny",
        "src/../README.md": "deny",
        "src/to-readme": "deny",
        "../door/lib/util.py": "deny",
    }
    assert {path: decision(write(path, root)) for path in expected} == expected
    assert {path: decision(write(root / path, "/")) for path in expected} == expected
    assert decision({"tool_name": "NotebookEdit", "tool_input": {"notebook_path": str(root / "a.ipynb")}}) == "deny"


def test_a_denial_speaks_the_protocol_and_says_what_to_do(root):
    done = run_installed("pre-tool-use", stdin=write("README.md", root))
    answer = json.loads(done.stdout)["hookSpecificOutput"]
    assert (done.returncode, answer["hookEventName"], answer["permissionDecision"]) == (0, "PreToolUse", "deny")
    assert all(part in answer["permissionDecisionReason"] for part in ("README.md", "notes.md", "ask the user"))


def test_before_approval_only_reviews_and_the_outside_may_change(idle):
    open_phase(idle, approved=False, proof="touch out.log")
    calls = [write("src/app.py", idle), shell("touch src/a", idle), shell("touch out.log", idle)]
    assert [decision(call) for call in calls] == ["deny"] * 3
    assert decision(shell("ls > .claude/phase-reviews/a; touch ../b", idle)) is None


def test_the_proof_may_write_but_lends_that_to_no_other_command(idle):
    open_phase(idle, proof="make > out.log")
    commands = ["make > out.log", "make > out.log; rm data.txt", "rm out.log"]
    assert [decision(shell(command, idle)) for command in commands] == [None, "deny", "deny"]


def test_what_cannot_be_resolved_is_asked_about_unless_something_is_denied(root):
    asked = ["echo > $OUT", "cd $X && touch a", "node -e 1", 'eval "$X"', "cat | sh", "git stash", "echo 'open"]
    assert {command: decision(shell(command, root)) for command in asked} == dict.fromkeys(asked, "ask")
    assert decision(shell("node -e 1; rm data.txt", root)) == "deny"


def test_a_shell_outside_the_project_cannot_write_into_it(root, tmp_path, monkeypatch):
    assert decision(shell(f"cd {root.name} && rm data.txt", tmp_path)) == "deny"
    assert decision(shell("node -e 1", tmp_path)) is None
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(root))
    assert decision(shell("rm $CLAUDE_PROJECT_DIR/data.txt", tmp_path)) == "deny"


@pytest.mark.parametrize("files", [None, ["."]])
def test_the_state_and_the_persons_gates_are_always_denied(idle, files):
    commands = [
        "orchestrate phase approve",
        "uv run orchestrate phase --root . human-approve --validator me",
        "python -m orchestrator phase reset",
        "bash -c '.venv/bin/phases approve'",
        "echo '{}' | orchestrate-hook user-prompt-submit",
        "mkdir -p .claude; cd .claude; touch objective-lock.off",
        "python -c \"open('.claude/phase-state.json', 'w')\"",
    ]
    if files:
        open_phase(idle, files=files)
        commands += [
            "rm -r .claude",
            "rm .claude/phase-*",
            "git clean -fdx",
            "rm -rf ..",
            "orchestrate hooks uninstall",
        ]
    assert {command: decision(shell(command, idle)) for command in commands} == dict.fromkeys(commands, "deny")
    assert {decision(write(name, idle)) for name in STATE_FILES} == {"deny"}
    assert decision(shell("orchestrate phase prove; echo orchestrate phase reset", idle)) is None


def test_the_escape_hatch_and_a_state_in_the_home_folder_enforce_nothing(root, private_home):
    write_files(private_home, {STATE_FILE: (root / STATE_FILE).read_bytes()})
    (root / ESCAPE_HATCH).touch()
    for folder in (root, private_home):
        assert [decision(write("README.md", folder)), decision(shell(f"rm a {STATE_FILE}", folder))] == [None, None]


def test_the_phase_fails_open_and_says_so(root):
    (root / STATE_FILE).write_text("{")
    for payload in (write("README.md", root), "not json", "[" * 100_000, {"tool_name": "Bash", "tool_input": 3}):
        done = run_installed("pre-tool-use", stdin=payload)
        assert (done.returncode, done.stdout, done.stderr.count("failing open")) == (0, "", 1)


def test_a_tree_too_large_to_list_may_still_be_cleared_of_caches(root, monkeypatch):
    monkeypatch.setattr("orchestrator.hooks.disk.MAX_ENTRIES", 3)
    expected = {
        "find . -name '*.pyc' -delete": None,
        r"find . -type d \( -name __pycache__ -o -name .mypy_cache \) -exec rm -r {} +": None,
        "find . -name '*.py' -delete": "ask",
        "find . ! -name '*.pyc' -delete": "ask",
        "find . -name '*.pyc' -o -type f -delete": "ask",
    }
    assert {command: decision(shell(command, root)) for command in expected} == expected
