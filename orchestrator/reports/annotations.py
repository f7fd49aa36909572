"""Workflow commands, which GitHub Actions shows as annotations on a pull request's lines. They need no token."""

from collections.abc import Iterator

from orchestrator.ledger.issue import Issue
from orchestrator.reports import batch_summary, changes, summary, wording
from orchestrator.reports.model import ReportData, Verdict
from orchestrator.reports.verdict import failing
from sandbox.base.text import counted, one_line, printable, without_runner_commands
from workers.contract.finding import Severity

_SHOWN_OF_A_LEVEL = 10
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: ReportData) -> str:
    """GitHub shows the first ten of each level, so gaps come first, and then the worst issues."""
    lines = []
    if gaps := report.incomplete:
        lines.append(_command("error", "\n".join(one_line(gap, 500) for gap in gaps), title=Verdict.INCOMPLETE))
    issues = [(issue, prefix) for part, prefix in changes.parts(report) for issue in changes.new_issues(part)]
    issues.sort(key=lambda pair: pair[0].severity, reverse=True)
    lines += [_annotation(issue, prefix, report.fail_on) for issue, prefix in issues]
    verdict = f"Verdict: {report.verdict} - {one_line(summary.headline(report), 1000)}"
    if len(issues) > _SHOWN_OF_A_LEVEL:
        verdict += f". GitHub shows ten annotations of each level; this log has all {counted(len(issues), 'issue')}"
    lines += map(without_runner_commands, _batch_summary(report))
    return "\n".join([*lines, without_runner_commands(verdict)]) + "\n"


def _batch_summary(report: ReportData) -> Iterator[str]:
    """Plain lines of the log."""
    for row in batch_summary.rows(report):
        parts = (row.result.target, row.result.detail, batch_summary.in_words(row))
        yield f"{row.result.verdict} {one_line(' - '.join(filter(None, parts)), 1500)}"
    for heading, entries in batch_summary.recurring(report).items():
        yield f"{heading}: " + "; ".join(f"{one_line(e.name, 200)}, {batch_summary.spread(e)}" for e in entries)


def _annotation(issue: Issue, prefix: str, fail_on: Severity) -> str:
    level = "error" if failing([issue], fail_on) else "notice" if issue.severity is Severity.NOTE else "warning"
    facts = [*wording.details(issue), ("Id", issue.id)]
    title = one_line(issue.title, 200)
    message = "\n".join([title, *(f"{label}: {one_line(text, 800)}" for label, text in facts)])
    place = {"file": printable(prefix + issue.file), "line": str(max(issue.line or 1, 1))} if issue.file else {}
    return _command(level, message, **place, title=f"{issue.severity}: {title}")


def _command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} " + without_runner_commands(f"{listed}::{message.translate(_IN_MESSAGE)}")
