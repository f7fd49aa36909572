"""Finds the entries whose pattern fits a dotted name, such as `sqlite3.connect().execute`."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import Generic, TypeVar

T = TypeVar("T")
_Row = tuple[str, str, int]
"""The longest fixed piece of a pattern, which rules out most names at once; the pattern; and the place of its entry."""

_CHOICE = re.compile(r"\{([^{}]*)\}")
_TEMPLATE_AFFIXES = re.compile(r"^(?:@\w+/|[\w-]+::?|/)|\.blade\.php$")
_END_OF_PART = re.compile(r"[.(!]|$")


class NameTable(Generic[T]):
    """In a pattern, `*` is any text and `{a,b}` is a choice. A leading `*.` also fits a name with no dot."""

    find: Callable[[str], Sequence[T]]
    """The entries that fit, in the order in which they were given."""
    ending_in: Callable[[str], Sequence[T]]
    """The entries that a name with this last part may fit, if its beginning turns out to be the right one."""

    def __init__(self, entries: Iterable[tuple[Iterable[str], T]]) -> None:
        # A pattern is filed under its last part if that is fixed, or else its first; `_open` has neither fixed.
        self._by_ending: dict[str, list[_Row]] = {}
        self._by_beginning: dict[str, list[_Row]] = {}
        self._open: list[_Row] = []
        self._patterns: list[str] = []
        self._entries: list[T] = []
        for place, (patterns, entry) in enumerate(entries):
            self._entries.append(entry)
            for pattern in chain.from_iterable(map(_expand, patterns)):
                piece = max(pattern.removeprefix("*.").split("*"), key=len)
                self._bucket(pattern).append((piece, pattern, place))
                self._patterns.append(pattern)
        endings = {re.escape(last_part(pattern)).replace(r"\*", ".*") for _, pattern, _ in self._open}
        self._open_ending = re.compile("|".join(endings))
        self.find, self.ending_in = cache(self._find), cache(self._ending_in)
        self._rows_for = cache(self._rows_for_ending)

    def _bucket(self, pattern: str) -> list[_Row]:
        beginning, ending = pattern.partition(".")[0], last_part(pattern)
        if "*" not in ending:
            return self._by_ending.setdefault(ending, [])
        return self._open if "*" in beginning else self._by_beginning.setdefault(beginning, [])

    def knows(self, name: str) -> bool:
        """Whether a pattern is about this name or its members, and not about every name with that last part."""
        if name in self._prefixes:
            return True
        return bool(found := self._find(name)) and len(found) > len(self.find("?." + last_part(name)))

    @cached_property
    def _prefixes(self) -> set[str]:
        return {pattern[: end.start()] for pattern in self._patterns for end in _END_OF_PART.finditer(pattern)}

    def _ending_in(self, ending: str) -> Sequence[T]:
        return self._at({place for _, _, place in self._by_ending.get(ending, ())})

    def _rows_for_ending(self, ending: str) -> Sequence[_Row]:
        rows = self._by_ending.get(ending, ())
        return [*rows, *self._open] if self._open and self._open_ending.fullmatch(ending) else rows

    def _find(self, name: str) -> Sequence[T]:
        rows = self._rows_for(name.rpartition(".")[2])
        if self._by_beginning and (others := self._by_beginning.get(name.partition(".")[0])):
            rows = [*rows, *others]
        if not rows:
            return ()
        return self._at({place for piece, pattern, place in rows if piece in name and fits(pattern, name)})

    def _at(self, places: set[int]) -> Sequence[T]:
        return [self._entries[place] for place in sorted(places)] if places else ()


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


@cache
def _expand(pattern: str) -> list[str]:
    if not (choice := _CHOICE.search(pattern)):
        return [pattern]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [one for option in choice[1].split(",") for one in _expand(before + option.strip() + after)]
