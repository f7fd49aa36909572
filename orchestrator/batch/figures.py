"""The numbers by which the targets of a batch are compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from attrs import evolve

from orchestrator.ledger.folding import folded, places_of
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports import wording
from orchestrator.reports.model import Recurrence, ReportData, TargetFigures
from workers.contract.finding import Severity, State

_MOST_RECURRING = 10


def figures_of(report: ReportData, *, has_baseline: bool) -> TargetFigures:
    opened = [issue for issue in report.issues if issue.is_open]
    severities, today = Counter(issue.severity for issue in opened), (report.started_at or "")[:10]
    seen = [report.first_seen.get(place.id, today) for issue in opened for place in places_of(issue)]
    # Folded as open issues are, so that one upgrade counts as one fix, however many advisories it clears.
    fixed = folded(evolve(old, state=State.OPEN) for old in report.vanished if old.baseline is BaselineState.RESOLVED)
    return TargetFigures(
        by_severity={severity.value: severities[severity] for severity in reversed(Severity)},
        new=sum(issue.baseline is BaselineState.NEW for issue in opened) if has_baseline else None,
        fixed=len(fixed) if has_baseline else None,
        oldest_seen=min(seen, default=None),
        source_lines=report.coverage.source_lines,
        analysed_lines=sum(row.analysed_lines for row in report.coverage.languages),
        rules=dict(Counter(wording.rule(issue) for issue in opened if not _package(issue))),
        packages=dict(Counter(filter(None, map(_package, opened)))),
    )


def _package(issue: Issue) -> str | None:
    known = (finding.dependency for finding in issue.findings if finding.dependency)
    return next((f"{package.name} ({package.ecosystem})" for package in known), None)


def recurring(counts_by_target: Iterable[Mapping[str, int]]) -> tuple[Recurrence, ...]:
    """The names that most targets have, two at least."""
    counts = defaultdict(list)
    for own in counts_by_target:
        for name, count in own.items():
            counts[name].append(count)
    shared = [Recurrence(name=name, targets=len(each), issues=sum(each)) for name, each in counts.items() if each[1:]]
    return tuple(sorted(shared, key=lambda each: (-each.targets, -each.issues, each.name))[:_MOST_RECURRING])
