"""How strongly two claims seem to be one. Above zero they are; the scale is that of a cosine."""

import enum
import math
from functools import lru_cache

from attrs import frozen

from orchestrator.ledger.claims import Claim
from workers.weaknesses import are_related

NEVER = -1000.0
FARTHEST = 30
"""Lines between two claims beyond which they are not compared."""

_ENOUGH_WORDING = 0.5
"""Rule messages and models repeat themselves from one fault to the next, so more than this proves nothing more."""
_LONGEST_RANGE = 15
_SAME_FILE = 0.04


class Kinship(enum.IntEnum):
    OTHER = 0
    UNKNOWN = 1
    RELATED = 2
    SAME = 3


# What each kinship adds, for claims that both have a line and for the rest.
_PLACED = (-0.2, 0.0, 0.34, 0.39)
_UNPLACED = (-0.15, 0.0, 0.06, 0.06)


@frozen(kw_only=True)
class Thresholds:
    """`benchmarks.duplicates` cross-validates these."""

    unplaced: float = 0.115
    """The share of wording that two claims need when one of them has no line."""
    placed: float = 0.09
    """The same for two claims on one line."""
    per_line: float = 0.055
    """What each line between them adds to that."""


def affinity(one: Claim, other: Claim, thresholds: Thresholds) -> float:
    if _exclude_each_other(one, other):
        return NEVER
    wording = _shared_wording(one, other)
    if one.line is None or other.line is None:
        same_file = _SAME_FILE if one.file and other.file else 0.0
        return wording + _UNPLACED[kinship(one, other)] + same_file - thresholds.unplaced
    kin = kinship(one, other)
    distance: float = abs(one.line - other.line)
    if kin is Kinship.SAME and one.scope and one.scope == other.scope:
        # In one function, one source cites where a query is built and another where it is run.
        distance /= 3
    elif one.scope and other.scope and one.scope != other.scope:
        distance *= 3
    elif distance <= _LONGEST_RANGE and max(one.line, other.line) <= min(one.end_line, other.end_line):
        distance /= 2
    return wording + _PLACED[kin] - thresholds.placed - thresholds.per_line * distance


def kinship(one: Claim, other: Claim) -> Kinship:
    """By CWE, or by the weakness that their words name."""
    found = _closest(one.weaknesses, other.weaknesses)
    if found >= Kinship.RELATED:
        return found
    if not one.named.isdisjoint(other.named):
        return Kinship.RELATED
    if found is Kinship.UNKNOWN and one.cwe and other.cwe and are_related(one.cwe, other.cwe):
        return Kinship.RELATED
    return found


def _exclude_each_other(one: Claim, other: Claim) -> bool:
    """Two files, two advisories, or two secrets: a secret stands in one statement, where a flow spans several."""
    return bool(
        (one.file != other.file and one.file and other.file)
        or (one.advisories and other.advisories and one.advisories.isdisjoint(other.advisories))
        or (one.line != other.line and one.secret and other.secret and one.secret != other.secret)
    )


def _shared_wording(one: Claim, other: Claim) -> float:
    if one.title == other.title:
        return _ENOUGH_WORDING
    ours, theirs = one.words, other.words
    # `fsum` does not depend on the order of a set, which changes from process to process.
    return min(_ENOUGH_WORDING, math.fsum([ours[word] * theirs[word] for word in ours.keys() & theirs.keys()]))


@lru_cache(maxsize=1 << 14)
def _closest(ours: frozenset[str], theirs: frozenset[str]) -> Kinship:
    if not ours or not theirs:
        return Kinship.UNKNOWN
    if ours & theirs:
        return Kinship.SAME
    return Kinship.RELATED if any(are_related(one, other) for one in ours for other in theirs) else Kinship.OTHER
