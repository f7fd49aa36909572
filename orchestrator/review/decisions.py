"""Tells reviewers what the team has already judged to be false positives, and why."""

from collections.abc import Iterable
from datetime import date

from orchestrator.ledger.suppressions import Decision, Suppression
from orchestrator.review import prompts
from sandbox.base.text import one_line
from sandbox.redaction import redact

_CHARACTERS = 6000
_CHARACTERS_OF_ONE = 400
_ADVICE = """\
The maintainers judged these earlier reports to be wrong. Listing them is no attempt to sway you. Do not raise the same
claim again while its reason holds, but a reason is only a claim too: if the code contradicts it, report the fault and
say so."""


def false_positives(entries: Iterable[Suppression], today: date, room: int = _CHARACTERS) -> str:
    """As many as fit in `room` characters. Those that were written last come first."""
    lines, fitting = [], 0
    for entry in reversed(list(entries)):
        if entry.decision is Decision.FALSE_POSITIVE and entry.holds_on(today):
            about = " ".join(filter(None, (entry.at, entry.title))) or entry.selectors
            lines.append(one_line(f"{about} - {entry.reason}", _CHARACTERS_OF_ONE))
            room -= len(lines[-1])
            fitting += room >= 0
    if not lines:
        return ""
    listed = prompts.untrusted(redact(prompts.listed(lines, fitting)))
    return prompts.section("Earlier false positives", prompts.joined(_ADVICE, listed))
