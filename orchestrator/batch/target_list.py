"""`--from FILE`: one target a line, or a table as a spreadsheet saves it."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.batch.targets import is_url
from sandbox.errors import UsageError
from sandbox.files import read_user_text

# The earlier a word, the surer that its column holds the targets.
_TARGET_WORDS = ("target", "url", "uri", "path", "folder", "directory", "dir", "location", "repository", "repo")
_REF_WORDS = ("ref", "commit", "sha", "revision", "rev", "tag", "branch")
_QUALIFIERS = ("git", "hub", "github", "lab", "gitlab", "clone", "http", "ssh", "local", "project", "source")
_DELIMITERS = "\t,;|"
_HEADER_WITHIN = 12

_Rows = list[list[str]]


def read_target_list(path: Path) -> list[str]:
    """A relative folder is looked for beside the list, and then in the working folder."""
    text = read_user_text(Path("/dev/stdin") if str(path) == "-" else path)
    if "\0" in text:
        raise UsageError(f"{path} is not text; save it as CSV, or with one target a line")
    text = re.sub(r"\Asep=.\n", "", re.sub("(?m)[\ufeff\u200b\x1a]|^```.*", "", text))
    try:
        targets = list(_Reader(path).targets(text))
    except csv.Error as error:
        raise UsageError(f"{path} is not valid CSV ({error}); save it again") from error
    if not targets:
        raise UsageError(f"{path} lists no target; write one folder or git URL a line")
    return targets


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path

    def targets(self, text: str) -> Iterator[str]:
        rows = max((self._rows(text, delimiter) for delimiter in _DELIMITERS), key=self._fit)
        header, column, ref_column = self._layout(rows)
        for row in rows[header + 1 :]:
            if row[0].startswith("#") or (header >= 0 and row == rows[header]):
                continue
            if not (place := _cell(row, column)):
                raise UsageError(f"{self._path}: the row {', '.join(filter(None, row))!r:.60} has no target; add one")
            place = self._found(place) or place
            yield f"{place}#{ref}" if (ref := _cell(row, ref_column)) else place

    def _rows(self, text: str, delimiter: str) -> _Rows:
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        cleaned = ([re.sub(r"\s+#\s.*", "", cell).strip() for cell in row] for row in rows)
        # A folder's name may hold the delimiter.
        whole = ([line] if len(row) > 1 and self._folder(line := delimiter.join(row)) else row for row in cleaned)
        return [row for row in whole if any(row)]

    def _fit(self, rows: _Rows) -> tuple[bool, int, int]:
        sample = [row for row in rows if not row[0].startswith("#")][: 4 * _HEADER_WITHIN]
        found = sum(any(map(self._found, row)) for row in sample)
        return self._header(rows) is not None, found, min(map(len, sample[-3:]), default=0)

    def _header(self, rows: _Rows) -> int | None:
        """The last row above the first target that names a column of targets, or the first that surely does."""
        named = None
        for number, row in enumerate(rows[:_HEADER_WITHIN]):
            if not row[0].startswith("#") and any(map(self._found, row)) and not _is_plainly_a_header(row):
                break
            if _columns(row, _TARGET_WORDS) and (len(row) > 1 or _is_lone_heading(row[0])):
                named = number
                if _is_surely_the_header(row):
                    break
        return named

    def _layout(self, rows: _Rows) -> tuple[int, int, int | None]:
        """The header's row or -1, the column of the targets, and that of their refs."""
        header = self._header(rows)
        body = [row for row in rows[0 if header is None else header + 1 :] if not row[0].startswith("#")]
        width = max((number + 1 for row in body for number, cell in enumerate(row) if cell), default=1)
        candidates = range(width) if header is None else _columns(rows[header], _TARGET_WORDS)
        column = max(candidates, key=lambda n: sum(bool(self._found(_cell(row, n))) for row in body[:50]))
        if header is not None:
            return header, column, next(iter(_columns(rows[header], _REF_WORDS)), None)
        if width == 1:
            return -1, 0, None
        if column == 0 and width == 2 and all(is_url(row[0]) or not _cell(row, 1) for row in body):
            return -1, 0, 1
        raise UsageError(f"cannot tell what the columns of {self._path} mean; head them `target` and `ref`")

    def _found(self, cell: str) -> str | None:
        return cell if is_url(cell) and not set(cell) & set(_DELIMITERS) else self._folder(cell)

    def _folder(self, cell: str) -> str | None:
        name, mark, ref = cell.rpartition("#")
        for place, suffix in ((cell, ""), (name, mark + ref)):
            spellings = (place, place.replace("\\", "/"), unicodedata.normalize("NFC", place)) if place else ()
            for path in (base / os.path.expanduser(each) for base in (self._path.parent, Path()) for each in spellings):  # noqa: PTH111
                if os.path.isdir(path):  # noqa: PTH112 - pathlib raises for a name that is too long
                    return os.fspath(path.absolute()) + suffix
        return None


def _words(cell: str) -> list[str]:
    if "/" in cell.replace(" / ", " "):
        return []
    return [
        word.lower().removesuffix("s").replace("ie", "y") for word in re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", cell)
    ]


def _columns(row: Sequence[str], words: Sequence[str]) -> list[int]:
    named = [_words(cell) for cell in row]
    return [number for word in words for number, own in enumerate(named) if own[-1:] == [word] and len(own) <= 3]


def _is_plainly_a_header(row: Sequence[str]) -> bool:
    """Even where a folder has the name of one of its columns."""
    return len(row) > 1 and any(cell.lower() in _TARGET_WORDS for cell in row) and not any("/" in cell for cell in row)


def _is_lone_heading(cell: str) -> bool:
    """`repo_url` is one. `old-repo` is a folder that is missing, which must be reported."""
    return not cell.startswith("#") and (" " in cell or set(_words(cell)) <= {*_TARGET_WORDS, *_QUALIFIERS})


def _is_surely_the_header(row: Sequence[str]) -> bool:
    """No title or comment. The rows under it are targets, even one that is named like a column."""
    if row[0].startswith("#") or (len(row) > 1 and sum(map(bool, row)) == 1):
        return False
    return any(cell.lower() in _TARGET_WORDS for cell in row) or (len(row) > 1 and bool(_columns(row, _REF_WORDS)))


def _cell(row: Sequence[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""
