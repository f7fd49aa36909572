"""The syntax packs: one folder of YAML per language under `rules/syntax/`."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from attrs import field, frozen

from workers.contract.records import converter
from workers.contract.rule import RULES, Rule, read_rule_file

Matcher = Mapping[str, Any]
"""An ast-grep rule object, which may also use our `call` and `argument` shorthands."""

PACKS = RULES / "syntax"

GRAMMARS = {
    # The TSX grammar also reads plain JavaScript and JSX. Only `.ts` needs its own, for `<T>value` casts.
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".tsx"), "tsx"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    **dict.fromkeys((".yml", ".yaml"), "yaml"),
    ".py": "python",
}
_SHARED_PACKS = {"tsx": "javascript", "typescript": "javascript"}


@frozen(kw_only=True)
class SyntaxRule(Rule):
    rule: Matcher


@frozen(kw_only=True)
class Pack:
    root: str
    """The kind of the grammar's top node."""
    rules: tuple[SyntaxRule, ...]
    utils: Mapping[str, Matcher]
    calls: Mapping[str, str] = field(factory=dict)
    """Each kind of call node, with the field that holds what is called."""
    triggers: tuple[str, ...] = ()
    """If any are given, a file without one of these words cannot match, and is not parsed."""


def pack_for(grammar: str) -> Pack:
    return _load(_SHARED_PACKS.get(grammar, grammar))


@cache
def _load(name: str) -> Pack:
    parts = [read_rule_file(path) for path in sorted((PACKS / name).glob("*.yml"))]
    merged = {key: value for part in parts for key, value in part.items()}
    merged["rules"] = [rule for part in parts for rule in part.get("rules", ())]
    merged["utils"] = {key: util for part in parts for key, util in part.get("utils", {}).items()}
    return converter.structure(merged, Pack)
