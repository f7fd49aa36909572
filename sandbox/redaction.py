"""Keeps secret values out of reports, logs, journals and anything that is sent away."""

from collections.abc import Iterable
from functools import lru_cache

from sandbox.secret_spans import Span
from sandbox.secret_spans.named import named_values, setting_values
from sandbox.secret_spans.shapes import shaped_values, shapes_to_try
from sandbox.secret_spans.tokens import tokens
from sandbox.secret_spans.values import all_values

MASK = "[REDACTED]"

# A shorter value would be found all over the text.
_SHORTEST_KNOWN = 4


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Mask the `known` values and whatever looks like a secret, keeping the code around it and its line count."""
    for value in sorted(known, key=len, reverse=True):
        if len(value) >= _SHORTEST_KNOWN:
            text = text.replace(value, MASK + "\n" * value.count("\n"))
    for shape in shapes_to_try(text):
        text = _masked(text, shaped_values(text, shape))
    text = _masked(text, named_values(text))
    return _masked(text, tokens(text))


def redact_settings(text: str) -> str:
    """`redact` for a configuration file, whose values need no quotes."""
    return redact(_masked(text, setting_values(text)))


@lru_cache(maxsize=1024)
def mask_values(code: str) -> str:
    """Mask every value in code that is known to hold a secret. Excerpts overlap, so most lines come again."""
    return redact("\n".join(_masked(line, all_values(line)) for line in code.split("\n")))


def literal_values(code: str) -> list[str]:
    """The values that `mask_values` would hide."""
    return [line[start:end] for line in code.split("\n") for start, end in all_values(line)]


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], MASK, "\n" * text.count("\n", start, end)]
        position = end
    return "".join(pieces) + text[position:]
