"""`--prior-findings`: the findings that a panel starts with, from files or from stored runs."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from orchestrator.engine.store import Store
from orchestrator.ledger.inputs import findings_of, read_findings
from orchestrator.runs import kinds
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
        return findings_of(kinds.report_of(store.find(source)).to_dict(), root=root)
    return read_findings(file_or_stdin(source), root=root)


def _unsuppressed(finding: Finding) -> Finding:
    """Whether it is suppressed is for this run's own suppressions to say."""
    state = State.OPEN if finding.state is State.SUPPRESSED else finding.state
    return evolve(finding, state=state, suppression=None, allowed_at=None)
