"""From findings to the ledger: reduce, name, rule, suppress, and compare with a baseline."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from types import MappingProxyType

from attrs import evolve, frozen

from orchestrator.ledger.baseline import Baseline, LookedAt, standing, vanished
from orchestrator.ledger.consensus import issue_of, worst_first
from orchestrator.ledger.identity import assign_ids
from orchestrator.ledger.inputs import blaming, findings_of, read_document
from orchestrator.ledger.issue import BaselineState, Issue, SuppressionResult
from orchestrator.ledger.pairing import pair_up
from orchestrator.ledger.reducer import doubtful_pairs, reduce_findings
from orchestrator.ledger.saved import is_report, parse_issues
from orchestrator.ledger.suppressions import Suppression, Suppressor, parse_suppressions
from workers.finding import Finding, Judgement, Ruling, State
from workers.formats.sarif_node import Node
from workers.secrecy import without_neighbouring_secrets

__all__ = ["Baseline", "Ledger", "Suppression", "build_ledger", "doubtful_pairs", "load_baseline", "parse_suppressions"]

_STATE_AFTER = {Judgement.REFUTED: State.REFUTED, Judgement.RESOLVED: State.RESOLVED}


@frozen(kw_only=True)
class Ledger:
    issues: tuple[Issue, ...]
    """Open ones first, and among them the worst."""
    vanished: tuple[Issue, ...] = ()
    suppressions: tuple[SuppressionResult, ...] = ()


def build_ledger(
    findings: Iterable[Finding],
    *,
    rulings: Mapping[str, Ruling] = MappingProxyType({}),
    fixes: Mapping[str, str] = MappingProxyType({}),
    links: Iterable[tuple[str, str]] = (),
    suppressions: Sequence[Suppression] = (),
    allow_comments: Iterable[tuple[str, int]] = (),
    baseline: Baseline | None = None,
    looked_at: LookedAt = lambda source, file: False,
    today: date | None = None,
) -> Ledger:
    """`rulings`, `fixes` and `links` (pairs known to be the same) name findings by `Finding.key`."""
    judged = [_judged(finding, rulings) for finding in without_neighbouring_secrets(list(findings))]
    issues = [issue_of(group) for group in reduce_findings(judged, links)]
    earlier = pair_up(issues, baseline, looked_at) if baseline else {}
    gone = vanished(baseline, earlier.values(), looked_at) if baseline else []
    ids = assign_ids(issues, {position: old.id for position, old in earlier.items()}, (old.id for old in gone))

    suppressor = Suppressor(suppressions, allow_comments, today or datetime.now(UTC).date())
    for position, issue_id in enumerate(ids):
        issue = evolve(issues[position], id=issue_id)
        if (members := suppressor.members_of(issue)) != issue.findings:
            issue = issue_of(members, issue_id)
        if fixes and (fix := next((fixes[member.key] for member in members if member.key in fixes), None)):
            issue = evolve(issue, fix=fix)
        issues[position] = evolve(issue, baseline=standing(issue, earlier.get(position))) if baseline else issue
    return Ledger(
        issues=tuple(sorted(issues, key=worst_first)),
        vanished=tuple(sorted(gone, key=worst_first)),
        suppressions=suppressor.results(),
    )


def load_baseline(path: Path) -> Baseline:
    """A JSON report of ours, or any other file of findings. Issues whose fate it did not know stay known."""
    with blaming(path):
        document = read_document(path)
        if not is_report(document):
            return Baseline(issues=build_ledger(findings_of(document, root=Path.cwd()).findings).issues)
        gone = [entry.value for entry in Node(document)["vanished"] if entry["baseline"].word == BaselineState.UNKNOWN]
        issues = parse_issues(document.get("issues")) + parse_issues(gone)
    unique = {issue.id: issue for issue in issues}
    return Baseline(issues=tuple(issues) if len(unique) == len(issues) and "" not in unique else _renamed(issues))


def _renamed(issues: Sequence[Issue]) -> tuple[Issue, ...]:
    return tuple(evolve(issue, id=new) for issue, new in zip(issues, assign_ids(issues, {}, ()), strict=True))


def _judged(finding: Finding, rulings: Mapping[str, Ruling]) -> Finding:
    if not rulings or not (ruling := rulings.get(finding.key)):
        return finding
    reopened = ruling.ruling is Judgement.CONFIRMED and finding.state is not State.SUPPRESSED
    return evolve(
        finding, ruling=ruling, state=_STATE_AFTER.get(ruling.ruling, State.OPEN if reopened else finding.state)
    )
