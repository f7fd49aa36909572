"""From issues and gaps to a verdict and an exit code."""

from collections.abc import Iterable

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports.model import Verdict
from workers.finding import Severity

EXIT_CODES = {Verdict.GOOD: 0, Verdict.BAD: 1, Verdict.UGLY: 3, Verdict.INCOMPLETE: 4}


def decide(issues: Iterable[Issue], *, fail_on: Severity, incomplete: bool, unconverged: bool = False) -> Verdict:
    """An issue that the baseline already had fails nothing, unless it is UGLY."""
    open_issues = [issue for issue in issues if issue.is_open]
    if any(issue.severity is Severity.UGLY for issue in open_issues):
        return Verdict.UGLY
    if incomplete:
        return Verdict.INCOMPLETE
    failing = (issue.severity >= fail_on and issue.baseline is not BaselineState.PERSISTING for issue in open_issues)
    return Verdict.BAD if unconverged or any(failing) else Verdict.GOOD


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.GOOD)
