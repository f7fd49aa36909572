"""`pre-tool-use` with a manifest configured."""

import json

from orchestrator.hooks.policy_files import store_posture
from orchestrator.policy import Posture
from tests.hooks.project import decision, reply, run_installed, shell, write
from tests.support.repos import git, write_files


def test_a_policy_fails_closed(idle):
    assert decision(shell("ls", idle), manifest="default") is None
    assert decision(shell("ls", idle), manifest=idle / "missing.json") == "deny"
    assert decision(shell("ls", idle), manifest="default", posture="relaxed") == "deny"
    assert decision(shell("ls", idle), manifest="default", receipt_dir=idle / "data.txt") == "deny"
    assert decision({"tool_name": "Teleport"}, manifest="default") == "ask"
    own = write_files(idle, {"tools.toml": '[tools.Read]\neffects = ["read"]\n'}) / "tools.toml"
    assert decision({"tool_name": "Teleport"}, manifest=own) == "deny"
    assert '"deny"' in run_installed("pre-tool-use", stdin="{", env={"ORCHESTRATE_MANIFEST": "default"}).stdout


def test_the_stricter_of_phase_and_policy_wins(root):
    commands = ["touch src/a", "git push -f", "rm data.txt", "orchestrate policy posture autonomous"]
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


def test_only_what_git_or_a_build_cannot_bring_back_is_asked_about(idle):
    ignored = {"made/a.js": "", "state/app.db": "", ".env": "A=1", ".git/info/exclude": "made\nstate\n.env\n"}
    write_files(idle, {**ignored, "lib/util.py": "edited", "new.py": "", "dist/a.js": ""})
    (idle / "settings").symlink_to(".env")
    passed = ["rm README.md", "rm -r scripts made dist", "rm made/a.js", "rm -f absent.py", "git restore data.txt"]
    stopped = ["rm new.py", "rm -r lib", "rm -r state", "rm .env", "rm -rf .", "rm -r .git", "git restore lib/util.py"]
    stopped += ["mv new.py b; rm b", "mv new.py README.md; rm README.md", "cp data.txt .env", "cat settings", "rm *.py"]
    assert [command for command in passed + stopped if decision(shell(command, idle), manifest="default")] == stopped


def test_the_policy_lets_the_agent_remove_the_stray_that_it_was_told_to(root):
    write_files(root, {"stray.py": "", "lib/util.py": "edited"})
    assert "stray.py" in reply("post-tool-use", shell("make", root))["reason"]
    assert decision(shell("rm stray.py; git restore lib/util.py", root), manifest="default") is None


def test_a_pack_file_applies_is_protected_and_its_answer_is_logged(idle):
    pack = '[[rules]]\nprograms = "shopctl"\nwhen = ["clear"]\nloses = "orders"\nsafer = "export them"\n'
    write_files(idle, {"p/tools.toml": 'extends = "default"\npacks = ["shop.toml"]\n', "p/shop.toml": pack})
    calls = [shell("shopctl clear --token hunter2", idle), write("p/shop.toml", idle), shell("ls", idle)]
    answers = [decision(call, manifest=idle / "p/tools.toml", log=idle / "log") for call in calls]
    entries = [json.loads(line) for line in (idle / "log").read_text().splitlines()]
    assert (answers, [entry["disposition"] for entry in entries]) == (
        ["ask", "deny", None],
        ["escalate", "deny", "allow"],
    )
    assert entries[0]["time"].endswith("Z")
    assert "hunter2" not in str(entries)


def test_the_repository_says_whether_a_name_is_a_branch(idle, tmp_path_factory):
    git(idle, "branch", "packed.js")
    git(idle, "pack-refs", "--all")
    git(idle, "branch", "loose.js")
    git(idle, "worktree", "add", "--detach", str(linked := tmp_path_factory.mktemp("linked")))
    passed = ["git checkout packed.js", "git switch loose.js", "git checkout -B free HEAD", "git branch -M free"]
    asked = ["git checkout other.js", "git checkout -B packed.js", "git branch -f loose.js HEAD~"]
    for folder in (idle, linked):
        answers = {command: decision(shell(command, folder), manifest="default") for command in passed + asked}
        assert answers == dict.fromkeys(passed) | dict.fromkeys(asked, "ask")
