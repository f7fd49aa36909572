"""JSON from models and from the programs around them, where any value may have any type."""

import json
import math
import re
from typing import Any

_OPENING = re.compile(r'\{\s*"')
_MOST_FALSE_STARTS = 500
_LARGEST_AMOUNT = 1e12


def objects_in(text: str) -> tuple[list[dict[str, Any]], str]:
    """The outermost JSON objects in a text, and the text around them. Fences need no care: they are just more text."""
    objects, around, position, taken, false_starts = [], [], 0, 0, 0
    while false_starts < _MOST_FALSE_STARTS and (opening := _OPENING.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position, false_starts = opening.end() - 1, false_starts + 1
        else:
            objects.append(value)
            around.append(text[taken : opening.start()])
            taken = position
    return objects, " ".join([*around, text[taken:]])


def object_from(data: str | bytes) -> dict[str, Any]:
    """The object that `data` is, or an empty one."""
    try:
        return as_object(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_amount(value: object) -> float:
    """A count or a cost. Nonsense is zero, so that no reply can refill a budget."""
    try:
        amount = float(value) if isinstance(value, int | float | str) else 0.0
    except (ValueError, OverflowError):
        return 0.0
    return min(amount, _LARGEST_AMOUNT) if amount > 0 else 0.0


def _finite(literal: str) -> float | None:
    return number if math.isfinite(number := float(literal)) else None


def _losing_nothing(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key adds to a list, and otherwise leaves the first value standing."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(result.get(key), list):
            result[key] += as_list(value)
        else:
            result.setdefault(key, value)
    return result


_DECODER = json.JSONDecoder(
    strict=False, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_losing_nothing
)
