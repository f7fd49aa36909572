"""A merge: files of findings in, one report out. It starts no worker and stores no run."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.engine.store import new_run_id
from orchestrator.ledger.baseline import looked_at_by_tools
from orchestrator.ledger.inputs import read_findings
from orchestrator.ledger.ledger import build_ledger, load_baseline
from orchestrator.reports.model import Coverage
from orchestrator.reports.report import Report
from orchestrator.reports.verdict import decide
from orchestrator.settings.table import Settings
from sandbox.redaction import redact
from workers.citations.allow_comments import without_allow_comment
from workers.citations.checking import ground
from workers.contract.attachments import Links
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome, Status, Usage

SecondOpinion = Callable[[Sequence[Finding]], tuple[Sequence[Outcome], Usage]]
"""Asks a model about the findings, and returns outcomes with further `links` and what they cost."""

_DEFAULTS = Settings()


def merge_files(
    paths: Sequence[Path],
    settings: Settings = _DEFAULTS,
    *,
    root: Path | None = None,
    second_opinion: SecondOpinion | None = None,
) -> Report:
    """With a `root`, findings are looked up in that source tree; without one, no other file is read."""
    started_at, clock = datetime.now(UTC), time.monotonic()
    baseline = load_baseline(Path(settings.baseline)) if settings.baseline else None
    inputs = [read_findings(path, root=root or Path.cwd()) for path in paths]
    findings: Sequence[Finding] = [finding for each in inputs for finding in each.findings]
    if root:
        findings = ground(findings, root, verify=False)
    if settings.no_target_config:
        findings = [without_allow_comment(finding) for finding in findings]
    opinions, usage = second_opinion(findings) if second_opinion else ((), Usage())
    ledger = build_ledger(
        findings,
        links=[link for each in (*inputs, *opinions) for link in each.attached(Links).links],
        suppressions=settings.suppress,
        baseline=baseline,
        looked_at=looked_at_by_tools(inputs),
    )
    coverage = _coverage(inputs)
    gaps = _failed_inputs(paths, inputs) | (_unread_files(coverage) if settings.strict else set())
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
        notices=(*settings.notices, *(notice for opinion in opinions for notice in opinion.notices)),
        issues=ledger.issues,
        vanished=ledger.vanished,
        suppressions=ledger.suppressions,
    )


def _coverage(inputs: Sequence[Outcome]) -> Coverage:
    omitted = {omission for each in inputs for omission in each.omitted}
    return Coverage(
        files=tuple(sorted({file for each in inputs for file in each.examined})),
        omitted=tuple(sorted(omitted, key=lambda each: (each.file, each.reason, each.source or "", each.detail))),
    )


def _failed_inputs(paths: Sequence[Path], inputs: Sequence[Outcome]) -> set[str]:
    return {
        redact(f"{path}: {outcome.detail}; run it again, or leave the file out")
        for path, outcome in zip(paths, inputs, strict=True)
        if outcome.status is Status.FAILED
    }


def _unread_files(coverage: Coverage) -> set[str]:
    gaps = (omission for omission in coverage.omitted if omission.reason.is_gap)
    return {f"{gap.file} is {gap.reason}; repair it, or drop --strict" for gap in gaps}
