"""What the headings of a spreadsheet's columns mean, in any usual spelling: `Repository URL`, `repo_url`, `gitRef`."""

import re
from collections.abc import Sequence

# The earlier a word, the surer that its column holds the targets, or their refs.
_TARGET_WORDS = ("target", "url", "uri", "path", "folder", "directory", "dir", "location", "repository", "repo")
_REF_WORDS = ("ref", "commit", "sha", "revision", "rev", "tag", "branch")
# What may stand before a target word in the heading of a list with one column.
_QUALIFIERS = (
    *("git", "hub", "github", "lab", "gitlab", "clone", "http", "ssh", "remote", "local", "full"),
    *("project", "source", "code", "audit", "scan", "our", "my"),
)
_MAX_WORDS = 3


def target_columns(row: Sequence[str]) -> list[int]:
    """The columns whose headings could mean the targets, likeliest first."""
    return _columns_ending_in(_TARGET_WORDS, row)


def ref_column(row: Sequence[str]) -> int | None:
    return next(iter(_columns_ending_in(_REF_WORDS, row)), None)


def could_be_header(row: Sequence[str]) -> bool:
    return bool(target_columns(row)) and (len(row) > 1 or _is_lone_heading(row[0]))


def is_surely_header(row: Sequence[str]) -> bool:
    """Of the rows that could be one, those that are no comment and no title, which fills one cell of several."""
    is_title = len(row) > 1 and len([cell for cell in row if cell]) == 1
    if row[0].startswith("#") or is_title:
        return False
    return any(cell.lower() in _TARGET_WORDS for cell in row) or (len(row) > 1 and ref_column(row) is not None)


def _is_lone_heading(cell: str) -> bool:
    """`repo_url` is one. `old-repo` is a folder that is missing, which must be reported."""
    return re.fullmatch(r"[\w ()/:*-]+", cell) is not None and set(_words(cell)) <= {*_TARGET_WORDS, *_QUALIFIERS}


def _columns_ending_in(last_words: Sequence[str], row: Sequence[str]) -> list[int]:
    headings = [_words(cell) for cell in row]
    return [
        column
        for word in last_words
        for column, words in enumerate(headings)
        if words and words[-1] == word and len(words) <= _MAX_WORDS
    ]


def _words(cell: str) -> list[str]:
    """In lower case and in the singular. A path or a URL has none."""
    if "/" in cell.replace(" / ", " "):
        return []
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", cell.replace("URLs", "URL"))
    return [re.sub("ies$", "y", word.lower()).removesuffix("s") for word in words]
