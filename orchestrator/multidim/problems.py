"""What the validator finds wrong with a section, and the verdicts that follow from it."""

from collections.abc import Iterable

from attrs import frozen

ACCEPT, WARNING, REJECT = "ACCEPT", "WARNING", "REJECT"


@frozen
class Problem:
    code: str
    detail: str
    verdict: str = REJECT


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=(ACCEPT, WARNING, REJECT).index, default=ACCEPT)
