"""The summary for a terminal or a log. The verdict comes last, where the eye lands."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from attrs import frozen

from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressor import SuppressionResult
from orchestrator.reports import batch_summary, fix_text, summary, wording
from orchestrator.reports.model import ReportData, Verdict
from orchestrator.reports.wording import Fact
from sandbox.base.text import clipped, counted, one_line, printable, without_runner_commands
from workers.contract.finding import Severity

_Item = TypeVar("_Item")

_MOST_IN_FULL = 50
_MOST_NOTES = 10
_MOST_LINES_OF_A_DETAIL = 12
_MOST_IN_LIST = 20
_LONGEST_TEXT = 1200
_NARROWEST_TEXT = 30

# The column at which the text starts, after its label.
_DETAIL_COLUMN = 10
_LIST_COLUMN = 13
_FACT_COLUMN = 16

_BOLD, _DIM = "1", "2"
_RED, _GREEN, _YELLOW, _MAGENTA, _CYAN = "1;31", "1;32", "1;33", "1;35", "1;36"
_SEVERITY_STYLES = {
    Severity.UGLY: _MAGENTA,
    Severity.BLOCKER: _RED,
    Severity.NON_BLOCKING: _YELLOW,
    Severity.NOTE: _CYAN,
}
_VERDICT_STYLES = {Verdict.UGLY: _MAGENTA, Verdict.BAD: _RED, Verdict.INCOMPLETE: _YELLOW, Verdict.GOOD: _GREEN}


@frozen(kw_only=True)
class Screen:
    """What the reader's terminal can do. The default suits a pipe: no colour, and lines left whole for `grep`."""

    colour: bool = False
    width: int | None = None

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour else text

    def labelled(
        self, label: str, text: str, *, column: int = _LIST_COLUMN, style: str = _DIM, limit: int = _LONGEST_TEXT
    ) -> str:
        """The label, then the text made safe and wrapped under itself."""
        text = one_line(text, limit)
        if self.width:
            width = max(self.width - column, _NARROWEST_TEXT)
            pieces = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
            text = ("\n" + " " * column).join(pieces)
        return self.paint(label.ljust(column - 1), style) + " " + text


_PLAIN = Screen()


def render(report: ReportData, screen: Screen = _PLAIN) -> str:
    issues = [] if report.fixes else wording.worst_first(report.listed)
    stale_suppressions = [result for result in report.suppressions if result.needs_attention]
    blocks = [
        _heading(report, screen),
        *_fixes(report, screen),
        *_open_issues([issue for issue in issues if issue.is_open], report.fail_on, screen),
        _listed("Not open", [issue for issue in issues if not issue.is_open], _closed, screen),
        _listed("Gone since the baseline", report.vanished, _vanished, screen),
        _listed("Suppressions to look at", stale_suppressions, _suppression, screen),
        _reviewers(report, screen),
        _targets(report, screen),
        *_recurring(report, screen),
        _verdict(report, screen),
    ]
    paragraphs = ("\n".join(lines) for lines in blocks)
    text = "\n\n".join(filter(None, paragraphs)) + "\n"
    return without_runner_commands(text)


def _heading(report: ReportData, screen: Screen) -> Iterator[str]:
    file = f" {report.file} in" if report.file else ""
    target = f" of{file} {report.target}" if report.target else ""
    yield screen.paint(printable(f"{report.kind.capitalize()}{target} ({report.run_id})"), _BOLD)
    if halt := summary.halt(report):
        yield f"Halted with {halt}"


def _fixes(report: ReportData, screen: Screen) -> Iterator[list[str]]:
    issues = {issue.id: issue for issue in report.issues}
    return ([headline(issues[fix.issue], screen), *fix_text.lines(fix)] for fix in report.fixes)


def _open_issues(issues: list[Issue], fail_on: Severity, screen: Screen) -> Iterator[Iterable[str]]:
    """The worst in full, then a line for each other that is severe enough to fail the run, then counts."""
    notes = sum(issue.severity is Severity.NOTE for issue in issues)
    fold_notes = notes > _MOST_NOTES and fail_on is not Severity.NOTE
    in_full = min(_MOST_IN_FULL, len(issues) - notes if fold_notes else len(issues))
    for issue in issues[:in_full]:
        yield _in_full(issue, screen)
    rest = issues[in_full:]
    yield [_by_severity(issue.severity, _briefly(issue), screen) for issue in rest if issue.severity >= fail_on]
    yield _counted([issue for issue in rest if issue.severity < fail_on], screen)


def headline(issue: Issue, screen: Screen) -> str:
    marks = ", ".join([*wording.labels(issue), f"id {issue.id}"])
    parts = (
        screen.paint(str(issue.severity), _SEVERITY_STYLES[issue.severity]),
        printable(clipped(wording.place(issue), limit=500)),
        screen.paint(one_line(issue.title, limit=300), _BOLD),
        screen.paint(f"[{one_line(marks, limit=200)}]", _DIM),
    )
    return "  ".join(filter(None, parts))


def _in_full(issue: Issue, screen: Screen) -> Iterator[str]:
    yield headline(issue, screen)
    if code := wording.quote(issue):
        yield screen.labelled("  Code", code, column=_DETAIL_COLUMN, limit=200)
    for label, text in wording.details(issue):
        # The steps of a traced flow are one a line.
        first, *rest = clipped(text, _LONGEST_TEXT).strip().split("\n", _MOST_LINES_OF_A_DETAIL)
        yield screen.labelled(f"  {label}", first, column=_DETAIL_COLUMN)
        yield from (screen.labelled("", line, column=_DETAIL_COLUMN) for line in rest if line.strip())


def _counted(issues: list[Issue], screen: Screen) -> Iterator[str]:
    for severity, count in Counter(issue.severity for issue in issues).items():
        titles = Counter(issue.title for issue in issues if issue.severity is severity).most_common(3)
        commonest = "; ".join(f"{clipped(title, limit=60)} ({number:,})" for title, number in titles)
        yield _by_severity(severity, f"{counted(count, 'issue')} not shown, such as: {commonest}", screen)
    if issues:
        yield "Every issue is in --format html and --format json."


def _by_severity(severity: Severity, text: str, screen: Screen) -> str:
    return screen.labelled(str(severity), text, style=_SEVERITY_STYLES[severity])


def _briefly(issue: Issue) -> str:
    line = f"{wording.place(issue)} {clipped(issue.title, limit=200)}"
    marks = [mark for mark in wording.labels(issue) if mark != issue.state]
    return f"{line} [{', '.join(marks)}]" if marks else line


def _closed(issue: Issue) -> Fact:
    why = f" - {closure}" if (closure := wording.closure(issue)) else ""
    sources = f" (from {wording.raised_by(issue)})" if issue.sources else ""
    return issue.state, f"{issue.severity} {_briefly(issue)}{why}{sources}"


def _vanished(issue: Issue) -> Fact:
    return str(issue.baseline), f"{issue.severity} {wording.place(issue)} {issue.title} - {wording.fate(issue)}"


def _suppression(result: SuppressionResult) -> Fact:
    return result.status, wording.suppression_line(result)


def _listed(heading: str, items: Sequence[_Item], line: Callable[[_Item], Fact], screen: Screen) -> Iterator[str]:
    if items:
        yield screen.paint(heading, _BOLD)
    for label, text in map(line, items[:_MOST_IN_LIST]):
        yield screen.labelled(f"  {label}", text)
    if len(items) > _MOST_IN_LIST:
        yield f"  and {len(items) - _MOST_IN_LIST:,} more in --format json"


def _reviewers(report: ReportData, screen: Screen) -> Iterator[str]:
    if report.reviewers:
        yield screen.paint("Reviewers", _BOLD)
    for reviewer in summary.reviewers_to_show(report):
        style = _DIM if reviewer.vote else _YELLOW
        yield screen.labelled(f"  epoch {reviewer.epoch}", summary.review(reviewer), style=style, limit=400)


def _targets(report: ReportData, screen: Screen) -> Iterator[str]:
    digits = len(str(len(report.targets)))
    for row in batch_summary.rows(report):
        result, column = row.result, digits + _LIST_COLUMN
        label, text = f"{row.number:>{digits}} {result.verdict}", f"{result.target} - {result.detail}"
        yield screen.labelled(label, text, column=column, style=_VERDICT_STYLES[result.verdict])
        if figures := batch_summary.in_words(row):
            yield screen.labelled("", figures, column=column)


def _recurring(report: ReportData, screen: Screen) -> Iterator[list[str]]:
    for heading, entries in batch_summary.recurring(report).items():
        lines = (f"  {one_line(entry.name, limit=200)}: {batch_summary.spread(entry)}" for entry in entries)
        yield [screen.paint(heading, _BOLD), *lines]


def _verdict(report: ReportData, screen: Screen) -> Iterator[str]:
    verdict = screen.paint(f"Verdict: {report.verdict}", _VERDICT_STYLES[report.verdict])
    yield f"{verdict} - {summary.headline(report)}"
    for label, text in summary.facts(report):
        style = _YELLOW if label == "Incomplete" else _DIM
        yield screen.labelled(f"  {label}", text, column=_FACT_COLUMN, style=style)
