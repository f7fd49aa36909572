"""The reducer's second layer: average-linkage clustering over a sparse graph of claims."""

import heapq
from collections.abc import Sequence

from attrs import Factory, define

from orchestrator.ledger.candidates import candidate_pairs
from orchestrator.ledger.claims import Claim, Origin
from orchestrator.ledger.similarity import NEVER, Kinship, Thresholds, affinity, kinship

_SAMPLE = 12
"""About how many claims of a large group stand for it when it meets another for the first time."""
_MOST_NEIGHBOURS = 32
_RENOWN = 0.35
"""How much further a group that many sources agree on reaches for claims of its own weakness."""
_LISTED_APART = 0.7
"""What it would cost to join two groups if every source had listed both."""


@define(eq=False)
class _Group:
    members: list[int]
    origins: frozenset[Origin]
    checks: frozenset[tuple[Origin, str]]
    file: str | None
    affinities: dict[int, float] = Factory(dict)
    """The mean affinity with each neighbouring group."""


class Clustering:
    """Joins the two closest groups until no two are close. A group is named by the position of its first claim."""

    def __init__(self, claims: Sequence[Claim], thresholds: Thresholds) -> None:
        self._claims = claims
        self._thresholds = thresholds
        self._groups = {n: _Group([n], claim.origins, claim.checks, claim.file) for n, claim in enumerate(claims)}
        self._queue: list[tuple[float, int, int]] = []

    def run(self) -> list[list[int]]:
        claims, groups = self._claims, self._groups
        for one, other in candidate_pairs(claims):
            if claims[one].origins.isdisjoint(claims[other].origins):
                score = affinity(claims[one], claims[other], self._thresholds)
                if self._is_within_reach(one, other, score):
                    self._connect(one, other, score)
        while self._queue:
            priority, one, other = heapq.heappop(self._queue)
            if one in groups and other in groups[one].affinities and -priority == self._closeness(one, other):
                self._join(one, other)
        return [group.members for group in groups.values()]

    def objection(self, one: int, other: int) -> float:
        """That a source listed both is strong evidence that two groups differ; only other sources outweigh it."""
        first, second = self._groups[one], self._groups[other]
        if first.origins.isdisjoint(second.origins):
            return 0.0
        share = len(first.origins & second.origins) / len(first.origins | second.origins)
        decisive = 0.5 if first.checks.isdisjoint(second.checks) else 0.2
        return -NEVER if share >= decisive else share * _LISTED_APART

    def _closeness(self, one: int, other: int) -> float:
        first, second = self._groups[one], self._groups[other]
        closeness = first.affinities[other] - self.objection(one, other)
        witnesses = (len(first.origins - second.origins) or 1) * (len(second.origins - first.origins) or 1)
        return closeness + self._reach(one, other) * (1 - witnesses**-0.5) if witnesses > 1 else closeness

    def _reach(self, one: int, other: int) -> float:
        first, second = self._claims[one], self._claims[other]
        return _RENOWN if first.line and second.line and kinship(first, second) >= Kinship.RELATED else 0.0

    def _is_within_reach(self, one: int, other: int, score: float) -> bool:
        return score > 0 or (score > -_RENOWN and score > -self._reach(one, other))

    def _connect(self, one: int, other: int, score: float) -> None:
        self._groups[one].affinities[other] = self._groups[other].affinities[one] = score
        if (closeness := self._closeness(one, other)) > 0:
            heapq.heappush(self._queue, (-closeness, min(one, other), max(one, other)))

    def _join(self, one: int, other: int) -> None:
        groups = self._groups
        first, second = groups[one], groups.pop(other)
        origins, checks = first.origins | second.origins, first.checks | second.checks
        joined = groups[one] = _Group(first.members + second.members, origins, checks, first.file or second.file)
        best = second.affinities | {n: max(s, second.affinities.get(n, s)) for n, s in first.affinities.items()}
        del best[one], best[other]
        for name in best:
            groups[name].affinities.pop(one, None)
            groups[name].affinities.pop(other, None)
        for name in sorted(best, key=best.__getitem__, reverse=True)[:_MOST_NEIGHBOURS]:
            file = groups[name].file
            if self._is_within_reach(one, name, best[name]) and not (file and joined.file and file != joined.file):
                total = self._mean(first, name) * len(first.members) + self._mean(second, name) * len(second.members)
                self._connect(one, name, total / len(joined.members))

    def _mean(self, group: _Group, name: int) -> float:
        if name in group.affinities:
            return group.affinities[name]
        ours, theirs = self._sample(group), self._sample(self._groups[name])
        scores = [affinity(one, other, self._thresholds) for one in ours for other in theirs]
        return sum(scores) / len(scores)

    def _sample(self, group: _Group) -> list[Claim]:
        return [self._claims[position] for position in group.members[:: 1 + len(group.members) // _SAMPLE]]
