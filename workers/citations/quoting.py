"""Makes a piece of the target's code fit to show in evidence or in a summary."""

from sandbox.base.text import one_line
from sandbox.redaction import redact

_WIDEST = 120
_LONGEST_REDACTED = 2400


def code_as_shown(code: str) -> str:
    """Clipping comes last, so that it cannot cut a secret into something that is no longer recognised."""
    return one_line(redact(code[:_LONGEST_REDACTED]), _WIDEST)
