"""What the formats for a pull request share: which issues concern its author, and paths from the repository's top."""

from collections.abc import Iterator
from pathlib import Path

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports import wording
from orchestrator.reports.model import ReportData
from workers.contract.finding import Severity
from workers.git.repository import locate


def new_issues(report: ReportData) -> list[Issue]:
    """The open issues that no baseline had, worst first. An old UGLY issue fails the run, so it is among them."""
    return [
        issue
        for issue in wording.worst_first(report.issues)
        if issue.is_open and (issue.baseline is not BaselineState.PERSISTING or issue.severity is Severity.UGLY)
    ]


def path_prefix(report: ReportData) -> str:
    """The target's folder in its repository, such as `api/`, or nothing if it is the top."""
    target = Path(report.target or "")
    if not target.is_absolute() or not (location := locate(target)) or location.work_tree == target:
        return ""
    return f"{target.relative_to(location.work_tree).as_posix()}/"


def parts(report: ReportData) -> Iterator[tuple[ReportData, str]]:
    """The report, or each of a batch's, with its path prefix."""
    return ((part, path_prefix(part)) for part in report.target_reports or [report])
