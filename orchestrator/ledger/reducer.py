"""Groups the findings that say the same thing: by exact signature, then by average-linkage clustering."""

import heapq
from collections.abc import Iterable, Sequence

from orchestrator.ledger.candidates import candidate_pairs
from orchestrator.ledger.claims import Claim, claims_of
from orchestrator.ledger.clustering import Clustering
from orchestrator.ledger.similarity import NEVER, Thresholds, affinity
from workers.finding import Finding

_THRESHOLDS = Thresholds()
_DOUBT = 0.11
"""How far below the threshold a pair is still worth a second opinion."""


def reduce_findings(
    findings: Iterable[Finding], links: Iterable[tuple[str, str]] = (), thresholds: Thresholds = _THRESHOLDS
) -> list[list[Finding]]:
    """Every finding in exactly one group. `links` pairs the keys of findings that are known to be the same."""
    claims = claims_of(findings)
    groups = Clustering(claims, thresholds).run()
    return [[f for position in group for f in claims[position].findings] for group in _linked(groups, claims, links)]


def doubtful_pairs(findings: Iterable[Finding], limit: int) -> list[tuple[Finding, Finding]]:
    """Findings of separate issues that came closest to being merged, the closest first; one pair for two issues."""
    claims = claims_of(findings)
    clustering = Clustering(claims, _THRESHOLDS)
    group_of = {position: group[0] for group in clustering.run() for position in group}
    closest: dict[tuple[int, int], tuple[float, int, int]] = {}
    for one, other in candidate_pairs(claims):
        first, second = sorted((group_of[one], group_of[other]))
        score = affinity(claims[one], claims[other], _THRESHOLDS)
        if first != second and score > -_DOUBT and clustering.objection(first, second) < -NEVER:
            closest[first, second] = min((-score, one, other), closest.get((first, second), (-NEVER, 0, 0)))
    return [(_spokesman(claims[a]), _spokesman(claims[b])) for _, a, b in heapq.nsmallest(limit, closest.values())]


def _spokesman(claim: Claim) -> Finding:
    return min(claim.findings, key=lambda finding: finding.key)


def _linked(groups: list[list[int]], claims: Sequence[Claim], links: Iterable[tuple[str, str]]) -> list[list[int]]:
    if not (links := list(links)):
        return groups
    parent = list(range(len(groups)))
    group_of = {f.key: n for n, group in enumerate(groups) for position in group for f in claims[position].findings}

    def root(number: int) -> int:
        while parent[number] != number:
            parent[number] = number = parent[parent[number]]
        return number

    for one, other in links:
        if one in group_of and other in group_of:
            parent[root(group_of[one])] = root(group_of[other])
    joined: dict[int, list[int]] = {}
    for number, group in enumerate(groups):
        joined.setdefault(root(number), []).extend(group)
    return list(joined.values())
