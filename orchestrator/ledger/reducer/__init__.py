"""Groups the findings that say the same thing.

1. `claims` joins the findings that have one exact signature, and `words` gives each claim a word vector.
2. `candidates` picks the pairs of claims that are worth comparing, and `similarity` scores a pair.
3. `clustering` joins claims by average linkage.
4. Links, which come from a saved report or a model's second opinion, join what is still apart.

Every step orders its input by content, so the order of the findings cannot change the result.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from orchestrator.ledger.reducer.candidates import Pair, candidate_pairs, distant_pairs
from orchestrator.ledger.reducer.claims import Claim, claims_of
from orchestrator.ledger.reducer.clustering import Clustering
from orchestrator.ledger.reducer.similarity import Thresholds, affinity, affinity_anywhere
from workers.contract.finding import Finding

_DEFAULT_THRESHOLDS = Thresholds()
_DOUBT_MARGIN = 0.11
"""How far below the threshold a pair is still worth a second opinion."""


def reduce_findings(
    findings: Iterable[Finding], links: Iterable[tuple[str, str]] = (), thresholds: Thresholds = _DEFAULT_THRESHOLDS
) -> list[list[Finding]]:
    """Every finding in exactly one group. `links` pairs the keys of findings that are known to be the same."""
    claims = claims_of(findings)
    groups = [
        [finding for position in cluster for finding in claims[position].findings]
        for cluster in Clustering(claims, thresholds).run()
    ]
    links = list(links)
    return _joined_by_links(groups, links) if links else groups


class _NearMiss(NamedTuple):
    shortfall: float
    positions: Pair


def doubtful_pairs(findings: Iterable[Finding], limit: int) -> list[tuple[Finding, Finding]]:
    """Findings of separate issues that came closest to being merged, the closest first; one pair for two issues.

    Those that only their places kept apart are among them.
    """
    claims = claims_of(findings)
    clustering = Clustering(claims, _DEFAULT_THRESHOLDS)
    group_of = {position: group[0] for group in clustering.run() for position in group}
    misses: dict[Pair, list[_NearMiss]] = defaultdict(list)
    for one, other in candidate_pairs(claims):
        first, second = sorted((group_of[one], group_of[other]))
        if first != second and clustering.may_join(first, second):
            shortfall = -affinity(claims[one], claims[other], _DEFAULT_THRESHOLDS)
            if shortfall < _DOUBT_MARGIN:
                misses[first, second].append(_NearMiss(shortfall, (one, other)))
    for one, other in distant_pairs(claims):
        first, second = sorted((group_of[one], group_of[other]))
        if first != second and (score := affinity_anywhere(claims[one], claims[other], _DEFAULT_THRESHOLDS)) > 0:
            misses[first, second].append(_NearMiss(_DOUBT_MARGIN - score / 2, (one, other)))
    closest = heapq.nsmallest(limit, map(min, misses.values()))
    return [(_representative(claims[one]), _representative(claims[other])) for _, (one, other) in closest]


def _representative(claim: Claim) -> Finding:
    return min(claim.findings, key=lambda finding: finding.key)


def _joined_by_links(groups: list[list[Finding]], links: list[tuple[str, str]]) -> list[list[Finding]]:
    """Union-find over the groups. A link that names a finding which is not here is ignored."""
    parent = list(range(len(groups)))
    group_of = {finding.key: number for number, group in enumerate(groups) for finding in group}

    def root(number: int) -> int:
        while parent[number] != number:
            parent[number] = parent[parent[number]]
            number = parent[number]
        return number

    for one, other in links:
        if one in group_of and other in group_of:
            parent[root(group_of[one])] = root(group_of[other])
    joined: dict[int, list[Finding]] = defaultdict(list)
    for number, group in enumerate(groups):
        joined[root(number)] += group
    return list(joined.values())
