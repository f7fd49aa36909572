"""Finds the texts that an automaton can read in many ways, after Weber and Seidl (1991).

The ways grow exponentially if a state has two different cycles on one text. They grow polynomially if one text leads
from a state to itself, from there to a second state, and from the second to itself.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, reduce
from operator import or_
from typing import NamedTuple, TypeVar

from workers.flow.regex.automaton import START, Automaton
from workers.flow.regex.tree import Budget

_Vertex = TypeVar("_Vertex", bound=Hashable)
_Pair = tuple[int, int]
_MOST_FORKS = 6


class Pump(NamedTuple):
    """Each text is a list of masks, of which any member will do."""

    prefix: list[int]
    text: list[int]
    first: int
    second: int
    """The state that the text leads on to; the same as `first` if the ways grow exponentially."""


class Ambiguity:
    def __init__(self, automaton: Automaton, budget: Budget) -> None:
        self._automaton, self._edges, self._budget = automaton, automaton.edges, budget
        self._loops = [frozenset(loop) for loop in _cycles([START], self._steps)][::-1]
        self._inner = {
            state: [(target, label) for target, label in self._edges[state].items() if target in loop]
            for loop in self._loops
            for state in loop
        }

    def _steps(self, state: int) -> Iterable[tuple[int, int]]:
        self._budget.spend(1 + len(self._edges[state]) // 4)
        return self._edges[state].items()

    def _pair_steps(self, pair: _Pair) -> list[tuple[_Pair, int]]:
        left, right = self._inner[pair[0]], self._inner[pair[1]]
        self._budget.spend(1 + len(left) * len(right) // 8)
        return [((one, other), a & b) for one, a in left for other, b in right if a & b]

    def _triple_steps(self, triple: tuple[int, int, int]) -> list[tuple[tuple[int, int, int], int]]:
        pairs, middles = self._pair_steps((triple[0], triple[2])), self._edges[triple[1]].items()
        self._budget.spend(len(pairs) * len(middles) // 8)
        return [((one, middle, other), a & b) for (one, other), a in pairs for middle, b in middles if a & b]

    def _pump(self, text: list[int], first: int, second: int) -> Pump:
        return Pump(_path(START, first, self._steps), text, first, second)

    def exponential(self) -> Iterator[Pump]:
        steps = cache(self._pair_steps)
        for loop in self._loops:
            root = (min(loop), min(loop))
            pairs = next(cycle for cycle in _cycles([root], steps) if root in cycle)
            forks = [
                (pair, target, label)
                for pair in sorted(pairs)
                if pair[0] == pair[1]
                for target, mask in steps(pair)
                if target in pairs and target[0] <= target[1]
                if (label := mask if target[0] != target[1] else self._automaton.doubled.get((pair[0], target[0]), 0))
            ]
            for pair, target, label in forks[:: len(forks) // _MOST_FORKS + 1]:
                yield self._pump([label, *(_path(target, pair, steps) if target != pair else ())], pair[0], pair[0])

    def polynomial(self) -> Iterator[Pump]:
        loops = [loop for loop in self._loops if loop <= self._automaton.endless]
        alphabets = {loop: reduce(or_, (label for state in loop for _, label in self._inner[state])) for loop in loops}
        # A search comes last, because a fault of the pattern's own is the graver.
        for early in sorted(loops, key=lambda loop: loop <= self._automaton.skipping):
            reached = self._reached(early, alphabets[early])
            for late in loops:
                if late is not early and alphabets[early] & alphabets[late] and not reached.isdisjoint(late):
                    # What holds for one pair of a cycle holds for all of them.
                    for cycle in _cycles([(one, other) for one in early for other in late], self._pair_steps):
                        first, second = min(cycle)
                        if text := _path((first, first, second), (first, second, second), self._triple_steps):
                            yield self._pump(text, first, second)

    def _reached(self, states: frozenset[int], alphabet: int) -> frozenset[int]:
        fresh = states
        while fresh := self._automaton.after(fresh, alphabet) - states:
            states |= fresh
        return states

    def loops_on(self, masks: list[int]) -> int:
        """How many repetitions with no bound can go on reading this text, over and over."""
        count = 0
        for loop in (loop for loop in self._loops if loop <= self._automaton.endless):
            states = loop
            for mask in masks * min(len(loop) + 1, 8):
                states = self._automaton.after(states, mask) & loop
            count += bool(states)
        return count


def _path(start: _Vertex, goal: _Vertex, steps: Callable[[_Vertex], Iterable[tuple[_Vertex, int]]]) -> list[int]:
    """The labels of a shortest path of at least one step, or none if there is no such path."""
    previous: dict[_Vertex, tuple[_Vertex, int]] = {}
    pending = deque([start])
    while pending and goal not in previous:
        for target, label in steps(vertex := pending.popleft()):
            if target not in previous:
                previous[target] = (vertex, label)
                pending.append(target)
    labels: list[int] = []
    while goal in previous and (goal != start or not labels):
        goal, label = previous[goal]
        labels.append(label)
    return labels[::-1]


def _cycles(roots: list[_Vertex], steps: Callable[[_Vertex], Iterable[tuple[_Vertex, int]]]) -> Iterator[set[_Vertex]]:
    """The strongly connected components that hold a cycle, the later ones first, by Tarjan's algorithm."""
    low: dict[_Vertex, float] = {}
    open_: list[_Vertex] = []
    looping = set()
    for root in (root for root in roots if root not in low):
        low[root] = 0
        open_.append(root)
        path = [(root, 0, iter(steps(root)))]
        while path:
            vertex, number, following = path[-1]
            for target, _ in following:
                if target not in low:
                    low[target] = len(open_)
                    path.append((target, len(open_), iter(steps(target))))
                    open_.append(target)
                    break
                low[vertex] = min(low[vertex], low[target])
                if target == vertex:
                    looping.add(vertex)
            else:
                path.pop()
                if low[vertex] < number:
                    low[path[-1][0]] = min(low[path[-1][0]], low[vertex])
                    continue
                component = set(open_[number:])
                del open_[number:]
                low.update(dict.fromkeys(component, float("inf")))
                if len(component) > 1 or vertex in looping:
                    yield component
