"""The text of our comments. Each begins with a hidden marker, by which a later run knows it."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from orchestrator.ledger.issue import Issue, Patch
from orchestrator.reports import markdown
from orchestrator.reports.markup import code, fenced, inline
from orchestrator.reports.model import ReportData
from sandbox.base.text import printable
from sandbox.redaction import MASK

_MARKER = re.compile(r"<!-- orchestrate/1 (\S+) (summary|open|closed) (\S+)((?: \S+)*) -->")
_NAMED = ("weakness", "shape", "outline", "outline_file")
_LONGEST_PATCH = 20_000
# A fence would end the suggestion, and GitLab obeys a line such as `/close`.
_UNSAFE_IN_SUGGESTION = re.compile(r"(?m)```|^/[A-Za-z]")


class Marker(NamedTuple):
    category: str
    kind: str
    """summary, or for an issue's comment open or closed."""
    subject: str
    """The commit of a summary, or the issue of a comment."""
    details: tuple[str, ...] = ()
    """An issue's file, its patch's digest or `-`, and its sources."""
    weakness: str = ""
    shape: str = ""
    """With the weakness and the file, it finds the issue again when a renamed variable has changed its id."""
    outline: str = ""
    """For a flow, that of the statement commented on, which is in `outline_file`."""
    outline_file: str = ""

    @classmethod
    def of(cls, body: str) -> Self | None:
        if not (found := _MARKER.match(body)):
            return None
        words = [word.partition("=") for word in found[4].split()]
        details = tuple(_word(word) for word, sign, _ in words if not sign)
        named = {name: _word(value) for name, sign, value in words if sign and name in _NAMED}
        return cls(_word(found[1]), found[2], _word(found[3]), details, **named)

    def __str__(self) -> str:
        words = (self.category, self.kind, self.subject, *self.details)
        named = (f"{name}={_quoted(value)}" for name in _NAMED if (value := getattr(self, name)))
        return f"<!-- orchestrate/1 {' '.join([*map(_quoted, words), *named])} -->"


def issue_body(marker: Marker, issue: Issue, suggestion: str = "") -> str:
    blocks = [str(marker), markdown.in_full(issue), *(_patch(issue.patch, suggestion) if issue.patch else ())]
    triage = code(f"orchestrate triage {issue.id} --as false-positive --reason TEXT")
    return "\n\n".join([*filter(None, blocks), f"Not a fault? Record that with {triage}."])


def suggestion_block(language: str, lines: Sequence[str]) -> str:
    """Empty if the lines cannot be given exactly as they are: a suggestion is committed without being read again."""
    text = "".join(f"{line}\n" for line in lines)
    is_exact = MASK not in text and printable(text, multiline=True) == text and len(text) <= _LONGEST_PATCH
    return f"```{language}\n{text}```" if is_exact and not _UNSAFE_IN_SUGGESTION.search(text) else ""


def closed_body(marker: Marker, body: str, why: str) -> str:
    """It keeps the heading, and drops the rest, so that no stale suggestion can be applied."""
    heading = next((line for line in body.splitlines() if line.startswith("#### ")), "")
    return f"{marker._replace(kind='closed')}\n\n{heading}\n\n**Resolved:** {inline(why, limit=500)}"


def summary_body(marker: Marker, report: ReportData, rest: Sequence[Issue], remarks: Sequence[str]) -> str:
    return "\n\n".join([str(marker), markdown.render(report, listed=rest).rstrip(), *map(inline, remarks)])


def _patch(patch: Patch, suggestion: str) -> list[str]:
    diff = markdown.folded("The whole patch", fenced(patch.diff, _LONGEST_PATCH, language="diff"))
    return [suggestion, diff]


def _quoted(word: str) -> str:
    """Two hyphens could end the HTML comment."""
    return quote(word or "-", safe="", errors="surrogatepass").replace("--", "%2D%2D")


def _word(quoted: str) -> str:
    return unquote(quoted, errors="surrogateescape")
