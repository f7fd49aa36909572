"""Tells whether a regular expression can take exponential time."""

import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from re import _parser  # type: ignore[attr-defined]  # nothing public gives the structure of a pattern
from typing import Any

_Item = tuple[Any, Any]
"""An opcode and its argument: `(least, most, body)` for a repeat, `(..., body)` for a group, `(_, choices)` for `|`."""
_ALPHABET = frozenset(range(128))
_MANY = 10
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


@cache
def backtracks(pattern: str) -> bool:
    """True if one text can be split between the rounds of some repetition in more than one way."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            parsed = _parser.parse(pattern)
    except (re.error, OverflowError, ValueError):
        return False
    return any(_is_ambiguous(body) for body in _repeated_bodies(parsed))


def _repeated_bodies(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    for item in items:
        if _repeats_often(item):
            yield from _parts(item)
        for part in _parts(item):
            yield from _repeated_bodies(part)


def _is_repeat(item: _Item) -> bool:
    return item[0].name in {"MAX_REPEAT", "MIN_REPEAT"}


def _repeats_often(item: _Item) -> bool:
    return _is_repeat(item) and item[1][1] >= _MANY


def _parts(item: _Item) -> list[Sequence[_Item]]:
    if item[0].name == "BRANCH":
        return list(item[1][1])
    return [item[1][-1]] if _is_repeat(item) or item[0].name == "SUBPATTERN" else []


def _ungrouped(items: Sequence[_Item]) -> list[_Item]:
    return [inner for item in items for inner in (_ungrouped(item[1][-1]) if item[0].name == "SUBPATTERN" else [item])]


def _is_ambiguous(body: Sequence[_Item]) -> bool:
    items = _ungrouped(body)
    required = [item for item in items if not _is_optional(item)]
    for item in items:
        others = [other for other in required if other is not item]
        # (a+)+
        if _repeats_often(item) and _absorbs(item, others):
            return True
        # (aa?)+
        if len(others) == 1 and _is_optional(item) and _characters(item) & _characters(others[0]):
            return True
        # (a|a)+, from whose choices the parser has lifted the common start.
        if item[0].name == "BRANCH" and sum(not choice for choice in _parts(item)) > 1:
            return True
        # (\d|\w\w|\w)+
        if not others and _has_overlapping_choices(item):
            return True
        # (x|a+)+
        if not others and not _repeats_often(item) and any(map(_is_ambiguous, _parts(item))):
            return True
    return False


def _absorbs(repeat: _Item, others: list[_Item]) -> bool:
    """Whether the inner repetition could also match all that separates one outer round from the next."""
    inner = _ungrouped(_parts(repeat)[0])
    characters = _characters(inner[0]) if len(inner) == 1 else frozenset()
    return all(characters & _characters(other) for other in others)


def _has_overlapping_choices(item: _Item) -> bool:
    if item[0].name != "BRANCH":
        return False
    choices = [_ungrouped(choice) for choice in _parts(item)]
    singles = [_characters(choice[0]) for choice in choices if len(choice) == 1]
    return sum(map(len, singles)) > len(frozenset().union(*singles))


def _is_optional(item: _Item) -> bool:
    if _is_repeat(item) and item[1][0] == 0:
        return True
    return any(all(map(_is_optional, part)) for part in _parts(item))


def _characters(item: _Item) -> frozenset[int]:
    """The ASCII characters that it matches on their own."""
    kind, argument = item[0].name, item[1]
    match kind:
        case "LITERAL":
            return frozenset({argument})
        case "NOT_LITERAL":
            return _ALPHABET - {argument}
        case "ANY":
            return _ALPHABET - {ord("\n")}
        case "RANGE":
            return _ALPHABET.intersection(range(argument[0], min(argument[1], 127) + 1))
        case "CATEGORY":
            shorthand = _CATEGORIES[argument.name.rpartition("_")[2]]
            members = frozenset(code for code in _ALPHABET if re.match(shorthand, chr(code)))
            return _ALPHABET - members if "_NOT_" in argument.name else members
        case "IN":
            members = frozenset().union(*map(_characters, argument))
            return _ALPHABET - members if argument[0][0].name == "NEGATE" else members
    return frozenset().union(*(_characters(part[0]) for part in _parts(item) if len(part) == 1))
