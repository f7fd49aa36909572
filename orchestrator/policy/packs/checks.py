"""Checks a project's own pack, so that a slip in it is an error and not a rule that never fires."""

from __future__ import annotations

import re

from orchestrator.policy.effects import Effect
from orchestrator.policy.errors import ManifestError
from orchestrator.policy.packs import SCHEMA

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_PACK = {"schema": (SCHEMA,), "description": str, "programs": dict, "rules": list, "paths": dict, "examples": dict}
_RULE = {
    **dict.fromkeys(["programs", "text", "ignoring", "files", "values", "loses", "reveals", "safer", "runs"], str),
    "when": list,
    "unless": list,
    "inline": bool,
    "elsewhere": bool,
    "paths": ("files", "trees", "overwritten", "outside"),
    "reads": ("all", "after_first", "but_last", "uploads"),
}
_ROW = {
    **dict.fromkeys(["effects", "values", "outputs", "folders", "chdir", "default", "creates", "edits"], str),
    **dict.fromkeys(["when", "unless", "script", "inert", "inline", "module", "command"], str),
    "kind": ("wrapper", "interpreter", "alias"),
    "operands": ("all", "first", "second", "last", "after_first", "after_second"),
    "change": ("write", "replace", "make_folder", "some"),
    "clusters": bool,
    "forwards": bool,
    "skip": int,
    "also": dict,
    "commands": dict,
}


def check_pack(pack: Any, key: str, *, is_shipped: bool = False) -> None:
    """Only a shipped pack may name Python `code`, or the classes of `paths`."""
    _check_table(pack, {name: kind for name, kind in _PACK.items() if is_shipped or name != "paths"}, key)
    for names, row in pack.get("programs", {}).items():
        _check_row(row, {**_ROW, "code": str} if is_shipped else _ROW, f"{key}: programs.{names}")
    for index, rule in enumerate(pack.get("rules", ())):
        _check_rule(rule, f"{key}: rules[{index}]")


def _check_rule(rule: Any, key: str) -> None:
    _check_table(rule, _RULE, key)
    if "programs" not in rule:
        raise ManifestError(f"{key}: name the rule's `programs`")
    if not rule.keys() & {"runs", "reads"} and not ("safer" in rule and rule.keys() & {"loses", "reveals", "paths"}):
        raise ManifestError(f"{key}: say what the command `loses` or `reveals`, and what is `safer`")
    if empty := [name for name in ("programs", "loses", "reveals") if rule.get(name) == ""]:
        raise ManifestError(f"{key}: `{empty[0]}` is empty, so the rule would never apply; fill it in")
    if not all(isinstance(pattern, str) for pattern in (*rule.get("when", ()), *rule.get("unless", ()))):
        raise ManifestError(f"{key}: expected only strings under `when` and `unless`")
    for name in rule.keys() & {"text", "ignoring"}:
        try:
            re.compile(rule[name])
        except re.error as error:
            raise ManifestError(f"{key}.{name}: not a regular expression: {error}") from None


def _check_row(row: Any, columns: Mapping[str, Any], key: str) -> None:
    _check_table(row, columns, key)
    for effect in (*row.get("effects", "").split(), *row.get("also", {}).values()):
        if effect not in tuple(Effect):
            raise ManifestError(f"{key}: expected effects among {', '.join(Effect)}, not {effect!r}")
    if row.get("kind") == "alias" and "command" not in row:
        raise ManifestError(f"{key}: an alias needs the `command` that it stands for")
    for names, inner in row.get("commands", {}).items():
        _check_row(inner, columns, f"{key}.commands.{names}")


def _check_table(table: Any, kinds: Mapping[str, Any], key: str) -> None:
    if not isinstance(table, dict):
        raise ManifestError(f"{key}: expected an object (in TOML, a table)")
    for name, value in table.items():
        if (kind := kinds.get(name)) is None:
            raise ManifestError(f"{key}.{name}: unknown key; use {', '.join(kinds)}")
        if isinstance(kind, tuple) and value not in kind:
            raise ManifestError(f"{key}.{name}: expected one of {', '.join(kind)}")
        if isinstance(kind, type) and not isinstance(value, kind):
            wanted = {str: "a string", list: "a list", dict: "a table", bool: "true or false", int: "a number"}[kind]
            raise ManifestError(f"{key}.{name}: expected {wanted}")
