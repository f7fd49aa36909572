"""Finds the entries whose pattern fits a dotted name, such as `sqlite3.connect().execute`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Generic, TypeVar

T = TypeVar("T")

_CHOICE = re.compile(r"\{([^{}]*)\}")


class NameTable(Generic[T]):
    """In a pattern, `*` is any text and `{a,b}` is a choice. A leading `*.` also fits a name with no dot."""

    def __init__(self, entries: Iterable[tuple[Iterable[str], T]]) -> None:
        # A pattern is filed under its last part if that is fixed, or else its first; `_open` has neither fixed.
        self._by_ending: dict[str, list[tuple[str, T]]] = {}
        self._by_beginning: dict[str, list[tuple[str, T]]] = {}
        self._open: list[tuple[str, T]] = []
        self._candidates: dict[str, list[tuple[str, T]]] = {}
        self._found: dict[str, Sequence[T]] = {}
        for patterns, entry in entries:
            for pattern in chain.from_iterable(map(_expand, patterns)):
                self._bucket(pattern).append((pattern, entry))
        endings = {re.escape(last_part(pattern)).replace(r"\*", ".*") for pattern, _ in self._open}
        self._open_ending = re.compile("|".join(endings))

    def _bucket(self, pattern: str) -> list[tuple[str, T]]:
        beginning, ending = pattern.partition(".")[0], last_part(pattern)
        if "*" not in ending:
            return self._by_ending.setdefault(ending, [])
        return self._open if "*" in beginning else self._by_beginning.setdefault(beginning, [])

    def find(self, name: str) -> Sequence[T]:
        found = self._found.get(name)
        if found is None:
            found = self._found[name] = self._search(name)
        return found

    def _search(self, name: str) -> Sequence[T]:
        ending = last_part(name)
        candidates = self._candidates.get(ending)
        if candidates is None:
            candidates = self._candidates[ending] = self._by_ending.get(ending, [])
            if self._open_ending.fullmatch(ending):
                candidates = self._candidates[ending] = candidates + self._open
        if others := self._by_beginning.get(name.partition(".")[0]):
            candidates = candidates + others
        if not candidates:
            return ()
        return list({id(entry): entry for pattern, entry in candidates if fits(pattern, name)}.values())


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def fits(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    if pattern.startswith("*."):
        name = "." + name
    first, *middle, last = _pieces(pattern)
    if not name.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name.endswith(last, position)


@cache
def _pieces(pattern: str) -> list[str]:
    return pattern.split("*")


def _expand(pattern: str) -> Iterator[str]:
    if choice := _CHOICE.search(pattern):
        for option in choice[1].split(","):
            yield from _expand(pattern[: choice.start()] + option.strip() + pattern[choice.end() :])
    else:
        yield pattern
