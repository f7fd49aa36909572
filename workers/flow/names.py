"""Finds the entries whose pattern fits a dotted name, such as `sqlite3.connect().execute`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Generic, TypeVar

T = TypeVar("T")

_CHOICE = re.compile(r"\{([^{}]*)\}")
_TEMPLATE_AFFIXES = re.compile(r"^(?:@\w+/|[\w-]+::?|/)|\.blade\.php$")
_END_OF_PART = re.compile(r"[.(!]|$")


class NameTable(Generic[T]):
    """In a pattern, `*` is any text and `{a,b}` is a choice. A leading `*.` also fits a name with no dot."""

    def __init__(self, entries: Iterable[tuple[Iterable[str], T]]) -> None:
        # A pattern is filed under its last part if that is fixed, or else its first; `_open` has neither fixed.
        self._by_ending: dict[str, list[tuple[str, T]]] = {}
        self._by_beginning: dict[str, list[tuple[str, T]]] = {}
        self._open: list[tuple[str, T]] = []
        self._candidates: dict[str, list[tuple[str, T]]] = {}
        self._found: dict[str, Sequence[T]] = {}
        self._patterns: list[str] = []
        self._places: dict[int, int] = {}
        for place, (patterns, entry) in enumerate(entries):
            self._places[id(entry)] = place
            for pattern in chain.from_iterable(map(_expand, patterns)):
                self._bucket(pattern).append((pattern, entry))
                self._patterns.append(pattern)
        endings = {re.escape(last_part(pattern)).replace(r"\*", ".*") for pattern, _ in self._open}
        self._open_ending = re.compile("|".join(endings))

    def _bucket(self, pattern: str) -> list[tuple[str, T]]:
        beginning, ending = pattern.partition(".")[0], last_part(pattern)
        if "*" not in ending:
            return self._by_ending.setdefault(ending, [])
        return self._open if "*" in beginning else self._by_beginning.setdefault(beginning, [])

    def knows(self, name: str) -> bool:
        """Whether a pattern is about this name or its members, and not about every name with that last part."""
        return name in self._prefixes or len(self.find(name)) > len(self.find("?." + last_part(name)))

    @cached_property
    def _prefixes(self) -> set[str]:
        return {pattern[: end.start()] for pattern in self._patterns for end in _END_OF_PART.finditer(pattern)}

    def ending_in(self, ending: str) -> Sequence[T]:
        """The entries that a name with this last part may fit, if its beginning turns out to be the right one."""
        return list({id(entry): entry for _, entry in self._by_ending.get(ending, ())}.values())

    def find(self, name: str) -> Sequence[T]:
        """The entries that fit, in the order in which they were given."""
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
        fitting = {self._places[id(entry)]: entry for pattern, entry in candidates if fits(pattern, name)}
        return [fitting[place] for place in sorted(fitting)]


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def template_function(name: str) -> str:
    """The function that stands for a template, which is rendered as `posts.show` or as `@Blog/posts/show.html.twig`."""
    plain = _TEMPLATE_AFFIXES.sub("", name)
    return "template_" + re.sub(r"\W", "_", plain)


def as_written(name: str) -> str:
    """The end of a resolved name, as a reader knows it."""
    name = name.rpartition("/")[2].replace(".[", "[").replace("().", ".")
    return ".".join((name if name.startswith("$_") else name.replace("$", "")).lstrip("~%?.").split(".")[-3:])


def fits_any(patterns: Iterable[str], name: str) -> bool:
    return any(fits(pattern, name) for choices in patterns for pattern in _expand(choices))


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
