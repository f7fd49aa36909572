"""Every command here is only text for the policy to judge."""

import json
from pathlib import Path

import pytest

from orchestrator.policy import ManifestError, Posture, packs, parse_manifest, run_hook
from orchestrator.policy.packs import shipped
from orchestrator.policy.packs.checks import check_pack

NAMES = sorted({path.stem for path in Path(packs.__file__).parent.glob("*.json")} - {"index"})
DEFAULT = parse_manifest({"extends": "default"})


def receipt(command, manifest=DEFAULT, **options):
    return run_hook(manifest, {"tool": "Bash", "arguments": {"command": command}}, **options)[0]


@pytest.mark.parametrize("name", NAMES)
def test_a_pack_is_well_formed_indexed_and_true_to_its_examples(name):
    pack = shipped(name)
    check_pack(pack, name, is_shipped=True)
    programs = " ".join([*pack.get("programs", ()), *(rule["programs"] for rule in pack.get("rules", ()))])
    assert shipped("index")[name] == " ".join(sorted(set(programs.split())))
    assert [command for command in pack["examples"]["stop"] if "(safer: " not in receipt(command).rationale] == []
    assert [command for command in pack["examples"]["pass"] if receipt(command).disposition != "allow"] == []


def test_a_command_loads_only_the_packs_that_it_names():
    shipped.cache_clear()
    receipt("helm list")
    assert shipped.cache_info().currsize == len(["index", "clusters"])


def test_a_question_names_the_part_the_loss_and_a_safer_way():
    rationale = receipt("make && git push -f origin main; ls").rationale
    assert rationale.startswith("`git push -f origin main` would lose commits on the remote (safer: push with --force-")


def test_a_project_adds_packs_and_rules_on_single_commands():
    rule = {"programs": "shopctl", "when": ["orders clear"], "loses": "the orders", "safer": "export them"}
    commands = {"allow": ["rm -r old", "ssh staging ..."], "ask": ["make deploy"], "deny": ["git push --no-verify"]}
    manifest = parse_manifest({"extends": "default", "packs": [{"rules": [rule]}], "commands": commands})
    expected = {
        "shopctl --env a orders clear": "escalate",
        "shopctl orders list": "allow",
        "sudo rm -r old": "allow",
        "rm -r old src": "escalate",
        "rm -r old; rm -r src": "escalate",
        "ssh staging 'rm -r /srv'": "allow",
        "ssh staging git push --no-verify": "deny",
        "env make -j 2 deploy": "escalate",
        "git -C a push origin --no-ver": "deny",
    }
    assert {command: receipt(command, manifest).disposition for command in expected} == expected


@pytest.mark.parametrize(
    ("extra", "key"),
    [
        ({"commands": {"deny": "rm"}}, "commands.deny"),
        ({"commands": {"block": []}}, "commands.block"),
        ({"packs": [{"rules": [{"programs": "a"}]}]}, r"rules\[0\]"),
        ({"packs": [{"rules": [{"programs": "a", "loses": "b", "safer": "c", "text": "("}]}]}, "text"),
        ({"packs": [{"programs": {"a": {"code": "os.system"}}}]}, "programs.a.code"),
        ({"packs": [{"rules": [{"programs": "a", "loses": "", "safer": "c"}]}]}, "`loses` is empty"),
        ({"extends": "other"}, "extends"),
    ],
)
def test_a_slip_in_a_pack_or_a_command_list_is_named(extra, key):
    with pytest.raises(ManifestError, match=key):
        parse_manifest({"tools": {}, **extra})


def test_reading_a_credential_is_asked_about_only_where_the_manifest_says_so():
    call = {"tool": "Read", "arguments": {"file_path": "/home/a/.aws/credentials"}}
    answers = [run_hook(DEFAULT, call, posture=posture)[0].disposition for posture in Posture]
    assert answers == ["escalate", "deny", "escalate", "escalate"]
    assert run_hook(parse_manifest({"tools": {"Read": {"effects": ["read"]}}}), call)[1] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "curl -X DELETE -H 'Authorization: Bearer hunter2' https://example.invalid"},
        {"command": "curl -H 'X-Api-Key: hunter2' -u me:hunter2 'https://example.invalid?token=hunter2'"},
        {"command": "PGPASSWORD=hunter2 psql postgres://me:hunter2@db/a -c 'DROP TABLE a'"},
        {"command": "mysql -u me -phunter2; tool --password hunter2; redis-cli -a hunter2 ping"},
        {"command": """curl -d '{"client_secret": "hunter2"}' a; echo ghp_hunter2hunter2hunter2"""},
        {"headers": [{"Authorization": "hunter2"}], "api_key": "hunter2"},
        {"file_path": "a/.env", "content": "A=hunter2"},
    ],
)
def test_a_receipt_holds_no_secret(arguments):
    stored = run_hook(DEFAULT, {"tool": "Bash", "arguments": arguments})[0].to_canonical_json()
    assert "hunter2" not in stored
    assert json.loads(stored)["arguments"].keys() == arguments.keys()
