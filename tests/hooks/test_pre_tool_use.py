import json

import pytest

from orchestrator.hooks.policy_files import store_posture
from orchestrator.policy import Posture
from orchestrator.workflow.glance import ESCAPE_HATCH, STATE_FILE, STATE_FILES
from tests.hooks.project import decision, open_phase, reply, run_installed, shell, write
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


def test_a_policy_fails_closed(idle):
    assert decision(shell("ls", idle), manifest="default") is None
    assert decision(shell("ls", idle), manifest=idle / "missing.json") == "deny"
    assert decision(shell("ls", idle), manifest="default", posture="relaxed") == "deny"
    assert decision(shell("ls", idle), manifest="default", receipt_dir=idle / "data.txt") == "deny"
    assert decision({"tool_name": "Teleport"}, manifest="default") == "deny"
    assert '"deny"' in run_installed("pre-tool-use", stdin="{", env={"ORCHESTRATE_MANIFEST": "default"}).stdout


def test_the_stricter_of_phase_and_policy_wins(root):
    commands = ["touch src/a", "rm src/app.py", "rm data.txt", "orchestrate policy posture autonomous"]
    assert [decision(shell(command, root), manifest="default") for command in commands] == [None, "ask", "deny", "deny"]
    store_posture(root, Posture.DRY_RUN)
    answer = reply("pre-tool-use", shell("node -e 1", root), manifest="default")["hookSpecificOutput"]
    assert (answer["permissionDecision"], "dry_run" in answer["permissionDecisionReason"]) == ("deny", True)


def test_receipts_kept_in_the_project_are_no_change_to_it(root):
    decision(shell("ls", root), manifest="default", receipt_dir=root / "receipts")
    assert len(list(root.glob("receipts/*.json"))) == 1
    assert reply("post-tool-use", shell("ls", root)) is None


def test_the_agent_cannot_edit_the_manifest(idle):
    manifest = write_files(idle, {"tools.toml": '[tools."*"]\neffects = ["write"]\n'}) / "tools.toml"
    assert [decision(write(name, idle), manifest=manifest) for name in ("tools.toml", "other")] == ["deny", None]


def test_slow_modules_stay_off_the_import_path(root, tmp_path):
    def imported(payload, *options):
        done = run_installed("pre-tool-use", *options, stdin=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})
        return {line.rpartition("|")[2].strip() for line in done.stderr.partition("| site\n")[2].splitlines()}

    slow = {"trio", "anyio", "structlog", "attr", "cattrs", "click", "dataclasses", "typing", "pathlib", "subprocess"}
    parser = "orchestrator.policy.shell"
    assert imported(shell("rm *.md", root), "--manifest", "default") & {*slow, parser} == {parser}
    assert not (imported(write("README.md", root)) | imported(shell("ls", tmp_path))) & {*slow, parser}


def test_toolchains_are_stopped_in_their_writing_forms_only(root):
    writing = (
        "pip-compile a.in; pip install -t vendor a; pytest --cov-report=xml:c.xml; npm version patch; npm audit fix; "
        "npm pkg set a=b; bun add a; yarn prettier --write README.md; npm run lint -- --fix; npx tsc --init; "
        "gcc -c a.c; cc a.c; docker cp web:/a.txt .; docker save a -o a.tar; protoc --go_out=lib a.proto; "
        "jupyter nbconvert --inplace a.ipynb; gh pr checkout 1; gh repo clone a/b; alembic init db; "
        "python manage.py startapp blog; ast-grep -p a -r b -U; poetry lock; pyenv local 3.12"
    )
    harmless = (
        'cargo fmt -- --check; eval "$(pyenv init -)"; npm version; npm audit; npm run lint; bun test; gh pr view 1; '
        "gcc -fsyntax-only a.c; docker cp data.txt web:/a; docker cp web:/a.txt src; yarn prettier --write src/a.js; "
        "pytest --cov-report=term-missing:skip-covered; protoc --go_out=/tmp a.proto; pip install -r a.txt"
    )
    assert [command for command in writing.split("; ") if not decision(shell(command, root))] == []
    assert [command for command in harmless.split("; ") if decision(shell(command, root))] == []
