"""From findings to the ledger: reduce, name, rule, suppress, and compare with a baseline."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from types import MappingProxyType
from typing import Any

from attrs import evolve, frozen

from orchestrator.ledger.baseline import Baseline, LookedAt, compared, has_lost_trace, vanished
from orchestrator.ledger.consensus import issue_of, ledger_order
from orchestrator.ledger.first_release import is_from_first_release, with_old_traces
from orchestrator.ledger.identity import assign_ids
from orchestrator.ledger.inputs import findings_of, read_document
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.pairing import pair_up
from orchestrator.ledger.reducer import reduce_findings
from orchestrator.ledger.saved import first_seen, is_report, known_issues
from orchestrator.ledger.suppressions import Suppression
from orchestrator.ledger.suppressor import SuppressionResult, Suppressor
from orchestrator.ledger.twins import Newcomers, follow_renamed, keep_suppressed_ids
from sandbox.base.json_files import errors_naming
from workers.citations.secrecy import without_neighbouring_secrets
from workers.contract.finding import Finding, Judgement, Ruling, State


@frozen(kw_only=True)
class Ledger:
    issues: tuple[Issue, ...]
    """Open ones first, and among them the worst."""
    vanished: tuple[Issue, ...] = ()
    """The baseline's open issues that are not among `issues`."""
    suppressions: tuple[SuppressionResult, ...] = ()


def build_ledger(
    findings: Iterable[Finding],
    *,
    rulings: Mapping[str, Ruling] = MappingProxyType({}),
    fixes: Mapping[str, str] = MappingProxyType({}),
    links: Iterable[tuple[str, str]] = (),
    suppressions: Sequence[Suppression] = (),
    newcomers: Newcomers = MappingProxyType({}),
    allow_comments: Iterable[tuple[str, int]] = (),
    baseline: Baseline | None = None,
    looked_at: LookedAt = lambda source, file: False,
    untraced: Iterable[str] = (),
    today: date | None = None,
) -> Ledger:
    """`rulings`, `fixes` and `links` (pairs known to be the same) name findings by `Finding.key`.

    `allow_comments` has the file and line of each one in the target, so that those which cover nothing are reported.
    `untraced` has the ids of the baseline's flows whose absence proves nothing.
    """
    findings = without_neighbouring_secrets(list(findings))
    if rulings:
        findings = [_ruled(finding, rulings.get(finding.key)) for finding in findings]
    unnamed = [issue_of(group) for group in reduce_findings(findings, links)]
    earlier = pair_up(unnamed, baseline, looked_at) if baseline else {}
    found_again = {position: old for position, old in earlier.items() if not has_lost_trace(unnamed[position], old)}
    lost = {*untraced, *(old.id for position, old in earlier.items() if position not in found_again)}
    gone = vanished(baseline, found_again.values(), looked_at, lost) if baseline else []
    inherited = {position: old.id for position, old in found_again.items()}
    retired = [old.id for old in baseline.issues] if baseline else []
    named = assign_ids(unnamed, inherited=inherited, retired=retired)
    named = keep_suppressed_ids(named, suppressions, newcomers, settled=inherited)
    named = follow_renamed(named, suppressions, reserved=retired)

    # Suppressions come after ids, since one may select by id, and before the baseline, which reads the state.
    suppressor = Suppressor(suppressions, allow_comments, today or datetime.now(UTC).date())
    issues = [suppressor.applied_to(issue) for issue in named]
    if fixes:
        issues = [_with_fix(issue, fixes) for issue in issues]
    if baseline:
        issues = [compared(issue, earlier.get(position), baseline) for position, issue in enumerate(issues)]
    return Ledger(
        issues=tuple(sorted(issues, key=ledger_order)),
        vanished=tuple(sorted(gone, key=ledger_order)),
        suppressions=suppressor.results(),
    )


def load_baseline(path: Path) -> Baseline:
    """From a JSON report of ours, or any other file of findings."""
    with errors_naming(path):
        return baseline_of(read_document(path))


def baseline_of(document: Any) -> Baseline:
    """Like `load_baseline`, for parsed JSON. What it cannot read raises ValueError."""
    if is_report(document):
        baseline = _baseline_of_report(document)
    else:
        baseline = Baseline(issues=build_ledger(findings_of(document, root=Path.cwd()).findings).issues)
    return with_old_traces(baseline) if is_from_first_release(document) else baseline


def _baseline_of_report(document: dict[str, Any]) -> Baseline:
    issues = known_issues(document)
    ids = {issue.id for issue in issues if issue.id}
    # A report that was written or edited by hand may lack ids, or repeat one.
    named = issues if len(ids) == len(issues) else assign_ids(issues)
    return Baseline(issues=tuple(named), first_seen=first_seen(document, named))


def _ruled(finding: Finding, ruling: Ruling | None) -> Finding:
    if ruling is None:
        return finding
    match ruling.ruling:
        case Judgement.REFUTED:
            state = State.REFUTED
        case Judgement.RESOLVED:
            state = State.RESOLVED
        case Judgement.CONFIRMED if finding.state is not State.SUPPRESSED:
            state = State.OPEN
        case _:
            state = finding.state
    return evolve(finding, ruling=ruling.after(finding.ruling), state=state)


def _with_fix(issue: Issue, fixes: Mapping[str, str]) -> Issue:
    fix = next((fixes[member.key] for member in issue.findings if member.key in fixes), None)
    return evolve(issue, fix=fix) if fix else issue
