"""The position automaton of a pattern, which keeps two ways of taking one step apart.

It accepts at least what the pattern does: it ignores atomic groups and any look-around that is longer than a
character, and takes a reference for a copy of its group. A set of characters is a mask with one bit for each class of
characters that the pattern cannot tell apart, and `EDGE` for the start or the end of the text.
"""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from workers.flow.regex import characters
from workers.flow.regex.characters import EVERYTHING, Ranges
from workers.flow.regex.tree import (
    LAST_LINE_END,
    MANY,
    UNBOUNDED,
    Atomic,
    Budget,
    Characters,
    Choice,
    Group,
    Look,
    Mode,
    Node,
    Reference,
    Repeat,
    Sequence,
    nodes,
)

EDGE = 1
START = 0
_ANY_TEXT = Repeat(Characters(EVERYTHING), 0, UNBOUNDED)
_MOST_OPTIONAL_COPIES = 3
_MOST_COPIES = 64
_PREFERRED = "!a0A _-"

_Test = tuple[int, int]
"""What the character before a place may be, and the one after it."""
_ALWAYS = (-1, -1)


class _Fragment(NamedTuple):
    first: list[tuple[int, _Test]]
    last: list[tuple[int, _Test]]
    empty: list[_Test]
    """Each way in which it matches nothing."""


_NOTHING = _Fragment([], [], [_ALWAYS])


class Automaton:
    """With `of_cost` it has the states in which an engine spends time, and otherwise those that lead to a match."""

    def __init__(self, root: Node, mode: Mode, budget: Budget, *, of_cost: bool, apart: str = "") -> None:
        """Each character of `apart` gets a class of its own."""
        self._budget, self._of_cost = budget, of_cost
        self._groups = {node.number: node.body for node in nodes(root) if isinstance(node, Group)}
        sets = {node.ranges for node in nodes(root) if isinstance(node, Characters)}
        self._divide({EVERYTHING, *sets, *map(characters.of, apart)})
        self._positions = [EDGE]
        self._links: list[tuple[int, int, _Test]] = []
        self._endless: set[int] = set()
        self._endings: list[tuple[int, _Test]] = []
        whole = _Fragment([], [(START, _ALWAYS)], [])
        if mode in {"search", "all"}:
            whole = self._joined(whole, self._build(_ANY_TEXT))
        skipping = len(self._positions)
        whole = self._joined(whole, self._build(root))
        if mode != "whole" and not of_cost:
            whole = self._joined(whole, self._build(_ANY_TEXT))
        states = self._split(whole._replace(last=whole.last + self._endings))
        self.skipping = {state for position in range(1, skipping) for state, _ in states[position]}
        """The states in which a search passes over text."""
        self.endless = {state for position in self._endless for state, _ in states[position]}
        """Those inside a repetition that has no useful bound."""

    def _divide(self, sets: set[Ranges]) -> None:
        classes = {EVERYTHING}
        for ranges in sorted(sets):
            self._budget.spend(2 * sum(len(one) + len(ranges) for one in classes))
            others = characters.complement(ranges)
            classes = {part for one in classes for side in (ranges, others) if (part := characters.without(one, side))}
        self._budget.spend(len(classes) * len(sets))
        self.classes: list[Ranges] = [(), *sorted(classes)]
        self._masks = {
            ranges: sum(1 << bit for bit, one in enumerate(self.classes) if one and characters.has(ranges, one[0][0]))
            for ranges in sets
        }

    def mask(self, character: str) -> int:
        return next(1 << bit for bit, one in enumerate(self.classes) if characters.has(one, ord(character)))

    def example(self, bit: int) -> str:
        """A character of one class, and one that can be typed if there is any."""
        ranges = self.classes[bit]
        codes = (
            *map(ord, _PREFERRED),
            *b"bcdefghijklmnopqrstuvwxyz",
            *(max(first, 33) for first, _ in ranges),
            ranges[0][0],
        )
        return chr(next(code for code in codes if characters.has(ranges, code)))

    def after(self, states: Iterable[int], mask: int) -> frozenset[int]:
        found = [(target, label) for state in states for target, label in self.edges[state].items()]
        self._budget.spend(1 + len(found) // 8)
        return frozenset(target for target, label in found if label & mask)

    def _build(self, node: Node) -> _Fragment:
        self._budget.spend(4)
        match node:
            case Characters(ranges):
                self._positions.append(self._masks[ranges])
                ends = [(len(self._positions) - 1, _ALWAYS)]
                return _Fragment(ends, ends, [])
            case Sequence(parts):
                return reduce(self._joined, map(self._build, parts), _NOTHING)
            case Choice(parts):
                built = [self._build(part) for part in parts]
                first, last = [end for one in built for end in one.first], [end for one in built for end in one.last]
                return _Fragment(first, last, _twice_at_most(test for one in built for test in one.empty))
            case Repeat():
                return self._repeat(node)
            case Group(body) | Atomic(body):
                return self._build(body)
            case Look():
                return self._look(node)
            case Reference(number) if self._of_cost and number in self._groups:
                # It is out of the table meanwhile, since a group may refer to itself.
                body = self._groups.pop(number)
                copy, self._groups[number] = self._build(body), body
                return copy
        return _Fragment([], [], []) if self._of_cost else self._build(_ANY_TEXT)

    def _look(self, look: Look) -> _Fragment:
        if isinstance(look.body, Characters):
            mask = self._masks[look.body.ranges]
            mask = ~mask if look.is_negated else mask
            return _Fragment([], [], [(-1, mask) if look.is_ahead else (mask, -1)])
        if not look.is_ahead:
            return _NOTHING
        if self._of_cost:
            return _Fragment(self._build(look.body).first, [], [_ALWAYS])
        if look is not LAST_LINE_END:
            return _NOTHING
        # Only a line break can be left, which the rest of the pattern may or may not take.
        ending = self._build(look.body)
        self._endings += ending.last
        return ending._replace(last=[])

    def _repeat(self, repeat: Repeat) -> _Fragment:
        body, least, most, _ = repeat
        if most - least <= _MOST_OPTIONAL_COPIES and most <= _MOST_COPIES:
            tail = _NOTHING
            for _ in range(most - least):
                more = self._joined(self._build(body), tail)
                tail = more._replace(empty=[_ALWAYS])
        else:
            begin = len(self._positions)
            tail = self._build(body)
            self._link(tail, tail)
            self._endless.update(range(begin, len(self._positions)) if most > MANY else ())
            tail, least = (tail, least - 1) if least else (tail._replace(empty=[_ALWAYS]), 0)
        return reduce(self._joined, [*(self._build(body) for _ in range(min(least, _MOST_COPIES))), tail])

    def _link(self, left: _Fragment, right: _Fragment) -> None:
        self._budget.spend(len(left.last) * len(right.first))
        self._links += [(one, other, (a & c, b & d)) for one, (a, b) in left.last for other, (c, d) in right.first]

    def _joined(self, left: _Fragment, right: _Fragment) -> _Fragment:
        self._link(left, right)
        self._budget.spend((len(right.first) + len(right.empty)) * len(left.empty) + len(left.last) * len(right.empty))
        return _Fragment(
            left.first + [(position, (a & c, b & d)) for a, b in left.empty for position, (c, d) in right.first],
            right.last + [(position, (a & c, b & d)) for a, b in right.empty for position, (c, d) in left.last],
            _twice_at_most((a & c, b & d) for a, b in left.empty for c, d in right.empty),
        )

    def _split(self, whole: _Fragment) -> list[list[tuple[int, int]]]:
        """Makes a state of each part of a position that some test of the previous character tells from the others."""
        parts = [[mask] for mask in self._positions]
        tests = {(source, test[0]) for source, _, test in self._links} | {(end, test[0]) for end, test in whole.last}
        for position, before in sorted(tests):
            parts[position] = [part for mask in parts[position] for part in (mask & before, mask & ~before) if part]
        numbers = iter(range(sum(map(len, parts))))
        states = [[(next(numbers), mask) for mask in masks] for masks in parts]
        self.edges: list[dict[int, int]] = [{} for masks in parts for _ in masks]
        """For each state, the characters that lead to each other state."""
        self.doubled: dict[tuple[int, int], int] = {}
        """The characters that lead from one state to another in more than one way."""
        for source, target, (before, after) in self._links:
            self._budget.spend(len(states[source]) * len(states[target]))
            for one in (state for state, mask in states[source] if mask & before):
                for other, label in ((state, mask & after) for state, mask in states[target] if mask & after):
                    known = self.edges[one].get(other, 0)
                    if known & label:
                        self.doubled[one, other] = self.doubled.get((one, other), 0) | known & label
                    self.edges[one][other] = known | label
        self.accepting = {
            state
            for end, (before, after) in whole.last
            for state, mask in states[end]
            if mask & before and after & EDGE
        }
        return states


def _twice_at_most(tests: Iterable[_Test]) -> list[_Test]:
    return [test for test, count in Counter(tests).items() if all(test) for _ in range(min(count, 2))]
