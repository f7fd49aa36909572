"""The pairs of claims worth comparing: a bounded number for each claim, however crowded its file."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.ledger.claims import Claim
from orchestrator.ledger.similarity import FARTHEST
from workers.weaknesses import family_of

_FEW = 48
"""Up to this many claims without a line, every pair is compared."""
_NEIGHBOURS = 10
_RAREST_WORDS = 8
_PER_WORD = 6
_BEST_MATCHES = 8

Pair = tuple[int, int]


def candidate_pairs(claims: Sequence[Claim]) -> Iterator[Pair]:
    """Positions in `claims`, the lower first. A pair may come twice."""
    everything = range(len(claims))
    for file, group in itertools.groupby(everything, key=lambda position: claims[position].file):
        positions = list(group)
        if file is None:
            yield from _by_words(claims, positions, everything)
            continue
        placed = [position for position in positions if claims[position].line]
        yield from _by_place(claims, placed)
        yield from _by_words(claims, [p for p in positions if not claims[p].line] + _crowded(claims, placed), positions)


def _by_place(claims: Sequence[Claim], placed: list[int]) -> set[Pair]:
    """The next few in the file, and the next few with a weakness of the same family."""
    runs = defaultdict(list, {"": placed})
    if len(placed) > _NEIGHBOURS:
        for position in placed:
            for family in {family_of(weakness) for weakness in claims[position].weaknesses}:
                runs[family].append(position)
    pairs = set()
    for run in runs.values():
        for index, one in enumerate(run, 1):
            horizon = (claims[one].line or 0) + FARTHEST
            pairs.update(
                [(one, other) for other in run[index : index + _NEIGHBOURS] if (claims[other].line or 0) <= horizon]
            )
    return pairs


def _crowded(claims: Sequence[Claim], placed: list[int]) -> list[int]:
    """The claims whose next few neighbours do not even reach past the lines beside them."""
    ahead = zip(placed, placed[_NEIGHBOURS:], strict=False)
    return [one for one, other in ahead if (claims[other].line or 0) - (claims[one].line or 0) <= 3]


def _by_words(claims: Sequence[Claim], seekers: list[int], among: Sequence[int]) -> Iterator[Pair]:
    """For each seeker, the claims that share most of its rarest words."""
    if not seekers:
        return
    if len(among) <= _FEW:
        yield from {(min(one, other), max(one, other)) for one in seekers for other in among if one != other}
        return
    holders = defaultdict(list)
    for position in among:
        for word in claims[position].words:
            holders[word].append(position)
    for one in seekers:
        shared = sorted((lists for word in claims[one].words if len(lists := holders[word]) > 1), key=len)
        votes: Counter[int] = Counter()
        for positions in shared[:_RAREST_WORDS]:
            middle = bisect.bisect_left(positions, one)
            votes.update(positions[max(0, middle - _PER_WORD) : middle + _PER_WORD + 1])
        del votes[one]
        yield from ((min(one, other), max(one, other)) for other, _ in votes.most_common(_BEST_MATCHES))
