"""From issues and gaps to a verdict."""

from collections.abc import Iterable

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports.model import Verdict
from workers.contract.finding import Severity


def decide(issues: Iterable[Issue], *, fail_on: Severity, incomplete: bool, unconverged: bool = False) -> Verdict:
    """An issue that the baseline already had fails nothing, unless it is UGLY."""
    open_issues = [issue for issue in issues if issue.is_open]
    if any(issue.severity is Severity.UGLY for issue in open_issues):
        return Verdict.UGLY
    if incomplete:
        return Verdict.INCOMPLETE
    return Verdict.BAD if unconverged or failing(open_issues, fail_on) else Verdict.GOOD


def failing(issues: Iterable[Issue], fail_on: Severity) -> list[Issue]:
    """Those that make a verdict BAD."""
    return [
        issue
        for issue in issues
        if issue.is_open and issue.severity >= fail_on and issue.baseline is not BaselineState.PERSISTING
    ]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.GOOD)
