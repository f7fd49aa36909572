"""JSON and TOML from outside, within limits, and the one way in which JSON is written.

Whatever is refused raises ValueError.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_SIZE = 32 << 20
MAX_DEPTH = 100


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def as_text(source: str | bytes) -> str:
    if len(source) > MAX_SIZE:
        raise ValueError(f"it is larger than {MAX_SIZE >> 20} MiB")
    text = source if isinstance(source, str) else source.decode(json.detect_encoding(source))
    return text.removeprefix("\ufeff")


def load_json(source: str | bytes) -> Any:
    try:
        return _shallow(json.loads(as_text(source), object_pairs_hook=_without_repeats))
    except RecursionError:
        raise _too_deep() from None


def load_toml(source: str) -> Any:
    import tomllib

    try:
        return _shallow(tomllib.loads(source.replace("\r\n", "\n").replace("\r", "\n")))
    except RecursionError:
        raise _too_deep() from None
    except tomllib.TOMLDecodeError as error:
        unseen = "; remove its ``` lines" * ("```" in source) + "; replace its no-break spaces" * ("\xa0" in source)
        raise ValueError(f"{error}{unseen}") from error


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Readers disagree on which of two equal keys counts, so a policy must not pick one."""
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} appears twice")
        members[key] = value
    return members


def _shallow(document: object) -> object:
    """The document itself, once it is known to be no deeper than the limit."""
    level = [document]
    for _ in range(MAX_DEPTH):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return document
        level = [member for container in containers for member in container]  # type: ignore[attr-defined]
    raise _too_deep()


def _too_deep() -> ValueError:
    return ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
