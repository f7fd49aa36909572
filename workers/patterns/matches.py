"""Turns ast-grep's matches into findings."""

from collections.abc import Iterable, Mapping
from typing import Any

from workers.contract.finding import Finding
from workers.patterns.packs import Pack

Match = Mapping[str, Any]


def rule_id(match: Match) -> str:
    return str(match["ruleId"]).partition(".")[2]


def findings_in(path: str, pack: Pack, matches: Iterable[Match]) -> list[Finding]:
    """One finding for each line and weakness: that of the gravest rule."""
    rules = {rule.id: rule for rule in pack.rules}
    strongest: dict[tuple[int, str], Finding] = {}
    for match in sorted(matches, key=lambda match: (rules[rule_id(match)].severity, rule_id(match), _offset(match))):
        rule, line = rules[rule_id(match)], _line(match)
        strongest[line, rule.cwe] = rule.finding(path, line, end_line=_last_line(match))
    return list(strongest.values())


def _line(node: Match) -> int:
    return int(node["range"]["start"]["line"]) + 1


def _last_line(node: Match) -> int:
    return _line(node) + str(node["text"]).rstrip().count("\n")


def _offset(node: Match) -> int:
    return int(node["range"]["byteOffset"]["start"])
