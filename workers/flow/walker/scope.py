"""The variables of one function at one point in its code, and what the tests on the way there have proved.

A branch is walked in place and then undone, so that it costs what it changes and not what the function holds.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain, islice
from typing import Any

from workers.flow.summary import Case, Origin
from workers.flow.walker.values import MOST_ITEMS, OTHERS, Constants, Facts, Value, any_of, remembered, united

Changes = dict[Any, Any]
"""What one branch did: a variable's name gives its value, and any other key is one of `Facts`."""

_MOST_PATHS = 12
_MOST_CHECKS = 6
_NOTHING: tuple[Case, ...] = ((0, ()),)


class Scope:
    def __init__(self) -> None:
        self.current: Changes = {}
        self.latest: dict[str, Value] = {}
        """The last value of each variable on any branch, for the functions that were defined on one that left."""
        self.checked: dict[tuple[int, Any, str], dict[str, None]] = {}
        """The keys of each origin about which something has been proved, on any branch."""
        self._trail: list[tuple[Any, Any]] = []

    def set(self, name: str, value: Value) -> None:
        self._trail.append((name, self.current.get(name)))
        self.current[name] = self.latest[name] = value

    def assume(self, facts: Facts) -> None:
        for key, paths in facts.items():
            known = self.current.get(key)
            self._trail.append((key, known))
            self.current[key] = _both(known, paths) if known else paths
            self.checked.setdefault(key[:3], {})[key[3]] = None

    def checked_keys(self, whole: tuple[int, Any, str]) -> Iterable[str]:
        """The latest, or each use of a mapping would cost as much as all its tests. The rest count as unchecked."""
        keys = self.checked.get(whole, {})
        return keys if len(keys) <= MOST_ITEMS else {"", *islice(reversed(keys), MOST_ITEMS)}

    def mark(self) -> int:
        return len(self._trail)

    def since(self, mark: int) -> Changes:
        return {key: self.current[key] for key, _ in self._trail[mark:]} if len(self._trail) > mark else {}

    def replaced(self, mark: int) -> dict[str, Value]:
        """What the variables that have changed since the mark held at it."""
        earliest = dict(reversed(self._trail[mark:]))
        return {key: value for key, value in earliest.items() if type(key) is str and value}

    def undo(self, mark: int) -> None:
        current, trail = self.current, self._trail
        while len(trail) > mark:
            key, previous = trail.pop()
            if previous is None:
                del current[key]
            else:
                current[key] = previous

    def meet(self, branches: Sequence[Changes]) -> None:
        """Go on from where these branches join. Each began at the current state."""
        current = self.current
        joined: Changes = branches[0]
        if len(branches) > 1:
            joined = {
                key: self._variable(key, branches) if type(key) is str else self._fact(key, branches)
                for key in dict.fromkeys(chain.from_iterable(branches))
            }
        for key, value in joined.items():
            if value:
                self._trail.append((key, current.get(key)))
                current[key] = value

    def _variable(self, name: str, branches: Sequence[Changes]) -> Value:
        before = self.current.get(name)
        kept: list[tuple[Value, Changes]] = []
        changed: list[tuple[Value, Changes]] = []
        for branch in branches:
            if name in branch:
                changed.append((self.proven(branch[name], branch), branch))
            elif before and len(kept) < _MOST_PATHS:
                # What was proved on the only branch that kept the old value still holds for it.
                kept.append((self.proven(before, branch), branch))
        sides = kept + changed
        if len(sides) == 1:
            return sides[0][0]
        joined = any_of(_aligned([value for value, _ in sides]))
        return _as_flag(joined, sides) if len(sides) == len(branches) else joined

    def _fact(self, place: Any, branches: Sequence[Changes]) -> Any:
        for branch in branches:
            if place not in branch:
                return self.current.get(place)
        return reduce(_one_of, [branch[place] for branch in branches])

    def proven(self, value: Value, branch: Changes | None = None) -> Value:
        """The value with what has been proved of it, here or at the end of a branch."""
        if not (self.checked and value.origins):
            return value
        origins = self.vouched(value.origins, branch)
        items = None if type(value.items) is Constants else value.items
        if origins is value.origins and not (items and any(one[:3] in self.checked for one in origins)):
            return value
        result = value.with_origins(origins)
        if items:
            result.items = {key: self.proven(item, branch) for key, item in items.items()}
        return result

    def vouched(self, origins: tuple[Origin, ...], branch: Changes | None = None) -> tuple[Origin, ...]:
        """The very same tuple if nothing has been proved of any."""
        if not (checked := self.checked):
            return origins
        found: list[Origin] = []
        is_changed = False
        for origin in origins:
            cases = _NOTHING
            if keys := checked.get(whole := origin[:3]):
                for key in ("", origin.key) if origin.key else ("",):
                    if key in keys:
                        place = (*whole, key)
                        if paths := (branch and branch.get(place)) or self.current.get(place):
                            cases = _together(cases, _covering(paths, origin.path))
            if cases is _NOTHING:
                found.append(origin)
            else:
                is_changed = True
                for marks, checks in cases:
                    found.append(origin.marked(marks, checks))
        if not is_changed:
            return origins
        return tuple(found) if len(found) == len(origins) else united(found)


def before_writes(value: Value) -> Value | None:
    """Of a mapping that was not written out but has had entries put into it, the mapping as it was before."""
    if not (value.items and value.name and (rest := value.items.get(OTHERS))):
        return None
    return rest if rest.name == value.name and rest.items is None else None


def as_written_to(value: Value) -> Value:
    """The same mapping, in the form that keeps what is put under one key apart from the others."""
    return Value(value.name, value.reference, value.origins, items={OTHERS: value}, is_mapping=True)


def _aligned(values: list[Value]) -> list[Value]:
    """A write on only one branch still concerns only its own key."""
    if not any(before_writes(value) for value in values if value.items):
        return values
    return [as_written_to(value) if value.items is None and not value.literal else value for value in values]


def _truth(value: Value) -> bool | None:
    if value.literal and not value.literal.startswith("either "):
        return value.literal not in {"''", "None", "False", "0", "'0'"}
    if value.items is not None and OTHERS not in value.items and not value.name:
        return bool(value.items)
    return None


def _as_flag(joined: Value, sides: Sequence[tuple[Value, Changes]]) -> Value:
    """A flag tells which of the branches that set it was taken, and so what was proved on that one."""
    if not all(value.proof or _truth(value) is not None for value, _ in sides):
        return joined

    def proof(outcome: bool) -> Facts:
        possible = [
            both(
                {key: paths for key, paths in branch.items() if type(key) is not str},
                value.proof(outcome) if value.proof else {},
            )
            for value, branch in sides
            if value.proof or _truth(value) == outcome
        ]
        return reduce(one_of, possible) if possible else {}

    flag = joined.with_origins(joined.origins)
    flag.proof = remembered(proof)
    return flag


def facts_about(origins: Iterable[Origin], case: Case, *, whole: bool = False) -> Facts:
    """`whole` is for the test of a part that speaks for all of what it was computed from, as a URL's host does."""
    facts: Facts = {}
    for kind, subject, name, _, key, _, _, _, path in origins:
        place = (kind, subject, name, "" if whole and key == "*" else key)
        facts.setdefault(place, {})["" if whole else path] = (case,)
    return facts


def both(first: Facts, second: Facts) -> Facts:
    if not (first and second):
        return first or second
    return first | {key: _both(first[key], paths) if key in first else paths for key, paths in second.items()}


def one_of(first: Facts, second: Facts) -> Facts:
    """What holds if either does. A fact about a whole origin also holds for each of its entries."""
    joined = {}
    for key in first.keys() | second.keys():
        sides = [facts.get(key) or facts.get((*key[:3], "")) for facts in (first, second)]
        if sides[0] and sides[1] and (paths := _one_of(sides[0], sides[1])):
            joined[key] = paths
    return joined


def _both(first: dict[str, tuple[Case, ...]], second: dict[str, tuple[Case, ...]]) -> dict[str, tuple[Case, ...]]:
    paths = first | {path: _together(first.get(path, _NOTHING), cases) for path, cases in second.items()}
    return paths if len(paths) <= _MOST_PATHS else dict(sorted(paths.items(), key=lambda p: len(p[0]))[:_MOST_PATHS])


def _one_of(first: dict[str, tuple[Case, ...]], second: dict[str, tuple[Case, ...]]) -> dict[str, tuple[Case, ...]]:
    if first is second:
        return first
    joined = {path: _weakest(_covering(first, path) + _covering(second, path)) for path in first | second}
    return {path: cases for path, cases in joined.items() if cases != _NOTHING}


def _covering(paths: dict[str, tuple[Case, ...]], path: str) -> tuple[Case, ...]:
    """What is proved of a value also holds for what is computed from it."""
    cases = _NOTHING
    for proved, more in paths.items():
        if path.startswith(proved):
            cases = more if cases is _NOTHING else _together(cases, more)
    return cases


def _together(first: tuple[Case, ...], second: tuple[Case, ...]) -> tuple[Case, ...]:
    if first is _NOTHING or second is _NOTHING:
        return second if first is _NOTHING else first
    pairs = [(a | b, tuple(dict.fromkeys(some + more))[-_MOST_CHECKS:]) for a, some in first for b, more in second]
    return _weakest(pairs)


def _weakest(cases: Sequence[Case]) -> tuple[Case, ...]:
    """At most two: what all the cases with checks have in common, and what all the others have."""
    if len(cases) == 1:
        return tuple(cases)
    plain = checked = -1
    common = None
    for marks, checks in cases:
        if checks:
            checked &= marks
            common = checks if common is None else tuple([check for check in common if check in checks])
        else:
            plain &= marks
    if not common or not plain & ~checked:
        return ((plain & checked, ()),)
    return ((checked, common),) if plain == -1 else ((plain, ()), (checked, common))
