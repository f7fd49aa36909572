"""The pairs of claims worth comparing: a bounded number for each claim, however crowded its file."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.ledger.reducer.claims import Claim
from workers.contract.finding import Severity

_NEIGHBOURS = 10
"""How many of the claims that follow it in the file a claim is compared with."""
_FARTHEST_LINES = 30
_CROWDED_LINES = 3
"""Where all of a claim's neighbours lie within this many lines, its match may be further down the list."""

_MOST_FOR_EVERY_PAIR = 48
"""Among this few claims, a search by words would cost more than comparing them all."""
_RAREST_WORDS = 8
_NEAREST_HOLDERS = 6
"""How many of the claims that share a word are counted, on either side of the one that seeks a match."""
_BEST_MATCHES = 8

Pair = tuple[int, int]
"""Two positions in the list of claims, the lower first."""


def candidate_pairs(claims: Sequence[Claim]) -> Iterator[Pair]:
    """`claims` must be sorted by file and line. A pair may come twice."""
    everything = range(len(claims))
    for file, group in itertools.groupby(everything, key=lambda position: claims[position].file):
        in_file = list(group)
        if file is None:
            yield from _by_words(claims, seekers=in_file, among=everything)
            continue
        lines = {position: line for position in in_file if (line := claims[position].line)}
        without_line = [position for position in in_file if position not in lines]
        yield from _by_place(claims, lines)
        yield from _by_words(claims, seekers=without_line + _crowded(lines), among=in_file)


def distant_pairs(claims: Sequence[Claim]) -> Iterator[Pair]:
    """Claims above NOTE that share rare words, in different files or far apart in one.

    A rule that fires in the same words in several files says nothing that could tie two of its hits together.
    """
    files_of = defaultdict(set)
    for claim in claims:
        for check in claim.checks:
            files_of[check, claim.title].add(claim.file)
    telling = [
        position
        for position, claim in enumerate(claims)
        if claim.file
        and any(finding.severity > Severity.NOTE for finding in claim.findings)
        and all(len(files_of[check, claim.title]) == 1 for check in claim.checks)
    ]
    for pair in _by_words(claims, seekers=telling, among=telling):
        one, other = (claims[position] for position in pair)
        is_far = abs((one.line or 0) - (other.line or 0)) > _FARTHEST_LINES and one.checks.isdisjoint(other.checks)
        if one.file != other.file or is_far:
            yield pair


def _by_place(claims: Sequence[Claim], lines: dict[int, int]) -> Iterator[Pair]:
    """Each claim with the next few in the file, and with the next few that have a weakness of the same family."""
    by_family = defaultdict(list)
    if len(lines) > _NEIGHBOURS:
        for position in lines:
            for family in claims[position].kind.families:
                by_family[family].append(position)
    yield from _following(list(lines), lines, skipped=0)
    for positions in by_family.values():
        yield from _following(positions, lines, skipped=_NEIGHBOURS)


def _following(positions: list[int], lines: dict[int, int], *, skipped: int) -> Iterator[Pair]:
    """Without the pairs that are at most `skipped` positions apart."""
    for following, one in enumerate(positions, 1):
        last_line, last_skipped = lines[one] + _FARTHEST_LINES, one + skipped
        for other in positions[following : following + _NEIGHBOURS]:
            if lines[other] > last_line:
                break
            if other > last_skipped:
                yield one, other


def _crowded(lines: dict[int, int]) -> list[int]:
    positions = list(lines)
    with_last_neighbour = zip(positions, positions[_NEIGHBOURS:], strict=False)
    return [one for one, last in with_last_neighbour if lines[last] - lines[one] <= _CROWDED_LINES]


def _by_words(claims: Sequence[Claim], *, seekers: list[int], among: Sequence[int]) -> Iterator[Pair]:
    """Each seeker with the claims that share most of its rarest words."""
    if not seekers:
        return
    if len(among) <= _MOST_FOR_EVERY_PAIR:
        yield from {_pair(one, other) for one in seekers for other in among if one != other}
        return
    holders_of = defaultdict(list)
    for position in among:
        for word in claims[position].words:
            holders_of[word].append(position)
    for seeker in seekers:
        shared = [holders for word in claims[seeker].words if len(holders := holders_of[word]) > 1]
        shared.sort(key=len)
        near: list[int] = []
        for holders in shared[:_RAREST_WORDS]:
            middle = bisect.bisect_left(holders, seeker)
            first = middle - _NEAREST_HOLDERS if middle > _NEAREST_HOLDERS else 0
            near += holders[first : middle + _NEAREST_HOLDERS + 1]
        votes = Counter(near)
        votes.pop(seeker, None)
        # Not `most_common`, whose heap is slower than sorting so few.
        for other in sorted(votes, key=votes.__getitem__, reverse=True)[:_BEST_MATCHES]:
            yield (seeker, other) if seeker < other else (other, seeker)


def _pair(one: int, other: int) -> Pair:
    return (one, other) if one < other else (other, one)
