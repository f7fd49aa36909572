"""The lines of a pull request that can take a comment, and which of them an issue or a patch means.

Lines are matched by their text. CI often checks out the merge of a pull request, whose numbers are not the head's.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports import wording
from sandbox.redaction import MASK


class Line(NamedTuple):
    number: int
    old_number: int | None
    """None for a line that the change adds."""
    text: str


class FileDiff(NamedTuple):
    path: str
    old_path: str
    lines: dict[int, Line]
    """By their number at the head. Empty if the server leaves the diff out, as it does a large or binary one."""
    removed: dict[int, str]
    """By their number at the base."""


class Place(NamedTuple):
    file: FileDiff
    first: Line
    last: Line


class Suggestion(NamedTuple):
    place: Place
    lines: list[str]
    """They replace those of the place."""


Diff = Mapping[str, FileDiff]
"""By path from the target."""


def file_diff(path: str, old_path: str | None, hunks: str | None) -> FileDiff:
    shown = [line for file in _parsed(f"--- a/file\n+++ b/file\n{hunks or ''}") for hunk in file for line in hunk]
    lines = {
        line.target_line_no: Line(line.target_line_no, line.source_line_no, _text(line.value))
        for line in shown
        if line.target_line_no
    }
    removed = {line.source_line_no: _text(line.value) for line in shown if line.is_removed and line.source_line_no}
    return FileDiff(path, old_path or path, lines, removed)


def place_of(issue: Issue, diff: Diff) -> Place | None:
    """The issue's own line, or else the changed line of its trace that is nearest the sink."""
    for path, number, code in _cited(issue):
        if (file := diff.get(path)) and (line := _find(file, number, code)):
            # Only a baseline can tell that the change brought a fault to a line that it left as it was.
            is_brought = issue.baseline is BaselineState.NEW and (path, number) == (issue.file, issue.line)
            if line.old_number is None or is_brought:
                return Place(file, line, line)
    return None


def suggestion_for(issue: Issue, diff: Diff) -> Suggestion | None:
    """The issue's patch as one replacement of lines that the diff shows. Part of a patch would not be a verified fix.

    Files that the patch creates beside it, such as a regression test, are left to the full diff.
    """
    edited = [file for file in _parsed(issue.patch.diff if issue.patch else "") if not file.is_added_file]
    if len(edited) != 1 or not (file := diff.get(edited[0].path)):
        return None
    old: dict[int, str] = {}
    edits: dict[int, list[str]] = {}
    for hunk in edited[0]:
        # An added line goes with the old line before it, or at the top of a hunk with the one after it.
        at = hunk.source_start
        for line in hunk:
            if line.source_line_no:
                at = line.source_line_no
                old[at] = _text(line.value)
            if line.is_removed:
                edits.setdefault(at, [])
            elif line.is_added:
                edits.setdefault(at, [old[at]] if at in old else []).append(_text(line.value))
            elif line.is_context and at in edits:
                edits[at].append(old[at])
    if not edits or not edits.keys() <= old.keys() or not (first := _find(file, min(edits), old)):
        return None
    shift, span = first.number - min(edits), range(min(edits), max(edits) + 1)
    shown = {at: file.lines[at + shift] for at in span if at + shift in file.lines}
    if len(shown) < len(span) or any(shown[at].text != old[at] for at in span if at in old):
        return None
    lines = [text for at in span for text in edits.get(at, [shown[at].text])]
    return Suggestion(Place(file, first, shown[span[-1]]), lines)


def _cited(issue: Issue) -> Iterator[tuple[str, int, dict[int, str]]]:
    """Each place of the issue, with what is known of the code around it."""
    if issue.file and issue.line:
        excerpt, start = wording.excerpt(issue)
        yield issue.file, issue.line, dict(enumerate(excerpt.split("\n"), start)) if start else {}
    for step in reversed(wording.trace(issue)):
        yield step.file, step.line, {step.line: step.code} if step.code else {}


def _find(file: FileDiff, number: int, code: Mapping[int, str]) -> Line | None:
    """The line that reads as `code[number]` does, with no neighbour that differs. Among twins, only its own number."""
    if number not in code:
        return file.lines.get(number)
    patterns = {at - number: _pattern(text) for at, text in code.items() if text.strip() or at == number}

    def agreement(line: Line) -> Sequence[bool]:
        near = ((file.lines.get(line.number + offset), pattern) for offset, pattern in patterns.items())
        return [bool(pattern.fullmatch(other.text.strip())) for other, pattern in near if other]

    alike = [line for line in file.lines.values() if patterns[0].fullmatch(line.text.strip())]
    if own := next((line for line in alike if line.number == number), None):
        return own
    moved = [line for line in alike if all(agreement(line))] if len(patterns) > 1 else []
    return moved[0] if len(moved) == 1 else None


def _pattern(cited: str) -> re.Pattern[str]:
    """Cited code may have been cut short, or had a secret masked. From there on, anything matches."""
    known, mask, _ = cited.strip().partition(MASK)
    whole = known.removesuffix("...").removeprefix("...")
    return re.compile(
        (".*" if known.startswith("...") else "") + re.escape(whole) + (".*" if mask or whole != known else "")
    )


def _parsed(text: str) -> PatchSet:
    try:
        return PatchSet(text)
    except UnidiffParseError:
        return PatchSet("")


def _text(value: str) -> str:
    return value.removesuffix("\n").removesuffix("\r")
