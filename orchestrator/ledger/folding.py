"""Many notes of one rule become one issue that lists its places.

Ids, suppressions and baselines work on the places. So folding comes last, and each finding keeps its place's id in
`ref`, by which a saved report is taken apart again.
"""

from collections import defaultdict
from collections.abc import Iterable

from attrs import evolve

from orchestrator.ledger.consensus import issue_of, ledger_order
from orchestrator.ledger.issue import Issue
from workers.contract.finding import Finding, Severity
from workers.contract.records import text_digest

_FEWEST = 10
_ID_LENGTH = 12


def folded_id(issue: Issue) -> str | None:
    """The id of the issue that this one would be a place of. A suppression that names it covers all such places."""
    speaker = issue.findings[0]
    can_fold = issue.severity is Severity.NOTE and speaker.claim_class and issue.file and not issue.ruling
    if not can_fold or any(finding.ref for finding in issue.findings):
        return None
    return text_digest(f"notes of\n{speaker.source}\n{speaker.claim_class}\n{issue.title}", _ID_LENGTH)


def folded(issues: Iterable[Issue]) -> tuple[Issue, ...]:
    """What is new against a baseline, or closed, stays apart: it is what a reader looks for."""
    groups: dict[str | None, list[Issue]] = defaultdict(list)
    for issue in issues:
        groups[folded_id(issue) if issue.is_open and issue.baseline != "new" else None].append(issue)
    kept = []
    for name, places in groups.items():
        if name is None or len(places) < _FEWEST:
            kept += places
            continue
        findings = tuple(evolve(finding, ref=place.id) for place in places for finding in place.findings)
        sources = tuple(sorted({source for place in places for source in place.sources}))
        kept.append(evolve(places[0], id=name, findings=findings, sources=sources))
    return tuple(sorted(kept, key=ledger_order))


def is_folded(issue: Issue) -> bool:
    first = issue.findings[0]
    return bool(first.ref) and issue.id == folded_id(evolve(issue, findings=(evolve(first, ref=None),), ruling=None))


def places_of(issue: Issue) -> list[Issue]:
    """The issues that were folded into it, or else itself."""
    if not is_folded(issue):
        return [issue]
    members: dict[str, list[Finding]] = defaultdict(list)
    for finding in issue.findings:
        members[finding.ref or ""].append(evolve(finding, ref=None))
    return [evolve(issue_of(findings, name), baseline=issue.baseline) for name, findings in members.items()]
