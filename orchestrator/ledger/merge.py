"""`orchestrate merge`: files of findings in, one report out."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.engine.store import new_run_id
from orchestrator.ledger.baseline import LookedAt
from orchestrator.ledger.inputs import read_findings
from orchestrator.ledger.ledger import Suppression, build_ledger, load_baseline
from orchestrator.reports.model import Coverage, Report
from orchestrator.reports.verdict import decide
from sandbox.redaction import redact
from workers.citations import ground
from workers.finding import Finding, Severity
from workers.outcome import Outcome, Status, Usage

SecondPass = Callable[[Sequence[Finding]], tuple[Sequence[Outcome], Usage]]
"""Looks at the findings, and returns outcomes with further `links` and what they cost."""


def merge_files(
    paths: Sequence[Path],
    *,
    fail_on: Severity = Severity.BLOCKER,
    baseline: Path | None = None,
    suppressions: Sequence[Suppression] = (),
    root: Path | None = None,
    strict: bool = False,
    second_pass: SecondPass | None = None,
) -> Report:
    """With a `root`, findings are looked up in that source tree; without one, no other file is read."""
    started, clock = datetime.now(UTC), time.monotonic()
    earlier = load_baseline(baseline) if baseline else None
    outcomes = [read_findings(path, root=root or Path.cwd()) for path in paths]
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    findings = list(ground(findings, root, verify=False)) if root else findings
    opinions, usage = second_pass(findings) if second_pass else ((), Usage())
    ledger = build_ledger(
        findings,
        links=[(one, other) for outcome in (*outcomes, *opinions) for one, other in outcome.data.get("links", ())],
        suppressions=suppressions,
        baseline=earlier,
        looked_at=_looked_at(outcomes),
    )
    omitted = sorted({o for outcome in outcomes for o in outcome.omitted}, key=lambda o: (o.file, repr(o)))
    gaps = {
        redact(f"{path}: {outcome.detail}; run it again, or leave the file out")
        for path, outcome in zip(paths, outcomes, strict=True)
        if outcome.status is Status.FAILED
    }
    if strict:
        gaps |= {f"{o.file} is {o.reason}; repair it, or drop --strict" for o in omitted if o.reason.is_gap}
    return Report(
        run_id=new_run_id(),
        kind="merge",
        verdict=decide(ledger.issues, fail_on=fail_on, incomplete=bool(gaps)),
        target=str(root) if root else None,
        started_at=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 3),
        fail_on=fail_on,
        incomplete=tuple(sorted(gaps)),
        coverage=Coverage(
            files=tuple(sorted({file for outcome in outcomes for file in outcome.examined})), omitted=tuple(omitted)
        ),
        usage=usage,
        notices=tuple(notice for outcome in opinions for notice in outcome.notices),
        issues=ledger.issues,
        vanished=ledger.vanished,
        suppressions=ledger.suppressions,
    )


def _looked_at(outcomes: Sequence[Outcome]) -> LookedAt:
    examined: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes:
        for source, files in outcome.data["examined_by"].items():
            examined[source].update(files)
    return lambda source, file: (source or "") in examined and (file is None or file in examined[source or ""])
