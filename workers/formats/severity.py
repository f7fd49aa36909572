"""Severity words, as people, tools and models write them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from workers.contract.finding import Severity

_WORDS = {
    Severity.UGLY: "ugly, catastrophic",
    Severity.BLOCKER: (
        "blocker, blockers, blocking, critical, crit, fatal, severe, high, major, error, must fix, p0, p1"
    ),
    Severity.NON_BLOCKING: (
        "non blocking, nonblocking, non blocker, nonblocker, not blocking, not a blocker, non critical, "
        "medium, med, moderate, warning, warn, minor, low, should fix, p2, p3"
    ),
    Severity.NOTE: (
        "note, info, information, informational, nit, nitpick, style, suggestion, hint, trivial, negligible, none, p4"
    ),
}
_SEVERITY_OF = {word: severity for severity, words in _WORDS.items() for word in words.split(", ")}
# The longest first, so that `non blocking` is not read as `blocking`.
_KNOWN_WORD = re.compile(rf"\b(?:{'|'.join(sorted(_SEVERITY_OF, key=len, reverse=True))})\b")
_NEUTRAL_WORDS = frozenset({"very", "to", "or", "severity", "priority", "risk", "impact", "level"})
"""They may stand beside a known word. Any other could reverse it, as in `not low`."""
_PREFIX = re.compile(r"(?i)^\W*severity\W+")
_START_OF_REMARK = re.compile(r"(?<=\w)[*_`\]]* ?(?:[(:;,]| [-\u2013\u2014] )")
_LONGEST_TEXT = 200


class ParsedSeverity(NamedTuple):
    severity: Severity
    note: str | None = None
    """Set when the text was not understood."""


def parse_severity(text: str | None) -> ParsedSeverity:
    """What is not understood is a BLOCKER, so that nothing passes by a typo."""
    if not text:
        return ParsedSeverity(Severity.BLOCKER, "no severity was given; counted as BLOCKER")
    if severity := _severity_of(text[:_LONGEST_TEXT]):
        return ParsedSeverity(severity)
    return ParsedSeverity(Severity.BLOCKER, f"unknown severity {text[:60]!r}; counted as BLOCKER")


@lru_cache(maxsize=256)
def _severity_of(text: str) -> Severity | None:
    """The label comes first and a remark may follow it: `NOTE (not critical)`. Of `medium/high`, the worse counts."""
    text = _PREFIX.sub("", unicodedata.normalize("NFKC", text))
    label = _START_OF_REMARK.split(text, maxsplit=1)[0]
    words = " ".join(re.findall(r"[a-z0-9]+", label.lower()))
    if not _NEUTRAL_WORDS.issuperset(_KNOWN_WORD.sub("", words).split()):
        return None
    return max((_SEVERITY_OF[word] for word in _KNOWN_WORD.findall(words)), default=None)
