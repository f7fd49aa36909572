"""Walking SARIF that does not quite follow its schema."""

from collections.abc import Iterator
from typing import Any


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
    def index(self) -> int | None:
        text = self.word
        return int(text) if text.isdecimal() and len(text) < 10 else None
