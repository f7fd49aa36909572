"""Parsers for the value of one setting, however it was given. Each raises ValueError saying what it expects."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from sandbox.base.files import exists, user_path

_Value = TypeVar("_Value")
Parser = Callable[[Any], object]

_TRUTH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
_NO_LIMIT = ("none", "unlimited", "inf", "off")
# Commas may only separate thousands, so that a decimal comma, as in 2,50, is refused instead of misread.
_QUANTITY = re.compile(r"\$?(?P<number>(?:\d{1,3}(?:,\d{3})+|[\d_]*)(?:\.\d*)?(?:e[+-]?\d+)?) ?(?P<unit>[a-z]*)")

UNLIMITED = 1e18
"""Stands for no limit, since JSON has no infinity."""


def switch(value: object) -> bool:
    if (truth := _TRUTH.get(str(value).strip().lower())) is None:
        raise ValueError("true or false")
    return truth


def text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not (string := os.fsdecode(value)).strip() or "\0" in string:
        raise ValueError("some text")
    return string


def path(value: object) -> str:
    return os.fspath(user_path(text(value)).absolute())


def command(value: object) -> str:
    """A command line, with its relative paths made absolute."""
    from workers.contract.command_line import CommandLine

    return CommandLine.parse(text(value)).from_anywhere()


def existing_path(value: object) -> str:
    if not exists(found := path(value)):
        raise ValueError("a file or folder on this machine")
    return found


def python_environment(value: object) -> str:
    """The environment's folder. It may be given as that, or as the interpreter in it."""
    named = Path(path(value))
    folder = named.parent.parent if named.parent.name == "bin" else named
    if not any(os.access(folder / "bin" / name, os.X_OK) for name in ("python", "python3")):
        raise ValueError("a Python environment, with a bin/python in it")
    return os.fspath(folder)


def count(value: object) -> int:
    if not re.fullmatch(r"0*[1-9]\d{0,11}", str(value).strip()):
        raise ValueError("a whole number above 0")
    return int(str(value))


def seconds(value: object) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    number = _quantity(value, {"s": 1, "m": 60, "min": 60, "h": 3600}, "seconds above 0, such as 90 or 10m, or none")
    if not number:
        raise ValueError("seconds above 0, or none")
    return number


def tokens(value: object) -> float:
    return _quantity(value, {"k": 1e3, "m": 1e6}, "a number of tokens, such as 500000 or 2M, or none")


def dollars(value: object) -> float:
    return _quantity(value, {"usd": 1}, "US dollars, such as 2.50, or none")


def _quantity(value: object, units: dict[str, float], expected: str) -> float:
    spelled = str(value).strip().lower()
    if spelled in _NO_LIMIT:
        return UNLIMITED
    match = _QUANTITY.fullmatch(spelled)
    if match is None or (match["unit"] and match["unit"] not in units):
        raise ValueError(expected)
    try:
        number = float(match["number"].replace(",", "")) * units.get(match["unit"], 1)
    except ValueError:
        raise ValueError(expected) from None
    return min(number, UNLIMITED)


def one_of(choices: Iterable[_Value]) -> Callable[[object], _Value]:
    by_name = {str(choice).lower(): choice for choice in choices}

    def parse(value: object) -> _Value:
        if (name := str(value).strip().lower().replace("-", "_")) not in by_name:
            raise ValueError(f"one of {', '.join(map(str, by_name.values()))}")
        return by_name[name]

    return parse


def several(parse: Callable[[Any], _Value], *, separator: str | None = None) -> Callable[[Any], tuple[_Value, ...]]:
    """One value or a list of them; with a `separator`, each may hold several."""

    def parse_all(value: Any) -> tuple[_Value, ...]:
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
        items = list(value) if is_list else [value]
        if separator:
            items = [part.strip() for item in items for part in str(item).split(separator) if part.strip()]
        return tuple(map(parse, items))

    return parse_all


def variable_name(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name := text(value)):
        raise ValueError("the name of an environment variable, without its value")
    return name
