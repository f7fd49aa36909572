"""Matches as a backtracking engine does, and counts the steps that one would take.

It remembers what each failure cost, so it counts an exponential number of steps without taking them.
"""

from typing import Any

from workers.flow.regex import characters
from workers.flow.regex.tree import (
    MANY,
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

_CHARACTER, _CHOICE, _ENTER, _LOOP, _SAVE, _REFERENCE, _ATOMIC, _LOOK, _DONE = range(9)
_LONGEST_LOOK_BEHIND = 12
_State = tuple[int, int, tuple[Any, ...], tuple[int, ...]]
"""An instruction, a position, the rounds and the start of each open loop, and the ends of each group referred to."""


class Matcher:
    def __init__(self, root: Node, budget: Budget) -> None:
        self._budget = budget
        numbers = sorted({node.number for node in nodes(root) if isinstance(node, Reference)})
        self._slots = {number: 2 * slot for slot, number in enumerate(numbers)}
        self._program: list[tuple[Any, ...]] = [(_DONE,)]
        self._entry = self._compile(root, 0)
        self._text = ""
        self._failures: dict[int, dict[_State, int]] = {}
        self._steps = 0

    def _add(self, *instruction: Any) -> int:
        self._program.append(instruction)
        return len(self._program) - 1

    def _compile(self, node: Node, then: int) -> int:
        match node:
            case Characters(ranges):
                return self._add(_CHARACTER, then, ranges, {})
            case Sequence(parts):
                for part in reversed(parts):
                    then = self._compile(part, then)
                return then
            case Choice(parts):
                return self._add(_CHOICE, [self._compile(part, then) for part in reversed(parts)])
            case Repeat(body):
                loop = self._add()
                self._program[loop] = (_LOOP, then, self._compile(body, loop), node, _may_be_empty(body))
                return self._add(_ENTER, loop)
            case Group(body, number) if number in self._slots:
                slot = self._slots[number]
                return self._add(_SAVE, self._compile(body, self._add(_SAVE, then, slot + 1)), slot)
            case Group(body):
                return self._compile(body, then)
            case Reference(number):
                return self._add(_REFERENCE, then, self._slots[number])
            case Atomic(body) | Look(body):
                return self._add(
                    _LOOK if isinstance(node, Look) else _ATOMIC, then, self._compile(body, self._add(_DONE)), node
                )
        return self._add(_CHOICE, [])

    def run(self, text: str, mode: Mode) -> tuple[list[tuple[int, int]], int]:
        """Where the matches are, and how many steps it takes to find them."""
        self._text, self._failures, self._steps = text, {}, 0
        groups, start = (0, 0) * len(self._slots), 0
        found: list[tuple[int, int]] = []
        while start <= (len(text) if mode in {"search", "all"} else 0) and (mode == "all" or not found):
            end = self._match((self._entry, start, (), groups), len(text) if mode == "whole" else -1)
            found += [(start, end[1])] if end else []
            start = max(start + 1, end[1] if end else 0)
        return found, self._steps

    def _match(self, first: _State, end: int = -1) -> _State | None:
        """The first state to reach the end of the program, at the position `end` if one is given."""
        failures, program, text = self._failures.setdefault(end, {}), self._program, self._text
        # An entry with a count lies under all that its state led to, so to come back to it is to have failed.
        pending: list[tuple[_State, int]] = [(first, -1)]
        while pending:
            state, before = pending.pop()
            if before >= 0:
                failures[state] = self._steps - before
                continue
            instruction = program[state[0]]
            if instruction[0] == _CHARACTER:
                self._steps += 1
                self._budget.spend(1)
                _, then, ranges, known = instruction
                character = text[state[1] : state[1] + 1]
                if (fits := known.get(character)) is None:
                    fits = known[character] = bool(character) and characters.has(ranges, ord(character))
                if fits:
                    pending.append(((then, state[1] + 1, state[2], state[3]), -1))
            elif instruction[0] == _DONE:
                if end in {-1, state[1]}:
                    return state
            elif state in failures:
                self._steps += failures[state]
            else:
                pending.append((state, self._steps))
                self._steps += 1
                following = self._following(instruction, state)
                self._budget.spend(2)
                pending += [(one, -1) for one in following]
        return None

    def _following(self, instruction: tuple[Any, ...], state: _State) -> list[_State]:
        """The one that is tried first comes last."""
        kind, then = instruction[:2]
        _, at, loops, groups = state
        if kind == _LOOP:
            return _rounds(instruction, state)
        if kind == _CHOICE:
            return [(option, at, loops, groups) for option in then]
        if kind == _ENTER:
            return [(then, at, (loops, 0, -1), groups)]
        if kind == _SAVE:
            return [(then, at, loops, (*groups[: instruction[2]], at, *groups[instruction[2] + 1 :]))]
        if kind == _REFERENCE:
            held = self._text[groups[instruction[2]] : groups[instruction[2] + 1]]
            return [(then, at + len(held), loops, groups)] if self._text.startswith(held, at) else []
        body, node = instruction[2:]
        if kind == _ATOMIC or node.is_ahead:
            found = self._match((body, at, (), groups))
        else:
            reach = 1 if isinstance(node.body, Characters) else _LONGEST_LOOK_BEHIND
            starts = range(at, max(at - reach, 0) - 1, -1)
            found = next(filter(None, (self._match((body, start, (), groups), at) for start in starts)), None)
        if kind == _LOOK and node.is_negated:
            return [] if found else [(then, at, loops, groups)]
        return [(then, found[1] if kind == _ATOMIC else at, loops, found[3])] if found else []


def _rounds(instruction: tuple[Any, ...], state: _State) -> list[_State]:
    _, then, body, repeat, may_be_empty = instruction
    _, at, (outer, rounds, start), groups = state
    leave = (then, at, outer, groups)
    if rounds >= repeat.most or start == at:
        # A round that matched nothing is the last.
        return [leave]
    # States that differ only in what can no longer matter must be equal, or no failure would be recognised.
    counted = rounds + 1 if repeat.most <= MANY else min(rounds + 1, repeat.least)
    again = (body, at, (outer, counted, at if may_be_empty else -1), groups)
    if rounds < repeat.least:
        return [again]
    return [again, leave] if repeat.is_lazy else [leave, again]


def _may_be_empty(node: Node) -> bool:
    match node:
        case Sequence(parts):
            return all(map(_may_be_empty, parts))
        case Choice(parts):
            return any(map(_may_be_empty, parts))
        case Repeat(body, least):
            return not least or _may_be_empty(body)
        case Group(body) | Atomic(body):
            return _may_be_empty(body)
    return not isinstance(node, Characters)
