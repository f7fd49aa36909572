"""The variables of one function at one point in its code."""

import builtins
from collections.abc import Callable, Iterable

from workers.flow.summary import Origin
from workers.flow.values import Value, either

Variables = dict[str, Value]
"""Beside variables, it holds attributes that were assigned (`owner.name`) and entries that were checked."""

BUILTINS = frozenset(dir(builtins)) | {"execfile", "raw_input", "unicode", "file", "long"}

_CHECKED = "!"


def merged(branches: Iterable[Variables | None]) -> Variables | None:
    """The variables after branches meet. None is a branch that never gets there."""
    live = [branch for branch in branches if branch is not None]
    if not live:
        return None
    result = live[0]
    for other in live[1:]:
        result = {name: value for name, value in result.items() if name in other or not _needs_every_branch(name)}
        for name, value in other.items():
            known = result.get(name)
            if known is None:
                if not _needs_every_branch(name):
                    result[name] = value
            elif known is not value:
                result[name] = either(known, value)
    return result


def _needs_every_branch(name: str) -> bool:
    return name[0] == _CHECKED


def checked_key(origin: Origin) -> str:
    """The same for every reading of one entry, wherever it is."""
    return f"{_CHECKED}{origin.kind} {origin.subject} {origin.name} {origin.key}"


def vouch_for(variables: Variables, checked: Value, marks: int, *, and_siblings: bool = False) -> None:
    """Mark what was checked in every variable that holds it, or holds something made from it.

    `and_siblings` is for a test of one part that speaks for the whole, as a URL's host does.
    """
    if not (marks and checked.origins):
        return
    ways = {checked_key(origin): () if and_siblings else origin.via for origin in checked.origins}

    def is_covered(origin: Origin) -> bool:
        via = ways.get(checked_key(origin))
        return via is not None and origin.via[: len(via)] == via

    for name, value in variables.items():
        if any(map(is_covered, value.origins)):
            variables[name] = _vouched(value, is_covered, marks)
    for origin in checked.origins:
        if origin.key:
            variables[checked_key(origin)] = Value(origins=(origin.marked(marks),))


def _vouched(value: Value, is_covered: Callable[[Origin], bool], marks: int) -> Value:
    result = value.with_origins(tuple(o.marked(marks) if is_covered(o) else o for o in value.origins))
    if value.items:
        result.items = {key: _vouched(item, is_covered, marks) for key, item in value.items.items()}
    return result
