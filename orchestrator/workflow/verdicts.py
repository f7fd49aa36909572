"""Reading `VERDICT:` lines. Whatever is not exactly a known verdict approves nothing."""

import enum
import re
from collections.abc import Iterable


class Verdict(enum.StrEnum):
    """From the mildest to the strictest."""

    PASS = "PASS"
    PASS_WITH_NOTES = "PASS_WITH_NOTES"
    REVIEW_UNAVAILABLE = "REVIEW_UNAVAILABLE"
    REFUS = "REFUS"
    EXPLOITED = "EXPLOITED"
    """Only an audit report says this."""


PASSING = (Verdict.PASS, Verdict.PASS_WITH_NOTES)

# Any line that looks meant as a verdict is taken up, so that a refusal in bold or in a list is never overlooked.
_LOOKS_LIKE_A_VERDICT = re.compile(r"(?i)[\s#>*_`+-]*verdict[\s*_`]*:")
# The verdict alone on its line, though it may be a Markdown heading, bold or code.
_EXACT = re.compile(r"\s*(?:#+ )?[*`]*VERDICT[*`]*:[\s*`]*([A-Z_]+)[\s*`]*")
_DECLARABLE = (*PASSING, Verdict.REFUS, Verdict.EXPLOITED)
_LONGEST_LINE = 200


def parse_verdict(text: str) -> Verdict:
    """The strictest verdict that a text declares. Raises ValueError if it has none, or a line that is not one."""
    if not (lines := verdict_lines(text)):
        raise ValueError("it has no `VERDICT:` line")
    return strictest(map(_declared, lines))


def verdict_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if _LOOKS_LIKE_A_VERDICT.match(line)]


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.PASS)


def _declared(line: str) -> Verdict:
    line = line.rstrip()
    exact = _EXACT.fullmatch(line) if len(line) <= _LONGEST_LINE else None
    if not exact or exact[1] not in _DECLARABLE:
        raise ValueError(f"{line.strip()[:60]!r} is not a verdict")
    return Verdict(exact[1])
