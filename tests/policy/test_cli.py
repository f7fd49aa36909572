import hashlib
import json
import subprocess

import pytest

from tests.support.programs import BIN, orchestrate
from tests.support.repos import git, make_repo


def call(command):
    return json.dumps({"tool": "Bash", "arguments": {"command": command}})


@pytest.mark.parametrize(
    ("payload", "options", "code", "disposition"),
    [
        (call("git status"), ["--posture", "locked"], 0, "allow"),
        (call("touch a"), ["--posture", "dry_run"], 1, "deny"),
        (call("git push --force"), [], 2, "escalate"),
        ("{", [], 64, "deny"),
        (call("ls"), ["--posture", "relaxed"], 64, "deny"),
        (call("ls"), ["--no-such-option"], 64, "deny"),
        (call("ls"), ["--manifest", "missing.json"], 65, "deny"),
        ('{"tool": "Teleport"}', [], 2, "escalate"),
    ],
)
def test_hook_answers_with_its_exit_code(tmp_path, payload, options, code, disposition):
    done = orchestrate("policy", "hook", *options, stdin=payload, cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["disposition"]) == (code, disposition)
    assert done.stderr.count("\n") == ("error" in json.loads(done.stdout))


def test_the_same_call_gives_the_same_bytes_and_one_receipt(tmp_path):
    arguments = ["policy", "hook", "--receipt-dir", tmp_path / "kept"]
    runs = [orchestrate(*arguments, stdin=call("rm é b c"), cwd=tmp_path, env={"PYTHONHASHSEED": n}) for n in "12"]
    [receipt] = (tmp_path / "kept").iterdir()
    assert runs[0].stdout == runs[1].stdout
    assert (
        receipt.stem == hashlib.sha256(receipt.read_bytes()).hexdigest() == json.loads(runs[0].stdout)["receipt_hash"]
    )
    assert receipt.stat().st_mode & 0o077 == 0


def test_the_default_manifest_is_valid_and_a_fault_in_it_is_named(tmp_path):
    path, text = tmp_path / "tools.json", orchestrate("policy", "default-manifest").stdout
    path.write_text(text)
    assert orchestrate("policy", "validate-manifest", path).returncode == 0
    path.write_text(text.replace('["read"]', '["look"]', 1))
    done = orchestrate("policy", "validate-manifest", path)
    assert done.returncode == 65
    assert "tools.Read.effects" in done.stderr


def test_classify_names_the_paths():
    assert json.loads(orchestrate("policy", "classify", "--command", "cd a; touch b").stdout)["writes"] == ["a/b"]


def test_classify_puts_a_command_where_the_manifest_says_that_the_tool_takes_it(tmp_path):
    manifest = tmp_path / "tools.toml"
    manifest.write_text('[tools.term]\neffects = ["execute"]\nmetadata = { shell = "line" }\n')
    done = orchestrate("policy", "classify", "term", "--manifest", manifest, "--command", "ls")
    assert json.loads(done.stdout)["effects"] == ["read"]
    refused = orchestrate("policy", "classify", "Read", "--command", "rm a")
    assert (refused.returncode, "not a shell tool" in refused.stderr) == (2, True)


def test_a_closed_standard_input_is_a_bad_payload():
    command = ["sh", "-c", '"$0" policy hook <&-', BIN / "orchestrate"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 64


def test_a_stored_posture_follows_the_table_and_governs_the_hook(tmp_path):
    root = make_repo(tmp_path, {"src/a": ""})
    assert orchestrate("policy", "posture", "locked", cwd=root / "src").stdout == "locked\n"
    refused = orchestrate("policy", "posture", "autonomous", cwd=root)
    assert (refused.returncode, "interactive first" in refused.stderr) == (2, True)
    assert orchestrate("policy", "hook", stdin=call("touch a"), cwd=root).returncode == 1
    assert git(root, "status", "--porcelain") == ""
