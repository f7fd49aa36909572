"""Ranges of lines, and where they are in another version of their file."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from sandbox.base.text import source_lines

_SLACK = 5


class Place(NamedTuple):
    file: str
    first: int
    last: int

    def is_near(self, other: "Place") -> bool:
        return self.file == other.file and self.first <= other.last + _SLACK and self.last >= other.first - _SLACK


def changed_places(file: str, before: str, after: str) -> list[Place]:
    """In `before`. What was inserted is placed at the line above it."""
    edits = _edits(before, after)
    return [Place(file, max(1, min(start + 1, end)), max(1, end)) for tag, start, end, _, _ in edits if tag != "equal"]


def moved(places: Iterable[Place], before: str, after: str) -> Iterator[Place]:
    """Places of `before` in `after`. A line that was rewritten stands for all that replaced it."""
    edits = _edits(before, after)
    for place in places:
        for tag, start, end, new_start, new_end in edits:
            if tag == "equal" and start < place.last and end >= place.first:
                shift = new_start - start
                yield Place(place.file, max(place.first, start + 1) + shift, min(place.last, end) + shift)
            elif tag != "equal" and start <= place.last and end >= place.first - 1:
                yield Place(place.file, min(new_start + 1, new_end), new_end)


def _edits(before: str, after: str) -> Sequence[tuple[str, int, int, int, int]]:
    """Indentation is ignored, since a fix often wraps the faulty lines in a check."""
    old, new = ([line.strip() for line in source_lines(text)] for text in (before, after))
    return SequenceMatcher(None, old, new).get_opcodes()
