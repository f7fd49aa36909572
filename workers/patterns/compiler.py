"""Turns our packs into a rule file for ast-grep.

ast-grep has no data flow, and a metavariable cannot be rebound. So following a value is unrolled: each hop through a
variable is a utility rule with metavariables of its own, which the match then reports as the path.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from workers.patterns.packs import Flow, Matcher, Pack, pack_for

HOPS = 4
BROKEN = "broken-syntax"
STEP = "STEP"
ORIGIN = "ORIGIN"


def rule_file(grammars: Iterable[str]) -> str:
    """The rules for `grammars`, each with the id `<grammar>.<rule id>`."""
    return "".join(map(_rules_as_text, sorted(set(grammars))))


@cache
def _rules_as_text(grammar: str) -> str:
    return "".join(f"---\n{json.dumps(document)}\n" for document in documents(grammar, pack_for(grammar)))


def documents(grammar: str, pack: Pack) -> Iterator[Matcher]:
    regexes: dict[str, str] = {}
    rules = _expanded({rule.id: rule.rule for rule in pack.rules} | {BROKEN: _broken(pack)}, pack, regexes)
    utils = _expanded({**pack.utils, **dict(_unrolled(pack.flow) if pack.flow else ())}, pack, regexes)
    utils |= {name: {"regex": regex} for regex, name in regexes.items()}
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


def _unrolled(flow: Flow) -> Iterator[tuple[str, Matcher]]:
    for origin, matcher in flow.origins.items():
        yield f"{origin}-origin", matcher
        for hop in range(HOPS + 1):
            yield _hop_name(origin, hop), _hop(flow, origin, hop)


def _hop_name(origin: str, hop: int) -> str:
    return f"{origin}-{hop}" if hop else origin


def _hop(flow: Flow, origin: str, hop: int) -> Any:
    """An expression that holds a value from `origin`, `hop` variables before the sink."""
    bindings = [flow.assigned] if hop < HOPS else []
    bindings += [flow.declared[origin]] if origin in flow.declared else []
    ways = [{"all": [{"matches": f"{origin}-origin"}, {"pattern": f"${ORIGIN}"}]}, flow.carrier]
    if bindings:
        # A variable that is already on the path leads nowhere new, and following it takes very long.
        fresh = [{"not": {"pattern": f"$NAME{later}"}} for later in range(hop)]
        variable = [{"kind": "identifier", "pattern": "$NAME"}, *fresh, {"any": bindings}, {"not": flow.checked}]
        ways.append({"all": variable})
    text = json.dumps({"any": ways})
    for placeholder, value in (
        ("CARRIED", _hop_name(origin, hop)),
        ("EARLIER", _hop_name(origin, hop + 1)),
        ("$NAME", f"$NAME{hop}"),
        (f"${STEP}", f"${STEP}{hop}"),
    ):
        text = text.replace(f'"{placeholder}"', f'"{value}"')
    return json.loads(text)


def _expanded(node: Any, pack: Pack, regexes: dict[str, str]) -> Any:
    """Plain ast-grep, with our shorthands written out and each regular expression named in `regexes`."""
    if isinstance(node, list):
        return [_expanded(item, pack, regexes) for item in node]
    if not isinstance(node, dict):
        return node
    rule = dict(node)
    first = list(_take_shorthands(rule, pack))
    if "regex" in rule:
        # Compiling every copy that unrolling makes would take four times as long as everything else.
        first.insert(0, {"matches": regexes.setdefault(rule.pop("regex"), f"regex-{len(regexes)}")})
    if first:
        rule["all"] = first + rule.get("all", [])
    return {key: _expanded(value, pack, regexes) for key, value in rule.items()}


def _take_shorthands(rule: dict[str, Any], pack: Pack) -> Iterator[Matcher]:
    if name := rule.pop("call", None):
        yield {"any": [{"kind": kind, "has": {"field": field, "regex": name}} for kind, field in pack.calls.items()]}
    if receiver := rule.pop("receiver", None):
        yield {"has": {"field": "object", "regex": receiver}}
    if argument := rule.pop("argument", None):
        place = [{"nthChild": rule.pop("position")}] if "position" in rule else []
        yield {"has": {"field": "arguments", "has": {"all": [*place, argument]}}}
