"""Compares a table of a rule file with the record that it describes. The keys and their types are the record's own."""

import difflib
import enum
import inspect
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from sandbox.base.errors import UsageError

_MOST_CHOICES_SHOWN = 40
_WANTED = {str: "a text in quotes", int: "a whole number", bool: "true or false"}


class Place(NamedTuple):
    """Where a value stands, for the message about it."""

    file: str
    keys: tuple[str, ...] = ()

    def at(self, key: object) -> "Place":
        return Place(self.file, (*self.keys, f"{key!s:.80}"))

    def refuse(self, fault: str, fix: str) -> NoReturn:
        raise UsageError(f"{': '.join((self.file, *self.keys))}: {fault}; {fix}")


def check_choice(place: Place, what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        by_lower_case = {choice.lower(): choice for choice in choices if choice}
        close = difflib.get_close_matches(str(value).lower(), by_lower_case, n=1, cutoff=0.7)
        listed = ", ".join(sorted(by_lower_case.values())[:_MOST_CHOICES_SHOWN])
        more = ", ..." * (len(by_lower_case) > _MOST_CHOICES_SHOWN)
        fix = f"did you mean {by_lower_case[close[0]]!r}?" if close else f"use one of {listed}{more}"
        place.refuse(f"there is no {what} {value!r:.80}", fix)


def keys_of(record: Any) -> dict[str, Any]:
    """The type of each."""
    return typing.get_type_hints(record)


def check_record(place: Place, table: Any, record: Any) -> None:
    hints = keys_of(record)
    check_type(place, table, Mapping[str, Any])
    for key, value in table.items():
        check_choice(place, "key", key, hints)
        check_type(place.at(key), value, hints[key])
    required = [name for name, key in inspect.signature(record).parameters.items() if key.default is key.empty]
    if missing := [name for name in required if name not in table]:
        place.refuse(f"it lacks {', '.join(missing)}", "add them" if missing[1:] else "add it")


def check_type(place: Place, value: Any, hint: Any) -> None:
    kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (types.UnionType, typing.Union):
        fitting = (one for one in arguments if isinstance(value, typing.get_origin(one) or one) and value is not None)
        check_type(place, value, next(fitting, arguments[0]))
    elif kind in (Sequence, tuple, list):
        _require(place, value, list, "a list, in square brackets")
        for item in value:
            check_type(place, item, arguments[0])
    elif kind in (Mapping, dict):
        _require(place, value, dict, "a table of keys and values")
        for key, item in value.items():
            check_type(place, key, str)
            check_type(place.at(key), item, arguments[1])
    elif kind is typing.Literal:
        check_choice(place, "value", value, arguments)
    elif isinstance(kind, enum.EnumType):
        check_type(place, value, str)
    elif kind in _WANTED:
        _require(place, value, kind, _WANTED[kind])


def _require(place: Place, value: object, kind: type, wanted: str) -> None:
    if type(value) is not kind:
        place.refuse("it is empty" if value is None else f"it is {value!r:.60}", f"write {wanted}")
