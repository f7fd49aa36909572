"""Ways to spoil a file: by its bytes, by its words and lines, or by the shapes and types of its data."""

import copy
import json
import random
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml

_ODD_BYTES = (
    *(bytes([one]) for one in b"(){}[]<>.,:;\"'=\n\\$#@%&*|`/-\t\r\0\xff"),
    *("é\N{LINE SEPARATOR}\N{SUPERSCRIPT TWO}\N{ZERO WIDTH NO-BREAK SPACE}".encode(), b"<<<<<<< HEAD\n", b"\\ud800"),
)
_ODD_VALUES: Sequence[Any] = (
    *(None, True, False, 0, -1, 10**30, 1.5, "", " ", "*", ".", "0", "(", "{", "a b", "\n", "\N{SUPERSCRIPT TWO}"),
    *("\ud800", "x" * 300, [], [""], [[]], [1], [None], [{}], {}, {"": ""}, {"a": 1}, {"a": {}}, {"a": [1]}),
)
_PIECES = [
    re.compile(pattern)
    for pattern in (rb"\w+", rb"[^\n]*\n", rb'"[^"\n]*"|\'[^\'\n]*\'', rb"\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|<[^<>]*>")
]
_GROWN_BYTES = 30_000


def spoiled(name: str, data: bytes, chance: random.Random, donor: bytes = b"") -> bytes:
    """`donor` is another file, whose pieces may be put in."""
    if chance.random() < 0.6 and (parsed := _parsed(name, data)):
        document, write = parsed
        return write(reshaped(document, chance)).encode(errors="backslashreplace")
    mutate = _grown if chance.random() < 0.02 else chance.choice((_damaged, _recombined))
    return mutate(data, chance, donor or data)


def _damaged(data: bytes, chance: random.Random, donor: bytes) -> bytes:
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randint(0, len(data)), chance.randint(0, len(donor))
        inserted = chance.choice((b"", donor[other : other + chance.choice((1, 8, 40))], chance.choice(_ODD_BYTES)))
        data = data[:start] + inserted + data[start + chance.choice((0, 0, 1, 1, 3, 12, len(data))) :]
    return data


def _recombined(data: bytes, chance: random.Random, donor: bytes) -> bytes:
    """A word, a line, a string or a bracket for another of its kind, which mostly keeps the syntax valid."""
    for _ in range(chance.randint(1, 4)):
        kind = chance.choice(_PIECES)
        if places := list(kind.finditer(data)):
            old = chance.choice(places)
            new = chance.choice((*chance.choices(kind.findall(data + b"\n" + donor), k=3), old[0][:1] + old[0][-1:]))
            data = data[: old.start()] + new + data[old.end() :]
    return data


def _grown(data: bytes, chance: random.Random, donor: bytes) -> bytes:
    """One piece many times over, which shows what takes more than linear time."""
    start = chance.randint(0, len(data))
    piece = data[start : start + chance.choice((1, 2, 5, 30))] or b" "
    return data[:start] + piece * (_GROWN_BYTES // len(piece)) + data[start:]


def reshaped(document: Any, chance: random.Random, values: Sequence[Any] = _ODD_VALUES) -> Any:
    """A copy in which some values are gone, have another key, or are of another type."""
    root = [copy.deepcopy(document)]
    for _ in range(chance.randint(1, 3)):
        places = list(_places(root))
        (holder, key), (other, other_key) = chance.choices(places, k=2)
        old, action = holder[key], chance.randrange(6)
        if action == 0 and holder is not root:
            del holder[key]
        elif action == 1 and isinstance(holder, dict):
            holder[str(other_key)] = holder.pop(key)
        else:
            new = chance.choice((other[other_key], [old], {"a": old}, *chance.choices(values, k=3)))
            holder[key] = copy.deepcopy(new)
    return root[0]


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _parsed(name: str, data: bytes) -> tuple[Any, Callable[[Any], str]] | None:
    with suppress(ValueError, yaml.YAMLError):
        if name.endswith((".yml", ".yaml")):
            return yaml.load(data, yaml.CSafeLoader), yaml.safe_dump
        if data.lstrip().startswith(b"{"):
            return json.loads(data), lambda document: json.dumps(document, indent=1)
        if name.endswith((".toml", ".lock", "Pipfile")):
            return tomllib.loads(data.decode()), as_toml
    return None


def as_toml(document: Any) -> str:
    entries = document.items() if isinstance(document, dict) else ()
    return "".join(f"{json.dumps(key)} = {_inline(value)}\n" for key, value in entries)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return "1979-05-27" if value is None else json.dumps(value, ensure_ascii=False, default=str)
