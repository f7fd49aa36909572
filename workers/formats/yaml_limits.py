"""Refuses YAML that would stall whatever loads or walks it: aliases multiply what they repeat."""

from typing import NamedTuple

import yaml

from sandbox.base.files import MEBIBYTE

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
LOADING_ERRORS = (yaml.YAMLError, LookupError, AttributeError, TypeError, OverflowError)
"""PyYAML lets the built-in errors through for a value that does not fit its tag, such as `!!bool x`."""


class _Size(NamedTuple):
    values: int
    characters: int


def check_size(text: str, *, most_levels: int, most_values: int, most_mebibytes: int) -> None:
    """Stops at the first event past a limit. An alias counts as all that it stands for, each time that it is used."""
    too_deep = f"it is nested more than {most_levels} deep; flatten it"
    values = characters = 0
    # The collections that are open, each with its anchor and the size of the document before it.
    unclosed: list[tuple[str | None, _Size]] = []
    anchored: dict[str | None, _Size] = {}
    for event in yaml.parse(text, LOADER):
        added = _Size(0, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, _Size(values, characters)))
            added = _Size(1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            anchored[anchor] = _Size(values - before.values, characters - before.characters)
        elif isinstance(event, yaml.ScalarEvent):
            added = anchored[event.anchor] = _Size(1, len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _ in unclosed):
                raise ValueError(too_deep)
            added = anchored.get(event.anchor, _Size(1, 0))
        values += added.values
        characters += added.characters
        if len(unclosed) > most_levels:
            raise ValueError(too_deep)
        if values > most_values or characters > most_mebibytes * MEBIBYTE:
            raise ValueError(
                f"with its aliases it holds over {most_values:,} values or {most_mebibytes} MiB; shorten it"
            )
