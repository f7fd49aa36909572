"""A fix as text. Each patch stands under the checks that it passed, and `git apply` passes over the words between."""

from collections import Counter
from collections.abc import Iterator

from orchestrator.reports.model import FixResult, FixStatus, ReportData
from sandbox.base.text import one_line, printable

_LONGEST_DETAIL = 2000


def tally(report: ReportData) -> str:
    counts = Counter(fix.status for fix in report.fixes)
    statuses = ", ".join(f"{counts[status]:,} {status}" for status in FixStatus if counts[status])
    if applied := sum(fix.applied for fix in report.fixes):
        return f"{statuses}; {applied:,} applied"
    hint = "; `orchestrate fix --apply` writes what is shown" if any(fix.diff for fix in report.fixes) else ""
    return f"{statuses}; no file was changed{hint}" if not report.incomplete else statuses


def lines(fix: FixResult) -> Iterator[str]:
    state = f"{fix.status}, applied" if fix.applied else fix.status
    yield f"# {state.capitalize()}" + (f": {one_line(fix.detail, _LONGEST_DETAIL)}" if fix.detail else "")
    yield from (f"# Passed: {printable(check)}" for check in fix.checks)
    if fix.diff:
        yield printable(fix.diff.replace("\r\n", "\n").removesuffix("\n"), multiline=True)
