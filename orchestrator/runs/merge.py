"""A merge: files of findings in, one report out. It starts no worker and stores no run."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from attrs import evolve

from orchestrator.engine.store import new_run_id
from orchestrator.ledger.baseline import looked_at_by_tools
from orchestrator.ledger.consensus import ledger_order
from orchestrator.ledger.folding import with_advisories_folded
from orchestrator.ledger.issue import BaselineState
from orchestrator.ledger.ledger import Ledger, build_ledger
from orchestrator.ledger.repositories import UNNAMED, Repository
from orchestrator.ledger.suppressions import Suppression
from orchestrator.ledger.suppressor import SuppressionResult, SuppressionStatus
from orchestrator.reports.model import Coverage
from orchestrator.reports.report import Report
from orchestrator.reports.verdict import decide
from orchestrator.runs.merge_inputs import Inputs, read_inputs
from orchestrator.settings.table import Settings
from workers.citations.allow_comments import without_allow_comment
from workers.citations.checking import ground
from workers.contract.attachments import Links
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome, Usage

SecondOpinion = Callable[[Sequence[Finding]], tuple[Sequence[Outcome], Usage]]
"""Asks a model about the findings, and returns outcomes with further `links` and what they cost."""

_DEFAULTS = Settings()
_TELLING_LAST = (SuppressionStatus.UNUSED, SuppressionStatus.EXPIRED, SuppressionStatus.REFUSED, SuppressionStatus.USED)


def merge_files(
    paths: Sequence[Path],
    settings: Settings = _DEFAULTS,
    *,
    root: Path | None = None,
    second_opinion: SecondOpinion | None = None,
) -> Report:
    """With a `root`, findings are looked up in that source tree; without one, no other file is read."""
    started_at, clock = datetime.now(UTC), time.monotonic()
    inputs = read_inputs(paths, settings.baseline, root)
    findings = {each: _findings(outcomes, each, inputs, settings) for each, outcomes in inputs.outcomes.items()}
    opinions, usage = second_opinion(list(chain(*findings.values()))) if second_opinion else ((), Usage())
    ledgers = {
        repository: build_ledger(
            findings[repository],
            links=[link for each in (*outcomes, *opinions) for link in each.attached(Links).links],
            suppressions=list(_suppressions_for(repository, inputs, settings.suppress)),
            baseline=inputs.baselines.get(repository),
            looked_at=looked_at_by_tools(outcomes),
        )
        for repository, outcomes in inputs.outcomes.items()
    }
    ledgers = {each: evolve(own, issues=with_advisories_folded(own.issues)) for each, own in ledgers.items()}
    ledger, coverage = _joined(ledgers, inputs), _coverage(inputs)
    gaps = set(inputs.failures) | (_unread_files(coverage) if settings.strict else set())
    return Report(
        run_id=new_run_id(),
        kind="merge",
        verdict=decide(ledger.issues, fail_on=settings.fail_on, incomplete=bool(gaps)),
        target=str(root.resolve()) if root else None,
        started_at=started_at.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        fail_on=settings.fail_on,
        incomplete=tuple(sorted(gaps)),
        coverage=coverage,
        usage=usage,
        notices=(*settings.notices, *inputs.notices, *(notice for opinion in opinions for notice in opinion.notices)),
        issues=ledger.issues,
        vanished=ledger.vanished,
        suppressions=ledger.suppressions,
        repositories=tuple(repository.name for repository in ledgers if repository.name),
    )


def _findings(outcomes: Sequence[Outcome], repository: Repository, inputs: Inputs, settings: Settings) -> list[Finding]:
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    if inputs.root and repository == inputs.at_root:
        findings = list(ground(findings, inputs.root, verify=False))
    return list(map(without_allow_comment, findings)) if settings.no_target_config else findings


def _suppressions_for(repository: Repository, inputs: Inputs, entries: Sequence[Suppression]) -> Iterator[Suppression]:
    """An id with a mark is for that repository alone, and so are the entries in the root's own file."""
    marks = tuple(each.mark for each in inputs.outcomes if each.mark)
    for entry in entries:
        if entry.from_target and repository != inputs.at_root:
            continue
        if not entry.id or not entry.id.endswith(marks):
            yield entry
        elif repository.mark and entry.id.endswith(repository.mark):
            yield evolve(entry, id=entry.id.removesuffix(repository.mark))


def _joined(ledgers: Mapping[Repository, Ledger], inputs: Inputs) -> Ledger:
    if list(ledgers) == [UNNAMED]:
        return ledgers[UNNAMED]
    issues = [repository.marked(issue) for repository, own in ledgers.items() for issue in own.issues]
    vanished = [repository.marked(issue) for repository, own in ledgers.items() for issue in own.vanished]
    if inputs.shares_baseline:
        # Nothing tells whose an old issue was, so nothing proves that it was fixed.
        absences = Counter(old.id for own in ledgers.values() for old in own.vanished)
        old_issues = next(iter(inputs.baselines.values())).issues
        gone = (old for old in old_issues if absences[old.id] == len(ledgers))
        vanished = [evolve(old, baseline=BaselineState.UNKNOWN) for old in gone]
    results: dict[tuple[str, str], SuppressionResult] = {}
    for result in (result for own in ledgers.values() for result in own.suppressions):
        known = results.get((result.rule, result.reason), evolve(result, issues=0))
        telling = max(known, result, key=lambda each: _TELLING_LAST.index(each.status))
        results[result.rule, result.reason] = evolve(telling, issues=known.issues + result.issues)
    return Ledger(
        issues=tuple(sorted(issues, key=ledger_order)),
        vanished=tuple(sorted(vanished, key=ledger_order)),
        suppressions=tuple(results.values()),
    )


def _coverage(inputs: Inputs) -> Coverage:
    outcomes = [(repository.path, each) for repository, own in inputs.outcomes.items() for each in own]
    omitted = {evolve(omission, file=path(omission.file)) for path, each in outcomes for omission in each.omitted}
    return Coverage(
        files=tuple(sorted({path(file) for path, each in outcomes for file in each.examined})),
        omitted=tuple(sorted(omitted, key=lambda each: (each.file, each.reason, each.source or "", each.detail))),
    )


def _unread_files(coverage: Coverage) -> set[str]:
    gaps = (omission for omission in coverage.omitted if omission.reason.is_gap)
    return {f"{gap.file} is {gap.reason}; repair it, or drop --strict" for gap in gaps}
