"""Whatever a release let users name is still there, and takes what it took."""

import json
import sys
from functools import reduce
from operator import getitem

import pytest

from orchestrator.settings.layers import load_settings
from sandbox.base.errors import UsageError
from tests.compatibility import surface
from tests.compatibility.record import integrations
from tests.support.programs import ROOT

RELEASES = sorted((ROOT / "tests/fixtures/releases").iterdir())
VALUES = ("true", "7", "NOTE", "advisory", "html", sys.prefix)
"""Each setting takes one of these, and has another by default."""


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def released(release):
    return json.loads((release / "surface.json").read_text())


def breaks(old, new, compare):
    return [f"{name}: {why}" for name in old for why in (compare(old[name], new[name]) if name in new else ["is gone"])]


def test_names_members_and_signatures(released):
    assert breaks(released["names"], surface.names(), surface.breaks_in_name) == []


def test_commands_and_flags(released):
    assert breaks(released["commands"], surface.describe()["commands"], surface.breaks_in_command) == []


def test_programs_action_and_pre_commit_hooks(released):
    assert set(released["programs"]) <= set(surface.programs())
    assert set(released["integrations"]) <= set(integrations(ROOT))


def test_each_setting_is_still_read_as_a_keyword_a_variable_and_a_key(released, tmp_path, monkeypatch):
    def as_keyword(name, _, value):
        return load_settings({name: value})

    def as_variable(_, spelled, value):
        with monkeypatch.context() as patch:
            patch.setenv(spelled["variable"], value)
            return load_settings({})

    def as_key(_, spelled, value):
        (tmp_path / "given.toml").write_text(f'{spelled["key"]} = "{value}"')
        return load_settings({"config": tmp_path / "given.toml"})

    def has_effect(way, name, spelled, value):
        try:
            return way(name, spelled, value) != defaults
        except UsageError:
            return False

    defaults = load_settings({})
    assert [
        (name, way.__name__)
        for name, spelled in released["settings"].items()
        for way in (as_keyword, as_variable, as_key)
        if not any(has_effect(way, name, spelled, value) for value in VALUES)
    ] == []


def test_the_source_still_names_the_other_variables(released):
    source = "".join(file.read_text() for name in surface.OUR_PACKAGES for file in (ROOT / name).rglob("*.py"))
    assert [name for name in released["variables"] if f'"{name}"' not in source] == []


def promises(schema, node, path=""):
    """The keys that a schema gives, and the words that it lists for each."""
    if "$ref" in node:
        yield from promises(schema, reduce(getitem, node["$ref"].split("/")[1:], schema), path)
    yield from (f"{path} = {word}" for word in node.get("enum", [node["const"]] if "const" in node else []))
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from promises(schema, inner, f"{path}.{key}")
    for inner in [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ()), node.get("items", {})]:
        yield from promises(schema, inner, path) if inner else ()


def test_the_report_schema_keeps_its_keys_and_words(release):
    old, new = (
        json.loads((folder / "report.schema.json").read_text()) for folder in (release, ROOT / "orchestrator/reports")
    )
    assert ".issues.findings.severity = BLOCKER" in set(promises(old, old))
    assert set(promises(old, old)) - set(promises(new, new)) == set()


@pytest.mark.parametrize(
    ("later", "is_break"),
    [
        (lambda path, depth=1, *, strict=False, new=None: None, False),
        (lambda path, depth=1, strict=False: None, False),
        (lambda path, depth=1, **options: None, False),
        (lambda folder, depth=1, *, strict=False: None, True),
        (lambda path, new=None, depth=1, *, strict=False: None, True),
        (lambda path, *, depth=1, strict=False: None, True),
        (lambda path, depth, *, strict=False: None, True),
        (lambda path, depth=1: None, True),
        (lambda path, depth=1, *, strict=False, new: None, True),
        ("no longer a function", True),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(later, is_break):
    earlier = surface.described(lambda path, depth=1, *, strict=False: None)
    assert bool(list(surface.breaks_in_name(earlier, surface.described(later)))) is is_break
