"""`--from FILE`: one target a line, or a table as a spreadsheet saves it.

A row that is mistaken for a header is a target that is never audited. So a doubtful row counts as a target, which
fails in plain sight if it is none, and a table whose columns cannot be told apart is refused.
"""

import contextlib
import csv
import io
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from orchestrator.batch import headings
from orchestrator.batch.targets import is_ref, is_url
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, file_or_stdin, is_folder, read_regular, read_user_text, user_path
from workers.git.repository import locate

_DELIMITERS = "\t,;|"
_HEADER_WITHIN_ROWS = 12
_SAMPLE_ROWS = 50
_MAX_PACKED_REFS_BYTES = 64 * MEBIBYTE
# What editors and pasting leave behind: byte-order marks, zero-width spaces, DOS's end of file, Markdown's fences.
_LITTER = re.compile("[\ufeff\u200b\x1a]|^```.*", re.MULTILINE)
_EXCEL_DELIMITER_HINT = re.compile(r"\Asep=.\n")
_TRAILING_COMMENT = re.compile(r"\s+#\s.*")
# A default branch, a version or a hash, which no column is named.
_PLAINLY_A_REF = re.compile(r"main|master|HEAD|v\d\S*|\d+\.\d\S*|[0-9a-f]{7,}")

_Row = list[str]


def read_target_list(path: Path) -> list[str]:
    """Each target as `PLACE` or `PLACE#REF`. A relative folder is sought beside the list, then in the working one."""
    text = read_user_text(file_or_stdin(path))
    if "\0" in text:
        raise UsageError(f"{path} is not text; save it as CSV, or with one target a line")
    try:
        targets = _Reader(path).targets(_EXCEL_DELIMITER_HINT.sub("", _LITTER.sub("", text)))
    except csv.Error as error:
        raise UsageError(f"{path} is not valid CSV ({error}); correct it, or save it again") from error
    if not targets:
        raise UsageError(f"{path} lists no target; write one folder or git URL a line")
    return targets


@frozen
class _Table:
    """The file as it reads with one of the delimiters."""

    rows: list[_Row]
    has_open_quote: bool
    """A quote that is never closed swallows every line after it."""


@frozen
class _Reader:
    path: Path

    def targets(self, text: str) -> list[str]:
        table = max((self._table(text, delimiter) for delimiter in _DELIMITERS), key=self._plausibility)
        if table.has_open_quote:
            raise csv.Error("a quote is never closed")
        if (header_index := self._header_index(table.rows)) is None:
            body = _without_comments(table.rows)
            self._check_headerless(body)
            return [self._target(row, column=0, ref_column=1) for row in body]
        header = table.rows[header_index]
        # Joined lists repeat their header.
        body = [row for row in _without_comments(table.rows[header_index + 1 :]) if row != header]
        column = max(
            headings.target_columns(header),
            key=lambda column: sum(self._is_target(_cell(row, column)) for row in body[:_SAMPLE_ROWS]),
        )
        return [self._target(row, column=column, ref_column=headings.ref_column(header)) for row in body]

    def _target(self, row: _Row, *, column: int, ref_column: int | None) -> str:
        if not (cell := _cell(row, column)):
            raise UsageError(f"{self.path}: the row {', '.join(filter(None, row))!r:.60} has no target; add one")
        place = cell if is_url(cell) else self._folder(cell) or cell
        return f"{place}#{ref}" if (ref := _cell(row, ref_column)) else place

    def _table(self, text: str, delimiter: str) -> _Table:
        # The blank line that is added here reads as an empty row, unless a quote is still open.
        raw_rows = list(csv.reader(io.StringIO(f"{text}\n\n"), delimiter=delimiter, skipinitialspace=True))
        rows = []
        for raw_row in raw_rows:
            row = [_TRAILING_COMMENT.sub("", cell).strip() for cell in raw_row]
            # A folder's name may hold the delimiter.
            if len(row) > 1 and any(row) and self._folder(line := delimiter.join(row)):
                row = [line]
            if any(row):
                rows.append(row)
        return _Table(rows, has_open_quote=bool(raw_rows[-1]))

    def _plausibility(self, table: _Table) -> tuple[bool, int, int]:
        """The right delimiter shows a header; failing that, the most targets; failing that, the most columns."""
        sample = _without_comments(table.rows)[:_SAMPLE_ROWS]
        rows_with_target = sum(any(map(self._is_target, row)) for row in sample)
        # The last rows, since titles and notes stand at the top.
        columns = min(map(len, sample[-3:]), default=0)
        return self._header_index(table.rows) is not None, rows_with_target, columns

    def _header_index(self, rows: Sequence[_Row]) -> int | None:
        """The first row that surely is a header, or else the last above the first target that could be."""
        candidate = None
        for index, row in enumerate(rows[:_HEADER_WITHIN_ROWS]):
            if self._is_data(row):
                break
            if headings.could_be_header(row):
                candidate = index
                if headings.is_surely_header(row):
                    break
        return candidate

    def _is_data(self, row: _Row) -> bool:
        """A folder may be named like a column. Then `repo,main` is data, and `repo,owner` is a header."""
        if row[0].startswith("#"):
            return False
        if _PLAINLY_A_REF.fullmatch(_cell(row, 1)):
            return True
        if not any(map(self._is_target, row)):
            return False
        if len(row) == 1 or any("/" in cell for cell in row) or not headings.is_surely_header(row):
            return True
        folder = self._folder(row[0])
        return folder is not None and _has_ref(Path(folder), row[1])

    def _check_headerless(self, body: Sequence[_Row]) -> None:
        """Without a header, the only second column that is understood holds refs."""
        for row in body:
            ref = _cell(row, 1)
            if any(row[2:]) or (ref and not (row[0] and is_ref(ref) and self._could_be_ref(row[0], ref))):
                raise UsageError(f"cannot tell what the columns of {self.path} mean; head them `target` and `ref`")

    def _could_be_ref(self, place: str, ref: str) -> bool:
        """`api,web` may as well be two folders, or a folder and a remark."""
        if is_url(place) or _PLAINLY_A_REF.fullmatch(ref):
            return True
        folder = self._folder(place)
        return folder is not None and _has_ref(Path(folder), ref)

    def _is_target(self, cell: str) -> bool:
        """A URL that holds a delimiter is probably a row that was split at the wrong one."""
        if is_url(cell):
            return not any(delimiter in cell for delimiter in _DELIMITERS)
        return self._folder(cell) is not None

    def _folder(self, cell: str) -> str | None:
        """`cell` with its folder made absolute, if that exists. It may end in `#REF`."""
        if found := self._existing(cell):
            return found
        name, _, ref = cell.rpartition("#")
        return f"{found}#{ref}" if (found := self._existing(name)) else None

    def _existing(self, name: str) -> str | None:
        """It may be spelled as on Windows, with backslashes, or as on macOS, with decomposed accents."""
        if not name:
            return None
        spellings = dict.fromkeys((name, name.replace("\\", "/"), unicodedata.normalize("NFC", name)))
        for base in (self.path.parent, Path()):
            for spelling in spellings:
                if is_folder(path := base / user_path(spelling)):
                    return os.fspath(path.absolute())
        return None


def _has_ref(folder: Path, ref: str) -> bool:
    """Whether `folder` is a repository, bare or not, with such a branch or tag."""
    if not is_ref(ref):
        return False
    location = locate(folder)
    git_dir = location.common_dir if location and location.work_tree == folder else folder
    packed: list[str] = []
    with contextlib.suppress(OSError):
        packed = os.fsdecode(read_regular(git_dir / "packed-refs", _MAX_PACKED_REFS_BYTES)).split()
    return any(name in packed or os.path.lexists(git_dir / name) for name in (f"refs/heads/{ref}", f"refs/tags/{ref}"))


def _without_comments(rows: Sequence[_Row]) -> list[_Row]:
    return [row for row in rows if not row[0].startswith("#")]


def _cell(row: _Row, column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""
