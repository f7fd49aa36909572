"""Markdown for a pull-request comment or a job summary. It fits GitHub's limit, and says what it left out."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressor import SuppressionResult
from orchestrator.reports import batch_summary, summary, wording
from orchestrator.reports.markup import code, fenced, inline
from orchestrator.reports.model import Recurrence, ReportData, ReviewerResult
from orchestrator.reports.wording import Fact
from sandbox.base.text import clipped, counted
from workers.contract.finding import Severity

_MOST_BYTES = 62_000
"""A comment holds 65,536 characters; the rest is left for whatever the poster adds."""

_MOST_IN_FULL = 25
_SHORT_LIST = 10
"""Up to this many items are shown unfolded, and up to this many issues in full even if they are NOTEs."""
_MOST_LINES_OF_A_FACT = 12
_BYTES_IN_FULL = 24_000
_BYTES_OF_FACTS = 10_000
_BYTES_OF_A_LIST = 5_000
_BYTES_OF_FRAMING = 1_000
_ELSEWHERE = "The JSON and HTML reports have everything."
_TABLE_HEAD = "| Severity | Place | Issue | From |\n|---|---|---|---|\n"

_Item = TypeVar("_Item")


def render(report: ReportData, listed: Sequence[Issue] | None = None) -> str:
    """`listed` are the open issues to print, if not all. The counts are always the whole report's."""
    issues = wording.worst_first(report.listed)
    suppressions = sorted(report.suppressions, key=lambda result: not result.needs_attention)
    opening = [
        f"## orchestrate {inline(report.kind)}: {report.verdict}",
        f"**{inline(summary.headline(report))}**",
        f"Halted with {halt}." if (halt := summary.halt(report)) else "",
        _bullets(summary.facts(report), _fact, "line", _BYTES_OF_FACTS),
    ]
    closing = [
        *(_section(name, entries, _recurrence, "name") for name, entries in batch_summary.recurring(report).items()),
        _section("Reviewers", summary.reviewers_to_show(report), _reviewer, "review"),
        _section("Not open", [issue for issue in issues if not issue.is_open], _closed, "issue"),
        _section("Gone since the baseline", report.vanished, _vanished, "issue"),
        _section("Suppressions", suppressions, _suppression, "suppression"),
        f"Run {code(report.run_id)}" + (f" on {code(report.target)}" if report.target else ""),
    ]
    room = _MOST_BYTES - _BYTES_OF_FRAMING - _size([*opening, *closing])
    body = _open_issues([issue for issue in (issues if listed is None else listed) if issue.is_open], room)
    if report.targets:
        body.append(_targets(report, room))
    return "\n\n".join(block for block in (*opening, *body, *closing) if block) + "\n"


def _open_issues(issues: list[Issue], room: int) -> list[str]:
    weighty = [
        issue for issue in issues[:_MOST_IN_FULL] if issue.severity > Severity.NOTE or len(issues) <= _SHORT_LIST
    ]
    whole = _fitting(weighty, in_full, min(room, _BYTES_IN_FULL))
    rows = _fitting(issues[len(whole) :], _row, room - _size(whole))
    blocks = ["### Open issues", *whole] if issues else []
    if rows:
        blocks.append(folded(f"{counted(len(rows), 'issue')} in brief", _TABLE_HEAD + "\n".join(rows)))
    if left_out := issues[len(whole) + len(rows) :]:
        counts = summary.breakdown(Counter(issue.severity for issue in left_out), reversed(Severity))
        blocks.append(f"**Left out to fit the size limit: {counted(len(left_out), 'issue')}** ({counts}). {_ELSEWHERE}")
    return blocks


def _targets(report: ReportData, room: int) -> str:
    columns = batch_summary.columns(report)

    def line(row: batch_summary.Row) -> str:
        result, figures = row.result, " | ".join(row.cells[name].text for name in columns)
        because = f"{inline(result.detail, limit=300)} ({code(result.run_id)})"
        return f"| **{result.verdict}** | {code(result.target)} | {figures} | {because} |"

    head = f"| Verdict | Target | {' | '.join(columns)} | Because |\n|---|---|{'--:|' * len(columns)}---|\n"
    return f"### Targets\n\n{head}" + _bullets(batch_summary.rows(report), line, "target", room)


def _recurrence(entry: Recurrence) -> str:
    return f"- {code(entry.name)}: {batch_summary.spread(entry)}"


def in_full(issue: Issue) -> str:
    marks = [code(wording.place(issue)), *map(inline, wording.labels(issue)), f"id {code(issue.id)}"]
    blocks = [
        f"#### {issue.severity}: {inline(issue.title, limit=200)}",
        " · ".join(filter(None, marks)),
        fenced(quote, limit=600) if (quote := wording.quote(issue)).strip() else "",
        "\n".join(_fact(detail) for detail in wording.details(issue)),
    ]
    return "\n\n".join(filter(None, blocks))


def _row(issue: Issue) -> str:
    marks = f" ({inline(', '.join(labels), limit=100)})" if (labels := wording.labels(issue)) else ""
    cells = (
        code(wording.place(issue)),
        inline(issue.title, limit=160) + marks,
        inline(", ".join(issue.sources), limit=100),
    )
    return f"| {issue.severity} | {' | '.join(cells)} |"


def _fact(fact: Fact) -> str:
    """Further lines, such as the steps of a traced flow, become a list under the first."""
    label, text = fact
    first, *rest = clipped(text.strip(), limit=800).split("\n", _MOST_LINES_OF_A_FACT)
    return "\n".join([f"- **{label}:** {inline(first)}", *(f"  - {inline(line)}" for line in rest if line.strip())])


def _briefly(issue: Issue) -> str:
    return f"{issue.severity} {code(wording.place(issue))} {inline(issue.title, limit=160)}"


def _closed(issue: Issue) -> str:
    why = f" — {inline(closure, limit=300)}" if (closure := wording.closure(issue)) else ""
    return f"- **{issue.state}** {_briefly(issue)}{why}"


def _vanished(issue: Issue) -> str:
    return f"- **{issue.baseline}** {_briefly(issue)} — {wording.fate(issue)}"


def _suppression(result: SuppressionResult) -> str:
    return f"- **{result.status}** {inline(wording.suppression_line(result), limit=300)}"


def _reviewer(reviewer: ReviewerResult) -> str:
    return f"- Epoch {reviewer.epoch}, {inline(summary.review(reviewer), limit=400)}"


def _section(heading: str, items: Sequence[_Item], line: Callable[[_Item], str], noun: str) -> str:
    if not items:
        return ""
    bullets = _bullets(items, line, noun, _BYTES_OF_A_LIST)
    if len(items) > _SHORT_LIST:
        bullets = folded(counted(len(items), noun), bullets)
    return f"### {heading}\n\n{bullets}"


def _bullets(items: Sequence[_Item], line: Callable[[_Item], str], noun: str, room: int) -> str:
    lines = _fitting(items, line, room)
    if left_out := len(items) - len(lines):
        lines.append(f"- Left out to fit the size limit: {counted(left_out, noun)}. {_ELSEWHERE}")
    return "\n".join(lines)


def folded(caption: str, body: str) -> str:
    return f"<details><summary>{caption}</summary>\n\n{body}\n\n</details>"


def _fitting(items: Sequence[_Item], block: Callable[[_Item], str], room: int) -> list[str]:
    """Whole blocks only: a cut in the middle of one could leave a code span open and its text live."""
    kept = []
    for text in map(block, items):
        room -= _size([text])
        if room < 0:
            break
        kept.append(text)
    return kept


def _size(blocks: Sequence[str]) -> int:
    return sum(len(block.encode()) + len("\n\n") for block in blocks)
