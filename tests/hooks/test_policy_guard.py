"""`pre-tool-use` with a manifest configured."""

from orchestrator.hooks.policy_files import store_posture
from orchestrator.policy import Posture
from tests.hooks.project import decision, reply, run_installed, shell, write
from tests.support.repos import write_files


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
