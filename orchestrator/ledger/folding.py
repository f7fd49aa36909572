"""Many notes of one rule become one issue that lists its places, and so do the advisories of one release.

Ids, suppressions and baselines work on the places. So folding comes last, and each finding keeps its place's id in
`ref`, by which a saved report is taken apart again.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from attrs import evolve

from orchestrator.ledger.consensus import issue_of, ledger_order
from orchestrator.ledger.issue import Issue
from sandbox.base.text import counted
from workers.contract.finding import Finding, Severity
from workers.contract.records import text_digest

_FEWEST = 10
_ID_LENGTH = 12
_MALICIOUS = "CWE-506"


def folded_id(issue: Issue) -> str | None:
    """The id of the issue that this one would be a place of. A suppression that names it covers all such places."""
    speaker = issue.findings[0]
    if (package := speaker.dependency) and not any(finding.ref for finding in issue.findings):
        return text_digest(f"advisories of\n{issue.file}\n{package.name}\n{package.version}", _ID_LENGTH)
    can_fold = issue.severity is Severity.NOTE and speaker.claim_class and issue.file and not issue.ruling
    if not can_fold or any(finding.ref for finding in issue.findings):
        return None
    return text_digest(f"notes of\n{speaker.source}\n{speaker.claim_class}\n{issue.title}", _ID_LENGTH)


def folded(issues: Iterable[Issue]) -> tuple[Issue, ...]:
    """What is new against a baseline, or closed, stays apart: it is what a reader looks for.

    A release all of whose advisories are new is one new issue.
    """
    groups: dict[str | None, list[Issue]] = defaultdict(list)
    for issue in issues:
        groups[folded_id(issue) if issue.is_open else None].append(issue)
    kept = []
    for name, members in groups.items():
        is_release = members[0].findings[0].dependency is not None
        old = [issue for issue in members if issue.baseline != "new"]
        places = members if is_release and not old else old
        kept += [issue for issue in members if issue.baseline == "new" and places is old]
        if name is None or len(places) < (2 if is_release else _FEWEST):
            kept += places
            continue
        findings = tuple(evolve(finding, ref=place.id) for place in places for finding in place.findings)
        sources = tuple(sorted({source for place in places for source in place.sources}))
        whole = evolve(places[0], id=name, findings=findings, sources=sources)
        kept.append(_as_release(whole, places) if is_release else whole)
    return tuple(sorted(kept, key=ledger_order))


def with_advisories_folded(issues: tuple[Issue, ...]) -> tuple[Issue, ...]:
    """Like `folded`, but notes stay apart."""
    if not (advisories := [issue for issue in issues if issue.findings[0].dependency]):
        return issues
    others = (issue for issue in issues if not issue.findings[0].dependency)
    return tuple(sorted((*folded(advisories), *others), key=ledger_order))


def _as_release(issue: Issue, places: Sequence[Issue]) -> Issue:
    known = [finding.dependency for finding in issue.findings if finding.dependency]
    title = f"{known[0].name} {known[0].version} is affected by {counted(len(places), 'advisory', 'advisories')}"
    upgrades = [
        next((each.dependency.upgrade for each in place.findings if each.dependency and each.dependency.upgrade), None)
        for place in places
    ]
    fix = issue.fix
    # A malicious package must be removed, whatever else is known of it.
    if any(upgrades) and all(place.cwe != _MALICIOUS for place in places):
        left = ", ".join(str(each.findings[0].claim_class) for each, up in zip(places, upgrades, strict=True) if not up)
        cleared = f"all but {left}" if left else "them all"
        fix = f"Upgrade {known[0].name} to {next(filter(None, upgrades))}, which clears {cleared}."
    return evolve(issue, title=title, fix=fix)


def is_folded(issue: Issue) -> bool:
    first = issue.findings[0]
    if first.dependency and first.ref and (mark := issue.id[_ID_LENGTH:]):
        # In a merge of several repositories, whose marks and folders the id was made without.
        return first.ref[_ID_LENGTH:] == mark
    return bool(first.ref) and issue.id == folded_id(evolve(issue, findings=(evolve(first, ref=None),), ruling=None))


def places_of(issue: Issue) -> list[Issue]:
    """The issues that were folded into it, or else itself."""
    if not is_folded(issue):
        return [issue]
    members: dict[str, list[Finding]] = defaultdict(list)
    for finding in issue.findings:
        members[finding.ref or ""].append(evolve(finding, ref=None))
    return [evolve(issue_of(findings, name), baseline=issue.baseline) for name, findings in members.items()]
