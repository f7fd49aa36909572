"""A parsed pattern. Flags are already applied, and every anchor is a test of the characters beside it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from workers.flow.regex.characters import EVERYTHING, NEWLINE, Ranges

Mode = Literal["whole", "start", "search", "all"]
"""Where a call looks: at all of the text, at its start, for the first match anywhere, or for every match."""
UNBOUNDED = 1 << 40
MANY = 1000
"""A repetition that allows more rounds than this is as costly as one with no bound."""


class TooComplexError(Exception):
    """The pattern has used up the work that one pattern is allowed."""


class Budget:
    """Counts steps and not seconds, so that every machine gives the same answer."""

    def __init__(self, steps: int) -> None:
        self._left = steps

    def renew(self, steps: int) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooComplexError


class Characters(NamedTuple):
    ranges: Ranges


class Sequence(NamedTuple):
    parts: "tuple[Node, ...]"


class Choice(NamedTuple):
    parts: "tuple[Node, ...]"


class Repeat(NamedTuple):
    body: "Node"
    least: int
    most: int
    is_lazy: bool = False


class Group(NamedTuple):
    body: "Node"
    number: int


class Atomic(NamedTuple):
    body: "Node"


class Look(NamedTuple):
    body: "Node"
    is_ahead: bool
    is_negated: bool


class Reference(NamedTuple):
    number: int


class Unknown(NamedTuple):
    """A recursion or a condition. It may match anything, and is sure to match nothing."""


Node = Characters | Sequence | Choice | Repeat | Group | Atomic | Look | Reference | Unknown
EMPTY = Sequence(())
ANY = Characters(EVERYTHING)
AT_START = Look(ANY, is_ahead=False, is_negated=True)
AT_END = Look(ANY, is_ahead=True, is_negated=True)
LAST_LINE_END = Look(Sequence((Repeat(Characters(NEWLINE), 0, 1), AT_END)), is_ahead=True, is_negated=False)


def nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Sequence | Choice):
            pending += node.parts
        elif isinstance(node, Repeat | Group | Atomic | Look):
            pending.append(node.body)
