"""What every execution phase shares: a copy to work in, and one run of a suite that several phases can read."""

import abc
import json
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from workers.execution.testbed import Testbed, ToolAbsentError, open_testbed
from workers.outcome import Outcome, Reason, Status
from workers.records import converter, to_json
from workers.scanners.contract import Scan, Scanner
from workers.secrecy import without_secrets
from workers.target import Target, TargetFile

GATE, QA, ACCEPTANCE = 12, 13, 17
_RESULT = "result.json"


class Runner(Scanner):
    shard_files = None
    demotes_tests = False
    cacheable = False
    examines = False

    def __init__(self, phase: int, environment: Path | None) -> None:
        self.phase, self.environment = phase, environment

    @abc.abstractmethod
    def applies(self, target: Target) -> bool: ...

    @abc.abstractmethod
    async def run(self, testbed: Testbed) -> Outcome: ...

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files if self.applies(target) else ()

    async def scan(self, scan: Scan) -> Outcome:
        testbed = await open_testbed(scan, self.environment)
        try:
            outcome = await self.run(testbed)
        except ToolAbsentError as error:
            return Outcome(status=Status.SKIPPED_OFFLINE, reason=Reason.TOOL_ABSENT, detail=str(error))
        finally:
            if log := "\n".join(filter(None, testbed.log)):
                scan.workspace.keep("output.log", log.encode())
        return evolve(
            outcome,
            detail=testbed.cleaned(outcome.detail),
            summary=outcome.summary and f"{self.name}: {outcome.summary}",
            findings=tuple(evolve(finding, report=f"phase {self.phase}") for finding in outcome.findings),
            notices=(*map(testbed.cleaned, (*testbed.notices, *outcome.notices)),),
            # Running a test is no review of its file, but it does tell a baseline that a failure is gone.
            examined=(),
            data={"examined_by": {self.name: list(outcome.examined)}} if outcome.examined else {},
        )


class SharedSuite(Scanner):
    """One phase's reading of the main suite. The first such phase runs it, and one alone lists its failures."""

    shard_files = None
    demotes_tests = False
    cacheable = False
    examines = False

    def __init__(self, suite: Runner, lister: int, replaced_by: Runner | None = None) -> None:
        self.name = self.after = suite.name
        self.phase = suite.phase
        self._suite, self._lister, self._replaced_by = suite, lister, replaced_by

    def select(self, target: Target) -> Sequence[TargetFile]:
        return () if self._replaced_by and self._replaced_by.applies(target) else self._suite.select(target)

    async def scan(self, scan: Scan) -> Outcome:
        if earlier := [path for path in scan.inputs if path.name == _RESULT]:
            return self._reading(converter.structure(json.loads(earlier[0].read_bytes()), Outcome))
        outcome = await self._suite.scan(scan)
        scan.workspace.keep(_RESULT, to_json(evolve(outcome, findings=without_secrets(outcome.findings))).encode())
        return self._reading(outcome)

    def _reading(self, outcome: Outcome) -> Outcome:
        if outcome.status is not Status.COMPLETED:
            # Beside another runner that did work, the phase's own status would hide this.
            unrun = [] if outcome.status is Status.FAILED else [f"{self.name} ran no test: {outcome.detail}."]
            return evolve(outcome, notices=(*outcome.notices, *unrun))
        lists = self.phase == self._lister
        sentences = [
            outcome.summary,
            f"The gate is {'red' if outcome.findings else 'green'}." if self.phase == GATE else "",
            "There is no separate acceptance suite, so the main one stands in." if self.phase == ACCEPTANCE else "",
            f"Phase {self._lister} lists the failures." if outcome.findings and not lists else "",
        ]
        return evolve(outcome, findings=outcome.findings if lists else (), summary=" ".join(filter(None, sentences)))
