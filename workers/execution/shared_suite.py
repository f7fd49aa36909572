"""Phases 12, 13 and 17 all read one run of the main test suite."""

from collections.abc import Sequence

from attrs import evolve

from workers.citations.secrecy import without_secrets
from workers.contract.outcome import Outcome, Status
from workers.contract.records import converter, to_json
from workers.contract.target import Target, TargetFile
from workers.execution.runner import ExecutionScanner, Runner
from workers.scanners.contract import Scan

GATE, QA, ACCEPTANCE = 12, 13, 17
_RESULT = "result.json"


class SharedSuite(ExecutionScanner):
    """One phase's view of the main suite. The first such phase runs it, and keeps the result for the later ones.

    Only `listing_phase` reports the failures as findings. If `replaced_by` applies to the target, this does not.
    """

    def __init__(self, suite: Runner, *, listing_phase: int, replaced_by: Runner | None = None) -> None:
        self.name = self.after = suite.name
        self.phase = suite.phase
        self._suite, self._listing_phase, self._replaced_by = suite, listing_phase, replaced_by

    def select(self, target: Target) -> Sequence[TargetFile]:
        return () if self._replaced_by and self._replaced_by.applies(target) else self._suite.select(target)

    async def scan(self, scan: Scan) -> Outcome:
        if earlier := [path for path in scan.inputs if path.name == _RESULT]:
            return self._for_this_phase(converter.loads(earlier[0].read_bytes(), Outcome))
        outcome = await self._suite.scan(scan)
        scan.workspace.keep(_RESULT, to_json(evolve(outcome, findings=without_secrets(outcome.findings))).encode())
        return self._for_this_phase(outcome)

    def _for_this_phase(self, outcome: Outcome) -> Outcome:
        if outcome.status is Status.FAILED:
            return outcome
        if outcome.status is not Status.COMPLETED:
            # Beside another runner that did work, the phase's own status would hide this.
            return evolve(outcome, notices=(*outcome.notices, f"{self.name} ran no test: {outcome.detail}."))
        summary, findings = outcome.summary, outcome.findings
        if self.phase == GATE:
            summary += " The gate is red." if findings else " The gate is green."
        if self.phase == ACCEPTANCE:
            summary += " There is no separate acceptance suite, so the main one stands in."
        if findings and self.phase != self._listing_phase:
            return evolve(outcome, findings=(), summary=f"{summary} Phase {self._listing_phase} lists the failures.")
        return evolve(outcome, summary=summary)
