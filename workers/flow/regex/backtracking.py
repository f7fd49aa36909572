"""Finds a text on which a pattern takes more than linear time.

Ambiguity only suggests a text. The engine may match before it has tried every way, or an atomic group may cut the ways
off, so a fault counts only once the steps on that text have been counted at two lengths.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import log2
from typing import NamedTuple

from workers.flow.regex.ambiguity import Ambiguity, Pump
from workers.flow.regex.automaton import START, Automaton
from workers.flow.regex.dialects import DIALECTS
from workers.flow.regex.matcher import Matcher
from workers.flow.regex.parser import STAND_INS, parse
from workers.flow.regex.tree import Budget, Mode, Node, Repeat, TooComplexError, nodes

EXPONENTIAL = 99
"""The `degree` of exponential growth."""

_STEPS = 600_000
_ROUNDS = 8
_SHORT_PUMP = 4
_LONGEST_SUFFIX = 3
_LONGEST_SHOWN = 40


class Attack(NamedTuple):
    """`prefix + pump * n + suffix` takes about `n ** degree` steps."""

    degree: int
    prefix: str
    pump: str
    suffix: str

    @property
    def growth(self) -> str:
        return {0: "undecided", 2: "quadratic", EXPONENTIAL: "exponential"}.get(self.degree, "polynomial")

    @property
    def rank(self) -> str:
        """The longer the pump of a quadratic attack, the fewer rounds fit into a text, and the less harm it does."""
        return "mild" if self.degree == 2 and len(self.pump) > _SHORT_PUMP else self.growth

    def __str__(self) -> str:
        parts = ((self.prefix, ""), (self.pump, " * n"), (self.suffix, ""))
        return " + ".join(_shown(part) + times for part, times in parts if part)

    def text(self, rounds: int) -> str:
        return self.prefix + self.pump * rounds + self.suffix


UNDECIDED = Attack(0, "", "", "")


def _shown(text: str) -> str:
    cut = text[:_LONGEST_SHOWN] + "..." * (len(text) > _LONGEST_SHOWN)
    return ascii(cut.translate(dict.fromkeys(STAND_INS, "...")))


@lru_cache(maxsize=4096)
def worst_attack(pattern: str, dialect: str, mode: Mode) -> Attack | None:
    """The worst that is found within a fixed amount of work, or `UNDECIDED` if that ran out before any was."""
    if not DIALECTS[dialect].backtracks:
        return None
    if (root := parse(pattern, dialect)) is None:
        return UNDECIDED
    if not any(isinstance(node, Repeat) and node.most > 1 for node in nodes(root)):
        return None
    worst = None
    try:
        for attack in _Search(root, mode).attacks():
            worst = attack
            if attack.degree > 2:
                break
    except (TooComplexError, RecursionError):
        return worst or UNDECIDED
    return worst


class _Search:
    def __init__(self, root: Node, mode: Mode) -> None:
        self._budget = budget = Budget(_STEPS)
        self._mode = mode
        self._automaton = automaton = Automaton(root, mode, budget, of_cost=True)
        self._ambiguity = Ambiguity(automaton, budget)
        self._matcher = Matcher(root, budget)
        labels = Counter(label for _, label in {edge for edges in automaton.edges for edge in edges.items()})
        uses = {
            bit: sum(n for label, n in labels.items() if label >> bit & 1) for bit in range(1, len(automaton.classes))
        }
        # A character that few parts of the pattern take is the least likely to open some other way to a match.
        order = sorted(uses, key=lambda bit: (not automaton.example(bit).isprintable(), uses[bit]))
        self._examples = [(1 << bit, automaton.example(bit)) for bit in order]
        self._masks = {example: mask for mask, example in self._examples}

    def attacks(self) -> Iterator[Attack]:
        """None is less harmful than the one before."""
        try:
            yield from self._confirmed(self._ambiguity.exponential())
        except TooComplexError:
            yield UNDECIDED
        self._budget.renew(_STEPS)
        yield from self._confirmed(self._ambiguity.polynomial())

    def _confirmed(self, pumps: Iterator[Pump]) -> Iterator[Attack]:
        reached, tried = 1, set()
        for pump in pumps:
            prefixes = dict.fromkeys(self._spelled(pump.prefix, choice) for choice in (0, -1))
            for text in dict.fromkeys(self._spelled(pump.text, choice) for choice in (0, -1, 1)):
                masks = [self._masks[character] for character in text]
                most = EXPONENTIAL if pump.first == pump.second else self._ambiguity.loops_on(masks)
                for prefix in prefixes:
                    for suffix in self._suffixes(pump, prefix + text * 3) if most > reached else ():
                        attack = Attack(most, prefix, text, suffix)
                        if most > reached and attack not in tried and (degree := self._degree(attack)) > reached:
                            # One that is only mild leaves room for another of its degree.
                            reached = degree - (attack._replace(degree=degree).rank == "mild")
                            yield attack._replace(degree=degree)
                        tried.add(attack)

    def _spelled(self, masks: list[int], choice: int) -> str:
        options = ([example for bit, example in self._examples if bit & mask] for mask in masks)
        return "".join(examples[choice % len(examples)] for examples in options)

    def _suffixes(self, pump: Pump, text: str) -> list[str]:
        """One after which no way is left, one that only ends the second repetition, and none."""
        automaton = self._automaton
        states = frozenset({START})
        for character in text:
            states = automaton.after(states, self._masks[character])
        ending = next((example for mask, example in self._examples if not automaton.after([pump.second], mask)), "")
        return list(dict.fromkeys((self._failing(states - automaton.skipping), ending, "")))

    def _failing(self, states: frozenset[int]) -> str:
        automaton = self._automaton
        level, refused = {states: ""}, ""
        for _ in range(_LONGEST_SUFFIX):
            following: dict[frozenset[int], str] = {}
            for (current, text), (mask, example) in product(level.items(), self._examples):
                if not (reached := automaton.after(current, mask)):
                    # `$` may overlook one last line break.
                    return text + example + self._examples[0][1] * (example == "\n")
                if not refused and reached.isdisjoint(automaton.accepting):
                    refused = text + example
                following.setdefault(reached, text + example)
            level = dict(list(following.items())[:_ROUNDS])
        return refused

    def _degree(self, attack: Attack) -> int:
        """The degree that the steps show, up to the one that the automaton allows."""
        rounds = _ROUNDS if len(attack.pump) <= _SHORT_PUMP or attack.degree == EXPONENTIAL else _ROUNDS // 2
        steps = [self._steps(attack, count) for count in (rounds // 2, rounds, 2 * rounds)]
        early = _growth(*steps)
        if early < 1.3 or (attack.degree == 2 and early > 1.8):
            return round(min(max(early, 1), 2))
        late = _growth(steps[1], steps[2], self._steps(attack, 4 * rounds))
        if attack.degree == EXPONENTIAL:
            # Doubling the text squares exponential growth, and leaves polynomial growth as it was.
            return EXPONENTIAL if early > 4 and late > 1.5 * early else 1
        return min(attack.degree, round(late + 0.1))

    def _steps(self, attack: Attack, rounds: int) -> int:
        return self._matcher.run(attack.text(rounds), self._mode)[1]


def _growth(few: int, more: int, most: int) -> float:
    """The exponent that fits the steps at three lengths, each twice the last. Differences drop the fixed costs."""
    return log2(max(most - more, 1)) - log2(max(more - few, 1))
