"""Walking a JSON document, such as a SARIF log or a saved report, that does not quite follow its schema."""

import enum
from collections.abc import Iterator
from typing import Any, TypeVar

_Member = TypeVar("_Member", bound=enum.StrEnum)
_MOST_DIGITS = 9


class Node:
    """A JSON value in which a missing or mistyped property is simply empty."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getitem__(self, key: str | int | None) -> "Node":
        if isinstance(self.value, dict):
            return Node(self.value.get(key))
        if isinstance(self.value, list) and isinstance(key, int) and 0 <= key < len(self.value):
            return Node(self.value[key])
        return Node(None)

    def __iter__(self) -> Iterator["Node"]:
        return map(Node, self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    @property
    def text(self) -> str:
        return str(self.value) if isinstance(self.value, str | int | float) else ""

    @property
    def word(self) -> str:
        """For comparing with an enumerated value."""
        return self.text.strip().lower()

    @property
    def number(self) -> int | None:
        """A whole number that is not negative, such as an index or a line."""
        text = self.word
        return int(text) if text.isdecimal() and len(text) <= _MOST_DIGITS else None

    @property
    def is_array_of_objects(self) -> bool:
        return isinstance(self.value, list) and all(isinstance(item, dict) for item in self.value)

    def member_of(self, choices: type[_Member]) -> _Member | None:
        try:
            return choices(self.word)
        except ValueError:
            return None
