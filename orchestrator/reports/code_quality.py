"""GitLab's Code Quality report. GitLab compares it with the target branch's by fingerprint, to show what is new."""

import json
from typing import Any

from orchestrator.ledger.issue import Issue
from orchestrator.reports import changes, wording
from orchestrator.reports.model import ReportData
from sandbox.base.text import one_line, printable
from workers.contract.finding import Severity
from workers.contract.records import text_digest

_SEVERITIES = {
    Severity.UGLY: "blocker",
    Severity.BLOCKER: "critical",
    Severity.NON_BLOCKING: "major",
    Severity.NOTE: "info",
}


def render(report: ReportData) -> str:
    """Old issues stay in, or GitLab would call them fixed. Gaps go in, since an empty list reads as clean."""
    entries = [_gap(gap) for gap in report.incomplete]
    for part, prefix in changes.parts(report):
        # Two targets of a batch may hold the same fault, under the same id.
        owner = f"{printable(part.target or '')}:" if report.targets else ""
        entries += [_issue(issue, prefix, owner) for issue in wording.worst_first(part.issues) if issue.is_open]
    return json.dumps(entries, indent=1) + "\n"


def _issue(issue: Issue, prefix: str, owner: str) -> dict[str, Any]:
    fix = f" Fix: {one_line(advice, 500)}" if (advice := wording.fix(issue)) else ""
    return {
        "type": "issue",
        "check_name": one_line(wording.rule(issue), 200),
        "description": f"{one_line(issue.title, 300).rstrip('.')} ({printable(issue.id)}).{fix}",
        "categories": ["Security" if issue.cwe else "Bug Risk"],
        "severity": _SEVERITIES[issue.severity],
        "fingerprint": owner + printable(issue.id),
        "location": _location(prefix + issue.file if issue.file else ".", issue.line),
    }


def _gap(gap: str) -> dict[str, Any]:
    return {
        "type": "issue",
        "check_name": "incomplete",
        "description": f"Not everything was looked at: {one_line(gap, 500)}",
        "categories": ["Bug Risk"],
        "severity": "critical",
        "fingerprint": text_digest(gap, 12),
        "location": _location(".", None),
    }


def _location(path: str, line: int | None) -> dict[str, Any]:
    return {"path": printable(path), "lines": {"begin": max(line or 1, 1)}}
