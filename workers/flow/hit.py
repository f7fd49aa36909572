"""What the analysis reports. The adapter adds the words of the rule to make a finding."""

from collections.abc import Sequence
from typing import NamedTuple


class Step(NamedTuple):
    file: str
    line: int
    what: str


class Hit(NamedTuple):
    rule: str
    """The id of its findings, such as `py-sql-injection`."""
    weakness: str
    """The id of its rule."""
    severity: str
    file: str
    line: int
    end_line: int
    steps: Sequence[Step]
    """The path of a traced value, from its source to the sink."""
    confidence: str = ""
    untraced: bool = False
    """The call is dangerous, but no source was found for what it is given."""
    also_at: Sequence[int] = ()
    """Other lines of the file with the same fault."""
    lowered: bool = False
    """It would rank higher if the project were not a released package."""
    sites: Sequence[tuple[str, int]] = ()
    """Each place that brings it about: the first call that hands an outside value on, or else its own line."""
