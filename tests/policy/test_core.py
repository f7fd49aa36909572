import hashlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.policy import (
    PRECEDENCE,
    ClassificationError,
    Disposition,
    Effect,
    HookError,
    Manifest,
    ManifestError,
    PolicyError,
    Posture,
    PostureError,
    Receipt,
    ToolCall,
    ToolDefinition,
    classify,
    evaluate,
    most_restrictive,
    parse_manifest,
    run_hook,
    transition,
)

STORED_RECEIPT = Path(__file__).parents[1] / "fixtures/v1/receipt.json"

effect_lists = st.lists(st.sampled_from(Effect), min_size=1)
postures = st.sampled_from(Posture)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
keys = st.sampled_from(["tools", "tool", "arguments", "name", "effects", "metadata", "permitted_postures"]) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


def manifest_of(**fields):
    return Manifest(tools={"t": ToolDefinition(name="t", **fields)})


def test_precedence_is_the_documented_one_and_the_enums_are_closed():
    assert list(PRECEDENCE) == ["destructive", "spawn", "execute", "network", "write", "read"]
    assert set(PRECEDENCE) == set(Effect)
    with pytest.raises(ValueError, match="delete"):
        Effect("delete")
    with pytest.raises(ValueError, match="at least one"):
        most_restrictive([])


@given(effect_lists, effect_lists)
def test_most_restrictive_is_a_maximum(first, second):
    winner = most_restrictive(first + second)
    assert winner == most_restrictive(reversed(first + second))
    assert winner == most_restrictive([most_restrictive(first), most_restrictive(second)])
    assert winner == next(effect for effect in PRECEDENCE if effect in first + second)


@given(st.lists(postures))
def test_a_posture_stays_or_passes_through_interactive_unless_it_locks(targets):
    current = Posture.INTERACTIVE
    for target in targets:
        if target in (current, Posture.INTERACTIVE, Posture.LOCKED) or current is Posture.INTERACTIVE:
            current = transition(current, target)
            assert current is target
        else:
            with pytest.raises(PostureError, match=f"{current} to {target}"):
                transition(current, target)


@given(effect_lists, postures, st.none() | st.lists(postures, min_size=1), st.booleans())
def test_evaluation_applies_its_rules_in_order(effects, posture, permitted, confirm):
    manifest = manifest_of(effects=effects, permitted_postures=permitted, require_confirmation=confirm)
    if permitted and posture not in permitted:
        expected = "deny"
    elif posture in ("locked", "dry_run"):
        expected = "allow" if set(effects) == {"read"} else "deny"
    else:
        expected = {"interactive": "escalate", "autonomous": "deny"}[posture] if confirm else "allow"
    assert evaluate(posture, manifest.get("t"), classify(ToolCall(tool="t"), manifest)) is Disposition(expected)
    assert run_hook(manifest, '{"tool": "t"}', posture=posture)[1] == ["allow", "deny", "escalate"].index(expected)


@given(st.dictionaries(keys, values), effect_lists, postures)
def test_a_receipt_depends_on_content_alone(arguments, effects, posture):
    def receipt(arguments, effects):
        return run_hook(
            manifest_of(effects=effects), json.dumps({"tool": "t", "arguments": arguments}), posture=posture
        )[0]

    first, reordered = receipt(arguments, effects), receipt(dict(reversed(arguments.items())), effects[::-1] * 2)
    text = first.to_canonical_json()
    assert text == reordered.to_canonical_json()
    assert text == json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False, separators=(",", ":"))
    assert first.content_hash() == hashlib.sha256(text.encode()).hexdigest()
    assert first.content_hash() != receipt({"other": arguments}, effects).content_hash()
    assert Receipt.from_json(text) == first
    assert len({first, reordered}) == 1


def test_a_receipt_from_the_first_version_still_reads_and_keeps_its_hash():
    stored = STORED_RECEIPT.read_bytes()
    receipt = Receipt.from_json(stored)
    assert (receipt.disposition, receipt.writes) == (Disposition.ESCALATE, ("café",))
    assert receipt.content_hash() == hashlib.sha256(stored).hexdigest()
    with pytest.raises(HookError, match="schema"):
        Receipt.from_json(stored.replace(b"receipt/1", b"receipt/9"))


def test_records_are_frozen():
    with pytest.raises(AttributeError, match="frozen"):
        ToolCall(tool="t").tool = "other"


def test_json_and_toml_give_the_same_canonical_manifest():
    entry = {"name": "t", "effects": ["read", "write", "read"], "permitted_postures": ["locked", "interactive"]}
    toml = '[tools.t]\neffects = ["write", "read"]\npermitted_postures = ["interactive", "locked"]\n'
    manifest = parse_manifest(json.dumps({"tools": {"t": entry}}).encode("utf-16"))
    assert manifest == parse_manifest(toml) == parse_manifest({"tools": {"t": entry}})
    assert manifest == parse_manifest(toml.replace("\n", "\r")) == parse_manifest(toml.replace("\n", "\r\n"))
    assert manifest.get("t").effects == (Effect.WRITE, Effect.READ)


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ({}, "tools.t.effects"),
        ({"effects": []}, "tools.t.effects"),
        ({"effects": "read"}, "tools.t.effects"),
        ({"effects": ["raed"]}, "tools.t.effects.*raed"),
        ({"effects": ["read"], "name": "u"}, "tools.t.name"),
        ({"effects": ["read"], "permitted_postures": []}, "tools.t.permitted_postures"),
        ({"effects": ["read"], "require_confirmation": "no"}, "tools.t.require_confirmation"),
        ({"effects": ["read"], "colour": 1}, "tools.t.colour"),
        ({"effects": ["read"], "metadata": {"confirm_effects": ["x"]}}, "tools.t.metadata.confirm_effects"),
    ],
)
def test_a_manifest_error_names_the_key(entry, key):
    with pytest.raises(ManifestError, match=key):
        parse_manifest({"tools": {"t": entry}})


def test_an_exact_name_beats_a_pattern_and_a_longer_pattern_a_shorter():
    effects = {"mcp__*": "execute", "mcp__github__*": "network", "mcp__github__drop": "destructive"}
    manifest = parse_manifest({"tools": {name: {"effects": [effect]} for name, effect in effects.items()}})
    names = ["mcp__x__y", "mcp__github__list", "mcp__github__drop"]
    assert [classify(ToolCall(name), manifest).most_restrictive for name in names] == list(effects.values())
    for error in (ManifestError, ClassificationError):
        with pytest.raises(error, match="'Read' is not declared"):
            classify(ToolCall("Read"), manifest)


def test_only_a_shell_tool_is_classified_by_its_command():
    tools = {"Bash": {}, "term": {"metadata": {"shell": "line"}}, "deploy": {}, "shell": {"metadata": {"shell": False}}}
    manifest = parse_manifest({"tools": {name: {"effects": ["execute"], **more} for name, more in tools.items()}})
    calls = [ToolCall(name, {"command": "ls", "line": "ls"}) for name in tools] + [ToolCall("Bash")]
    assert [classify(call, manifest).most_restrictive for call in calls] == ["read", "read", *["execute"] * 3]


@pytest.mark.parametrize(
    "payload",
    [
        "",
        "[]",
        '{"tool": ""}',
        '{"tool": "t", "arguments": []}',
        '{"tool": "t", "tool": "t"}',
        '{"tool": "t", "arguments": {"a": NaN}}',
        '{"tool": "t", "arguments": {"a": "\\ud800"}}',
        b"\xff\xfe\xfd",
        pytest.param("[" * 100_000, id="deep"),
        pytest.param('{"tool": "t", "x": ' + "[" * 200 + "]" * 200 + "}", id="nested"),
    ],
)
def test_a_bad_payload_is_a_hook_error(payload):
    with pytest.raises(HookError):
        run_hook(manifest_of(effects=["read"]), payload)


@given(st.binary() | st.text() | values.map(json.dumps) | values.map(lambda entry: {"tools": {"t": entry}}))
def test_the_parsers_raise_only_our_errors(source):
    for parse in (parse_manifest, lambda payload: run_hook(manifest_of(effects=["read"]), payload)):
        try:
            outcome = parse(source)
        except PolicyError as error:
            outcome = str(error)
        assert outcome
