"""The affinity of two claims: above zero they seem to be one fault.

It is the cosine of their words, plus a bonus for a shared weakness, less a threshold that grows with their distance.
"""

import enum
import math
from functools import lru_cache

from attrs import frozen

from orchestrator.ledger.reducer.claims import Claim, Kind
from workers.contract.weaknesses import are_related, is_vague

_NEVER = -1000.0
"""Low enough to outweigh every other pair in the mean of two groups."""
_ENOUGH_WORDING = 0.5
"""Rule messages and models repeat themselves from one fault to the next, so more than this proves nothing more."""
_SAME_FILE_BONUS = 0.04
_SAME_QUOTE_BONUS = 0.045
"""All that two quotes of one line count for, however long it is. It is never enough by itself."""
_SCOPE_FACTOR = 3
"""A line counts this many times less inside one function, and this many times more between two."""
_OVERLAP_FACTOR = 2
"""A line counts this many times less between two ranges that overlap."""
_FARTHEST_OVERLAP = 15
"""Ranges that start further apart overlap only because one of them cites a whole function or file."""


class WeaknessMatch(enum.IntEnum):
    """How close the weaknesses of two claims are."""

    OTHER = 0
    UNKNOWN = 1
    RELATED = 2
    SAME = 3


# What a match of weaknesses adds when both claims have a line, and when one of them has none.
_PLACED_BONUS = {
    WeaknessMatch.OTHER: -0.2,
    WeaknessMatch.UNKNOWN: 0.0,
    WeaknessMatch.RELATED: 0.34,
    WeaknessMatch.SAME: 0.39,
}
_UNPLACED_BONUS = {
    WeaknessMatch.OTHER: -0.15,
    WeaknessMatch.UNKNOWN: 0.0,
    WeaknessMatch.RELATED: 0.06,
    WeaknessMatch.SAME: 0.06,
}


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
    if (one.file and other.file and one.file != other.file) or (one.topic and _exclude_each_other(one, other)):
        return _NEVER
    wording, related = _shared_wording(one, other), weakness_match(one.kind, other.kind)
    if one.line is None or other.line is None:
        same_file = _SAME_FILE_BONUS if one.file and other.file else 0.0
        return wording + _UNPLACED_BONUS[related] + same_file - thresholds.unplaced
    distance: float = abs(one.line - other.line)
    if one.scope and one.scope == other.scope and related is WeaknessMatch.SAME:
        # In one function, one source cites where a query is built and another where it is run.
        distance /= _SCOPE_FACTOR
    elif one.scope and other.scope and one.scope != other.scope:
        distance *= _SCOPE_FACTOR
    elif other.line <= one.end_line and one.line <= other.end_line and distance <= _FARTHEST_OVERLAP:
        distance /= _OVERLAP_FACTOR
    return wording + _PLACED_BONUS[related] - thresholds.placed - thresholds.per_line * distance


def affinity_anywhere(one: Claim, other: Claim, thresholds: Thresholds) -> float:
    """By what they say alone, as for a cause in one file and its effect in another."""
    if _exclude_each_other(one, other):
        return _NEVER
    return _shared_wording(one, other) + _UNPLACED_BONUS[weakness_match(one.kind, other.kind)] - thresholds.unplaced


@lru_cache(maxsize=1 << 14)
def weakness_match(one: Kind, other: Kind) -> WeaknessMatch:
    """By CWE, or by the weakness that their words name."""
    found = _closest_match(one.weaknesses, other.weaknesses)
    if found >= WeaknessMatch.RELATED:
        return found
    if not one.named_weaknesses.isdisjoint(other.named_weaknesses):
        return WeaknessMatch.RELATED
    if one.has_own_words and other.has_own_words and is_vague(one.cwe) and is_vague(other.cwe):
        # Two reviewers give a catch-all to anything that is wrong with a line.
        return found
    if found is WeaknessMatch.UNKNOWN and one.cwe and other.cwe and are_related(one.cwe, other.cwe):
        return WeaknessMatch.RELATED
    return found


def _exclude_each_other(one: Claim, other: Claim) -> bool:
    """A licence and an advisory, two advisories, or two secrets.

    A secret stands in one statement, where a flow spans several.
    """
    ours, theirs = one.topic, other.topic
    if not (ours and theirs):
        return False
    if (ours.is_advisory and theirs.is_about_licence) or (ours.is_about_licence and theirs.is_advisory):
        return True
    if ours.advisories and theirs.advisories and ours.advisories.isdisjoint(theirs.advisories):
        return True
    if ours.secret_anchor and theirs.secret_anchor:
        return one.line != other.line and ours.secret_anchor != theirs.secret_anchor
    return False


def _shared_wording(one: Claim, other: Claim) -> float:
    if one.title == other.title:
        return _ENOUGH_WORDING
    ours, theirs = one.words, other.words
    bonus = 0.0
    if one.own_words is not None and other.own_words is not None:
        ours, theirs = one.own_words, other.own_words
        bonus = _SAME_QUOTE_BONUS if one.line == other.line else 0.0
        shared = frozenset(ours.keys() & theirs.keys())
    else:
        shared = one.vocabulary & other.vocabulary
    if not shared:
        return bonus
    # `fsum` does not depend on the order of a set, which changes from process to process.
    return min(_ENOUGH_WORDING, bonus + math.fsum([ours[word] * theirs[word] for word in shared]))


def _closest_match(ours: frozenset[str], theirs: frozenset[str]) -> WeaknessMatch:
    if not ours or not theirs:
        return WeaknessMatch.UNKNOWN
    if ours & theirs:
        return WeaknessMatch.SAME
    return (
        WeaknessMatch.RELATED
        if any(are_related(one, other) for one in ours for other in theirs)
        else WeaknessMatch.OTHER
    )
