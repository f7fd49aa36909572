"""The one converter through which records cross a boundary: journal, cache, report or subprocess."""

import hashlib
import json
from typing import Any

from cattrs.preconf.json import make_converter

converter = make_converter(omit_if_default=True)


def to_json(record: object) -> str:
    """Compact ASCII JSON, in which even a file name that is not UTF-8 survives."""
    return json.dumps(converter.unstructure(record), separators=(",", ":"), sort_keys=True)


def digest(*parts: Any) -> str:
    """A hash of records and JSON values, for keys that must change when any of them does."""
    text = json.dumps(parts, separators=(",", ":"), sort_keys=True, default=converter.unstructure)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def text_digest(text: str, length: int) -> str:
    """The first `length` hexadecimal digits of the text's SHA-256. Saved reports hold these, so it must not change."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
