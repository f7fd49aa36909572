"""The summary for a terminal or a log. The verdict comes last, where the eye lands."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from attrs import frozen

from orchestrator.ledger.issue import Issue
from orchestrator.reports import summary, wording
from orchestrator.reports.model import Report
from sandbox.text import clipped, counted, one_line, printable
from workers.finding import Severity

_Item = TypeVar("_Item")

# CI runners obey `##[error]` and `##vso[...]` anywhere in a log line, and `::error::` at its start.
_RUNNER_COMMAND = re.compile(r"(##\w{0,10}(?=\[)|^ *:(?=:))", re.MULTILINE)
_MOST_IN_FULL = 50
_MOST_NOTES = 10
_MOST_LINES = 12
_MOST_IN_LIST = 20
_BOLD, _DIM, _RED, _GREEN, _YELLOW = "1", "2", "1;31", "1;32", "1;33"
_COLOURS = {
    "UGLY": "1;35",
    "BLOCKER": _RED,
    "NON_BLOCKING": _YELLOW,
    "NOTE": "1;36",
    "BAD": _RED,
    "INCOMPLETE": _YELLOW,
    "GOOD": _GREEN,
}


@frozen(kw_only=True)
class Screen:
    """What the reader's terminal can do. The default suits a pipe: no colour, and lines left whole for `grep`."""

    colour: bool = False
    width: int | None = None

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour else text

    def labelled(self, label: str, text: str, *, column: int, style: str = _DIM, limit: int = 1200) -> str:
        text = one_line(text, limit)
        if self.width:
            pieces = textwrap.wrap(text, max(self.width - column, 30), break_long_words=False, break_on_hyphens=False)
            text = ("\n" + " " * column).join(pieces)
        return self.paint(label.ljust(column - 1), style) + " " + text


PLAIN = Screen()


def render(report: Report, screen: Screen = PLAIN) -> str:
    issues = wording.worst_first(report.issues)
    blocks = [
        list(_heading(report, screen)),
        *_open_issues(report, [issue for issue in issues if issue.is_open], screen),
        _listed("Not open", [issue for issue in issues if not issue.is_open], _closed, screen),
        _listed("Gone since the baseline", report.vanished, _vanished, screen),
        _listed(
            "Suppressions to look at",
            [result for result in report.suppressions if result.status != "used"],
            lambda result: (result.status, wording.described(result)),
            screen,
        ),
        list(_reviewers(report, screen)),
        list(_targets(report, screen)),
        list(_verdict(report, screen)),
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return _RUNNER_COMMAND.sub(r"\1\\", text)


def _heading(report: Report, screen: Screen) -> Iterator[str]:
    target = f" of {report.target}" if report.target else ""
    yield screen.paint(printable(f"{report.kind.capitalize()}{target} ({report.run_id})"), _BOLD)
    if halt := summary.halt(report):
        yield f"Halted with {halt}"


def _open_issues(report: Report, issues: list[Issue], screen: Screen) -> Iterator[list[str]]:
    notes = [issue for issue in issues if issue.severity is Severity.NOTE]
    fold_notes = len(notes) > _MOST_NOTES and report.fail_on is not Severity.NOTE
    shown = issues[: len(issues) - len(notes)] if fold_notes else issues
    yield from (list(_in_full(issue, screen)) for issue in shown[:_MOST_IN_FULL])
    # Whatever fails the run is named, however long the list.
    rest = shown[_MOST_IN_FULL:]
    named = [issue for issue in rest if issue.severity >= report.fail_on]
    yield [screen.labelled(str(issue.severity), _briefly(issue), column=13, style=_style(issue)) for issue in named]
    if folded := issues[len(shown) - len(rest) + len(named) :]:
        yield list(_folded(folded, screen))


def _in_full(issue: Issue, screen: Screen) -> Iterator[str]:
    marks = ", ".join([*wording.labels(issue), f"id {issue.id}"])
    where = printable(clipped(wording.place(issue), 500))
    title = screen.paint(one_line(issue.title, 300), _BOLD)
    parts = (screen.paint(str(issue.severity), _style(issue)), where, title)
    yield "  ".join([*filter(None, parts), screen.paint(f"[{one_line(marks, 200)}]", _DIM)])
    if code := wording.quote(issue):
        yield screen.labelled("  Code", code, column=10, limit=200)
    for label, text in wording.details(issue):
        # The steps of a traced flow are one a line.
        first, *rest = clipped(text, 1200).strip().split("\n", _MOST_LINES)
        yield screen.labelled(f"  {label}", first, column=10)
        yield from (screen.labelled("", line, column=10) for line in rest if line.strip())


def _folded(issues: list[Issue], screen: Screen) -> Iterator[str]:
    for severity, count in Counter(issue.severity for issue in issues).items():
        titles = Counter(issue.title for issue in issues if issue.severity is severity).most_common(3)
        commonest = "; ".join(f"{clipped(title, 60)} ({number:,})" for title, number in titles)
        text = f"{counted(count, 'issue')} not shown, such as: {commonest}"
        yield screen.labelled(str(severity), text, column=13, style=_COLOURS[severity.value])
    yield "Every issue is in --format html and --format json."


def _style(issue: Issue) -> str:
    return _COLOURS[issue.severity.value]


def _briefly(issue: Issue, remark: str = "") -> str:
    marks = [mark for mark in wording.labels(issue) if mark != issue.state]
    line = f"{wording.place(issue)} {clipped(issue.title, 200)}" + (f" [{', '.join(marks)}]" if marks else "")
    return f"{line} - {remark}" if remark else line


def _closed(issue: Issue) -> tuple[str, str]:
    return issue.state, f"{issue.severity} {_briefly(issue, wording.closure(issue))} (from {wording.raised_by(issue)})"


def _vanished(issue: Issue) -> tuple[str, str]:
    return str(issue.baseline), f"{issue.severity} {wording.place(issue)} {issue.title} - {wording.fate(issue)}"


def _listed(
    heading: str, items: Sequence[_Item], line: Callable[[_Item], tuple[str, str]], screen: Screen
) -> list[str]:
    if not items:
        return []
    lines = [screen.labelled(f"  {label}", text, column=13) for label, text in map(line, items[:_MOST_IN_LIST])]
    more = [f"  and {len(items) - _MOST_IN_LIST:,} more in --format json"] if len(items) > _MOST_IN_LIST else []
    return [screen.paint(heading, _BOLD), *lines, *more]


def _reviewers(report: Report, screen: Screen) -> Iterator[str]:
    if report.reviewers:
        yield screen.paint("Reviewers", _BOLD)
    for reviewer in summary.reviewers_to_show(report):
        style = _DIM if reviewer.vote else _YELLOW
        yield screen.labelled(f"  epoch {reviewer.epoch}", summary.review(reviewer), column=13, style=style, limit=400)


def _targets(report: Report, screen: Screen) -> Iterator[str]:
    digits = len(str(len(report.targets)))
    for number, result in enumerate(report.targets, 1):
        label, text = f"{number:>{digits}} {result.verdict}", f"{result.target} - {result.detail}"
        yield screen.labelled(label, text, column=digits + 13, style=_COLOURS[result.verdict])


def _verdict(report: Report, screen: Screen) -> Iterator[str]:
    yield f"{screen.paint(f'Verdict: {report.verdict}', _COLOURS[report.verdict])} - {summary.headline(report)}"
    for label, text in summary.facts(report):
        yield screen.labelled(f"  {label}", text, column=16, style=_YELLOW if label == "Incomplete" else _DIM)
