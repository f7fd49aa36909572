"""From the values of `--files` to the entries of `files_allowed`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from sandbox.base.errors import UsageError
from sandbox.base.files import real_path
from sandbox.base.globs import expand_braces

_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def parse_entries(root: Path, values: Iterable[str]) -> list[str]:
    """Distinct files, folders and globs, relative to the root."""
    entries = []
    for value in values:
        for part in _split(root, value):
            entries += [_relative(root, entry) for entry in expand_braces(part)]
    return list(dict.fromkeys(entries))


def _split(root: Path, value: str) -> list[str]:
    """A value is a comma-separated list, unless a file has that very name."""
    parts = [value] if os.path.lexists(root / value) else _COMMA_OUTSIDE_BRACES.split(value)
    return [part.strip() for part in parts if part.strip()]


def _relative(root: Path, entry: str) -> str:
    """Git and the hooks both name a file by its real path, so links in an entry are resolved here."""
    path = real_path(root / entry)
    if not path.is_relative_to(root):
        raise UsageError(f"--files {entry} is outside the project {root}; name paths within it, or pass --root")
    return os.fspath(path.relative_to(root)) + ("/" if entry.endswith("/") else "")
