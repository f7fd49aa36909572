"""JSON from models and from the programs around them, where any value may have any type."""

import json
import math
import re
from typing import Any

_OPENING = re.compile(r'\{\s*"')
# Each failed attempt may scan to the end of the text, so their number is bounded.
_MOST_FALSE_STARTS = 500
_LARGEST_AMOUNT = 1e12


def objects_in(text: str) -> tuple[list[dict[str, Any]], str]:
    """The outermost JSON objects in a text, and the text around them. Fences need no care: they are just more text."""
    objects, around = [], []
    position = end_of_last_object = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (opening := _OPENING.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
        except RecursionError:
            # Each further start would dive as deep again, and the newer a Python is, the deeper it goes.
            break
        except ValueError:
            position = opening.end() - 1
            false_starts += 1
        else:
            objects.append(value)
            around.append(text[end_of_last_object : opening.start()])
            end_of_last_object = position
    return objects, " ".join([*around, text[end_of_last_object:]])


def object_from(data: str | bytes) -> dict[str, Any]:
    """The JSON object in `data`, or an empty one if it holds anything else."""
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


def as_count(value: object) -> int:
    return int(as_amount(value))


def _finite(literal: str) -> float | None:
    return number if math.isfinite(number := float(literal)) else None


def _merge_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key adds to a list, and otherwise leaves the first value, so that a later key erases no finding."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(result.get(key), list):
            result[key] += as_list(value)
        else:
            result.setdefault(key, value)
    return result


_DECODER = json.JSONDecoder(
    strict=False, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_merge_repeated_keys
)
