"""The map of a project, as the flow engine draws it: functions, entry points, imports and calls.

It is stored as JSON Lines, one file to a line. Each record is a tuple, which makes it a plain array.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

FORMAT = 1
ARTIFACT = f"map-{FORMAT}.jsonl"


class Caller(NamedTuple):
    file: str
    line: int
    """That of the call."""
    function: str
    """Empty for code outside any function."""


class Function(NamedTuple):
    name: str
    """Within its file, such as `Cart.total`."""
    line: int
    end_line: int
    callers: Sequence[Caller] | None = None
    """None in a map whose calls were not resolved. Tests do not count as callers of the code that they test."""


class EntryPoint(NamedTuple):
    line: int
    """That of the function which serves it."""
    function: str
    methods: Sequence[str]
    """In capitals. There are none if the code names none."""
    url: str
    """As it is written, without a prefix that is added elsewhere. Empty if it is not known."""
    is_resolver: bool = False
    """It is a GraphQL or RPC operation, and has no URL of its own."""


class MappedFile(NamedTuple):
    path: str
    language: str
    """The name of its front end."""
    functions: Sequence[Function]
    entry_points: Sequence[EntryPoint]
    packages: Sequence[str]
    """What it imports from outside the project, the standard library included, as its imports spell that."""
    symbols: Sequence[str]
    """What it calls in those packages, such as `yaml.load` or `requests.Session().get`.

    A symbol may be used and yet be absent: one that is only passed on, or that a model knows by another name.
    """
    imports: Sequence[str]
    """The files of the project that it imports."""

    def functions_at(self, lines: Iterable[int]) -> list[Function]:
        """Those that hold one of the lines, the outer before the inner."""
        lines = set(lines)
        return [one for one in self.functions if not lines.isdisjoint(range(one.line, one.end_line + 1))]


CodeMap = Mapping[str, MappedFile]
"""By path. A file that no front end could read is absent."""


def read_map(artifacts: Iterable[Path]) -> CodeMap:
    """Artifacts of any other kind or version are passed over."""
    files: dict[str, MappedFile] = {}
    for file in map(_file, _lines(artifacts)):
        # Two front ends may read one page, as a template and for its scripts.
        files[file.path] = max(file, files.get(file.path, file), key=lambda one: len(one.functions))
    return files


def read_entry_points(artifacts: Iterable[Path]) -> dict[str, list[EntryPoint]]:
    """Of each file on the map. This is several times as fast as reading all of it."""
    found: dict[str, list[EntryPoint]] = {}
    for path, _, _, entry_points, *_ in map(json.loads, _lines(artifacts)):
        found.setdefault(path, []).extend(map(EntryPoint._make, entry_points))
    return found


def _lines(artifacts: Iterable[Path]) -> Iterable[bytes]:
    return (line for path in artifacts if path.name == ARTIFACT for line in path.read_bytes().splitlines())


def _file(line: bytes) -> MappedFile:
    path, language, functions, entry_points, *imported = json.loads(line)
    functions = [
        Function(name, start, end, callers and list(map(Caller._make, callers)))
        for name, start, end, callers in functions
    ]
    return MappedFile(path, language, functions, list(map(EntryPoint._make, entry_points)), *imported)
