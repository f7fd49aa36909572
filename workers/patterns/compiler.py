"""Turns our packs into a rule file for ast-grep."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from workers.patterns.packs import Matcher, Pack, pack_for

BROKEN = "broken-syntax"


def rule_file(grammars: Iterable[str]) -> str:
    """The rules for `grammars`, each with the id `<grammar>.<rule id>`."""
    return "".join(map(_rules_as_text, sorted(set(grammars))))


@cache
def _rules_as_text(grammar: str) -> str:
    return "".join(f"---\n{json.dumps(document)}\n" for document in documents(grammar, pack_for(grammar)))


def documents(grammar: str, pack: Pack) -> Iterator[Matcher]:
    rules = _expanded({rule.id: rule.rule for rule in pack.rules} | {BROKEN: _broken(pack)}, pack)
    utils = _expanded(dict(pack.utils), pack)
    uses = {name: _references(util) for name, util in utils.items()}
    for name, rule in rules.items():
        # Global utilities would be compiled only once, but they do not share metavariables.
        needed = {util: utils[util] for util in sorted(_reachable(_references(rule), uses))}
        yield {"id": f"{grammar}.{name}", "language": grammar, "rule": rule, "utils": needed}


def _references(matcher: Matcher) -> set[str]:
    return set(re.findall(r'"matches": "([^"]+)"', json.dumps(matcher)))


def _reachable(names: set[str], uses: Mapping[str, set[str]]) -> set[str]:
    further = names.union(*(uses[name] for name in names))
    return names if further == names else _reachable(further, uses)


def _broken(pack: Pack) -> Matcher:
    """A file in which the parser skipped text, or made up a token that is not there."""
    invented = {"regex": "^$", "not": {"pattern": "$_"}}
    damaged = {"kind": pack.root, "has": {"stopBy": "end", "any": [{"kind": "ERROR"}, invented]}}
    return {"any": [damaged, {"kind": "ERROR", "not": {"inside": {"regex": ""}}}]}


def _expanded(node: Any, pack: Pack) -> Any:
    """Plain ast-grep, with our shorthands written out."""
    if isinstance(node, list):
        return [_expanded(item, pack) for item in node]
    if not isinstance(node, dict):
        return node
    rule = dict(node)
    first = list(_take_shorthands(rule, pack))
    if first:
        rule["all"] = first + rule.get("all", [])
    return {key: _expanded(value, pack) for key, value in rule.items()}


def _take_shorthands(rule: dict[str, Any], pack: Pack) -> Iterator[Matcher]:
    if name := rule.pop("call", None):
        yield {"any": [{"kind": kind, "has": {"field": field, "regex": name}} for kind, field in pack.calls.items()]}
    if argument := rule.pop("argument", None):
        place = [{"nthChild": rule.pop("position")}] if "position" in rule else []
        yield {"has": {"field": "arguments", "has": {"all": [*place, argument]}}}
