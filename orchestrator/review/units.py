"""Divides code into units, each small enough for one prompt. No I/O.

Files are joined along their strongest ties first, while they fit: what imports what, then what shares a folder.
The order of the ties depends on names alone, so an edit seldom moves any file to another unit.
"""

import itertools
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import frozen

from orchestrator.review.prompts import numbered_line
from sandbox.base.text import printable
from workers.contract.code_map import CodeMap, Function
from workers.contract.paths import is_test_or_example
from workers.contract.records import digest

_HEADING_CHARACTERS = 40


@frozen(order=True)
class Piece:
    """A file, or a run of the lines of one that is too large for a unit."""

    path: str
    first: int
    last: int
    code: str
    """With line numbers."""
    is_whole: bool
    holds_only_tests: bool = False
    """Although its path does not say so."""

    @property
    def is_test(self) -> bool:
        return self.holds_only_tests or is_test_or_example(self.path)

    @property
    def size(self) -> int:
        return len(self.code) + len(self.path) + _HEADING_CHARACTERS


@frozen(order=True)
class Unit:
    pieces: tuple[Piece, ...]

    @cached_property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(piece.path for piece in self.pieces))

    @property
    def name(self) -> str:
        return f"{self.pieces[0].path}:{self.pieces[0].first}"

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    def holds(self, path: str | None, line: int | None) -> bool:
        return any(
            each.path == path and (each.is_whole or each.first <= (line or 1) <= each.last) for each in self.pieces
        )


def pieces_of(path: str, lines: Mapping[int, str], functions: Sequence[Function], limit: int) -> list[Piece]:
    """Every character is in some piece: a line that is too long for one goes on in further rows."""
    width = limit // 4
    rows = [
        (number, numbered_line(None if start else number, line[start : start + width]))
        for number, text in lines.items()
        for line in [printable(text, multiline=True)]
        for start in range(0, len(line) or 1, width)
    ]
    depth = Counter(number for each in functions for number in range(each.line + 1, each.end_line + 1))

    def harm(index: int) -> tuple[int, bool, int, int]:
        """Of a cut above this row: it is least between functions, after a blank line, at the left margin, and late."""
        number = rows[index][0]
        line = lines[number]
        indent = len(line) - len(line.lstrip()) if line.strip() else width
        return depth[number], bool(lines.get(number - 1, "").strip()), indent, -index

    cuts, size = [0], 0
    for index, (_, row) in enumerate(rows):
        size += len(row) + 1
        while size > limit:
            cuts.append(min(range((cuts[-1] + index) // 2 + 1, index + 1), key=harm))
            size = sum(len(each) + 1 for _, each in rows[cuts[-1] : index + 1])
    runs = [rows[start:end] for start, end in itertools.pairwise([*cuts, len(rows)])]
    return [Piece(path, run[0][0], run[-1][0], "\n".join(row for _, row in run), len(runs) == 1) for run in runs if run]


def units_of(pieces: Collection[Piece], code_map: CodeMap, limit: int) -> list[Unit]:
    """In the order of their names. Tests and examples never share a unit with the product, so a budget can cut them."""
    units = []
    for is_test in (False, True):
        own = [Unit((piece,)) for piece in pieces if piece.is_test is is_test]
        own = _joined(own, _uses(own, code_map), limit)
        own = _joined(own, _neighbours(own, range(len(own))), limit)
        small = [index for index, unit in enumerate(own) if unit.size * 2 <= limit]
        units += _joined(own, _neighbours(own, small), limit)
    return sorted(units)


def _joined(units: Sequence[Unit], ties: Iterable[tuple[int, int]], limit: int) -> list[Unit]:
    groups = [[index] for index in range(len(units))]
    sizes = [unit.size for unit in units]
    for one, other in ties:
        group, joining = groups[one], groups[other]
        if group is not joining and sizes[group[0]] + sizes[joining[0]] <= limit:
            sizes[group[0]] += sizes[joining[0]]
            group += joining
            for index in joining:
                groups[index] = group
    distinct = (group for index, group in enumerate(groups) if group[0] == index)
    pieces = (sorted(piece for member in group for piece in units[member].pieces) for group in distinct)
    return sorted(Unit(tuple(each)) for each in pieces)


def _uses(units: Sequence[Unit], code_map: CodeMap) -> list[tuple[int, int]]:
    """A file that few others use belongs with them more than one that many use."""
    index = {unit.pieces[0].path: at for at, unit in enumerate(units)}
    uses = {(user, used) for user, used in _dependencies(code_map) if user != used and user in index and used in index}
    users = Counter(used for _, used in uses)
    in_order = sorted(uses, key=lambda pair: (users[pair[1]].bit_length(), *_distance(*pair)))
    return [(index[user], index[used]) for user, used in in_order]


def _dependencies(code_map: CodeMap) -> Iterator[tuple[str, str]]:
    for file in code_map.values():
        yield from ((file.path, imported) for imported in file.imports)
        yield from ((caller.file, file.path) for function in file.functions for caller in function.callers or ())


def _neighbours(units: Sequence[Unit], among: Iterable[int]) -> list[tuple[int, int]]:
    return sorted(itertools.pairwise(among), key=lambda pair: _distance(*(units[at].pieces[0].path for at in pair)))


def _distance(one: str, other: str) -> tuple[int, bool, str]:
    """A header is nearest to its source. Among equals a hash decides: in the alphabet's order, one change moves all."""
    shared = posixpath.commonpath([posixpath.dirname(one), posixpath.dirname(other)])
    folders = shared.count("/") + bool(shared)
    return -folders, one.rpartition(".")[0] != other.rpartition(".")[0], digest(one, other)
