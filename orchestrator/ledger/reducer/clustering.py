"""The reducer's second layer: average-linkage clustering over a sparse graph of claims.

The closeness of two groups is the mean affinity of their claims, less a penalty for each origin that listed both, plus
a bonus when many origins stand behind them. The two closest groups are joined until no closeness is above zero.
"""

import heapq
import math
from collections.abc import Sequence

from attrs import Factory, define

from orchestrator.ledger.reducer.candidates import candidate_pairs
from orchestrator.ledger.reducer.claims import Check, Claim, Origin
from orchestrator.ledger.reducer.similarity import Thresholds, WeaknessMatch, affinity, weakness_match

_SAMPLE_SIZE = 12
"""About how many claims of a large group stand for it when it is first compared with another."""
_MOST_NEIGHBOURS = 32
_LARGEST_BONUS = 0.35
"""How much further a group that many origins agree on reaches for claims of its own weakness."""
_LISTED_APART_PENALTY = 0.7
"""Multiplied by the share of their origins that listed both groups."""
_VETO_SHARE = 0.5
"""From this share on, the groups are never joined."""
_VETO_SHARE_OF_ONE_RULE = 0.2
"""The same, where one rule fired in both."""
_RELATED = WeaknessMatch.RELATED


@define(eq=False)
class _Group:
    members: list[int]
    origins: frozenset[Origin]
    checks: set[Check]
    file: str | None
    affinities: dict[int, float] = Factory(dict)
    """The mean affinity with each neighbouring group."""


class Clustering:
    """A group is numbered by the position of its first claim; `one` and `other` are such numbers throughout."""

    def __init__(self, claims: Sequence[Claim], thresholds: Thresholds) -> None:
        self._claims = claims
        self._thresholds = thresholds
        self._groups = {
            position: _Group([position], claim.origins, claim.checks, claim.file)
            for position, claim in enumerate(claims)
        }
        # A heap of (-closeness, one, other). Entries that a join has made stale are skipped when they come up.
        self._queue: list[tuple[float, int, int]] = []

    def run(self) -> list[list[int]]:
        """The positions of the claims in each group."""
        claims, groups, thresholds = self._claims, self._groups, self._thresholds
        for one, other in candidate_pairs(claims):
            first, second = claims[one], claims[other]
            if first.origins.isdisjoint(second.origins) and other not in groups[one].affinities:
                score = affinity(first, second, thresholds)
                if _is_within_reach(first, second, score):
                    self._connect(one, other, score)
        while self._queue:
            priority, one, other = heapq.heappop(self._queue)
            if one in groups and other in groups[one].affinities and -priority == self._closeness(one, other):
                self._join(one, other)
        return [group.members for group in groups.values()]

    def may_join(self, one: int, other: int) -> bool:
        return _penalty(self._groups[one], self._groups[other]) < math.inf

    def _closeness(self, one: int, other: int) -> float:
        first, second = self._groups[one], self._groups[other]
        closeness, ours, theirs = first.affinities[other], first.origins, second.origins
        if not ours.isdisjoint(theirs):
            closeness, ours, theirs = closeness - _penalty(first, second), ours - theirs, theirs - ours
        independent_pairs = (len(ours) or 1) * (len(theirs) or 1)
        if independent_pairs == 1:
            return closeness
        bonus = _largest_bonus(self._claims[one], self._claims[other])
        return closeness + bonus * (1 - 1 / math.sqrt(independent_pairs))

    def _connect(self, one: int, other: int, score: float) -> None:
        self._groups[one].affinities[other] = self._groups[other].affinities[one] = score
        if (closeness := self._closeness(one, other)) > 0:
            heapq.heappush(self._queue, (-closeness, min(one, other), max(one, other)))

    def _join(self, one: int, other: int) -> None:
        first, second = self._groups[one], self._groups.pop(other)
        joined = self._groups[one] = _Group(
            members=first.members + second.members,
            origins=first.origins | second.origins,
            checks=first.checks | second.checks,
            file=first.file or second.file,
        )
        best = self._detach_neighbours({other: second, one: first})
        for neighbour in sorted(best, key=best.__getitem__, reverse=True)[:_MOST_NEIGHBOURS]:
            file = self._groups[neighbour].file
            in_another_file = file and joined.file and file != joined.file
            if not in_another_file and _is_within_reach(self._claims[one], self._claims[neighbour], best[neighbour]):
                total = sum(self._mean_affinity(part, neighbour) * len(part.members) for part in (first, second))
                self._connect(one, neighbour, total / len(joined.members))

    def _detach_neighbours(self, parts: dict[int, _Group]) -> dict[int, float]:
        """Make every other group forget the parts, and return its best affinity with any of them."""
        best: dict[int, float] = {}
        for number, part in parts.items():
            for neighbour, score in part.affinities.items():
                if neighbour not in parts:
                    del self._groups[neighbour].affinities[number]
                    best[neighbour] = max(score, best.get(neighbour, score))
        return best

    def _mean_affinity(self, group: _Group, neighbour: int) -> float:
        if neighbour in group.affinities:
            return group.affinities[neighbour]
        ours, theirs = self._sample(group), self._sample(self._groups[neighbour])
        scores = [affinity(one, other, self._thresholds) for one in ours for other in theirs]
        return sum(scores) / len(scores)

    def _sample(self, group: _Group) -> list[Claim]:
        stride = 1 + len(group.members) // _SAMPLE_SIZE
        return [self._claims[position] for position in group.members[::stride]]


def _is_within_reach(one: Claim, other: Claim, score: float) -> bool:
    """Whether a bonus could ever lift the score above zero. The middle test only saves time."""
    return score > 0 or (score > -_LARGEST_BONUS and score > -_largest_bonus(one, other))


def _largest_bonus(one: Claim, other: Claim) -> float:
    return _LARGEST_BONUS if one.line and other.line and weakness_match(one.kind, other.kind) >= _RELATED else 0.0


def _penalty(first: _Group, second: _Group) -> float:
    """That an origin listed both is strong evidence that two groups differ; only other origins outweigh it."""
    if first.origins.isdisjoint(second.origins):
        return 0.0
    share = len(first.origins & second.origins) / len(first.origins | second.origins)
    veto_share = _VETO_SHARE if first.checks.isdisjoint(second.checks) else _VETO_SHARE_OF_ONE_RULE
    return math.inf if share >= veto_share else share * _LISTED_APART_PENALTY
