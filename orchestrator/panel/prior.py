"""`--prior-findings`: the findings that a panel starts with, from files or from stored runs."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from orchestrator.engine.store import RunFolder, Store
from orchestrator.ledger.inputs import findings_of, read_findings
from orchestrator.panel.report import panel_report
from sandbox.base.files import file_or_stdin
from workers.contract.attachments import Links
from workers.contract.finding import Finding, State
from workers.contract.outcome import Outcome

_RUN_ID_OR_PART_OF_ONE = re.compile(r"run_\w*|[\da-f_]{4,}")


def read_prior(sources: Iterable[str], store: Store, root: Path) -> Outcome:
    outcomes = {source: _read(source, store, root) for source in sources}
    findings = {finding.key: _unsuppressed(finding) for outcome in outcomes.values() for finding in outcome.findings}
    return Outcome(
        findings=tuple(findings.values()),
        notices=tuple(f"--prior-findings {name}: {each.detail}" for name, each in outcomes.items() if each.detail),
    ).attach(Links(tuple(link for outcome in outcomes.values() for link in outcome.attached(Links).links)))


def _read(source: str, store: Store, root: Path) -> Outcome:
    if _RUN_ID_OR_PART_OF_ONE.fullmatch(source) and not os.path.lexists(source):
        return _findings_of_run(store.find(source), root)
    return read_findings(file_or_stdin(source), root=root)


def _findings_of_run(folder: RunFolder, root: Path) -> Outcome:
    # Slow to import, and seldom needed.
    from orchestrator.audit.report import audit_report

    state = folder.load()
    if not (report_of := {"audit": audit_report, "panel": panel_report}.get(state.start.kind)):
        return Outcome(detail=f"a {state.start.kind} has no findings of its own; name the run of an audit or a panel")
    return findings_of(report_of(folder, state).to_dict(), root=root)


def _unsuppressed(finding: Finding) -> Finding:
    """Whether it is suppressed is for this run's own suppressions to say."""
    state = State.OPEN if finding.state is State.SUPPRESSED else finding.state
    return evolve(finding, state=state, suppression=None, allowed_at=None)
