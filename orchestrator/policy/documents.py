"""JSON and TOML from outside, within limits, and the one way in which JSON is written.

Whatever is refused raises ValueError.
"""

from __future__ import annotations

import json

from sandbox.base.nesting import check_depth, parse_toml, too_deep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_SIZE = 32 << 20


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def as_text(source: str | bytes) -> str:
    if len(source) > MAX_SIZE:
        raise ValueError(f"it is larger than {MAX_SIZE >> 20} MiB")
    text = source if isinstance(source, str) else source.decode(json.detect_encoding(source))
    return text.removeprefix("\ufeff")


def load_json(source: str | bytes) -> Any:
    try:
        document = json.loads(as_text(source), object_pairs_hook=_without_repeats)
    except RecursionError:
        raise too_deep() from None
    check_depth(document)
    return document


def load_toml(source: str) -> Any:
    return parse_toml(source.replace("\r\n", "\n").replace("\r", "\n"))


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Readers disagree on which of two equal keys counts, so a policy must not pick one."""
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} appears twice")
        members[key] = value
    return members
