"""The base of every test runner: it opens the testbed, keeps the log, and cleans what is reported."""

import abc
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.target import Target, TargetFile
from workers.execution.staging import open_testbed
from workers.execution.testbed import Testbed, ToolAbsentError
from workers.scanners.contract import Scan, Scanner


class ExecutionScanner(Scanner):
    """A scanner of a phase that runs the target's code."""

    shard_files = None
    demotes_tests = False
    # The result depends on the target's environment too.
    cacheable = False
    examines = False


class Runner(ExecutionScanner):
    """Runs one tool in a fresh copy of the target. `environment` is the folder that `--test-env` names."""

    def __init__(self, phase: int, environment: Path | None) -> None:
        self.phase, self.environment = phase, environment

    @abc.abstractmethod
    def applies(self, target: Target) -> bool:
        """Whether the target has something for the tool to run."""

    @abc.abstractmethod
    async def run(self, testbed: Testbed) -> Outcome:
        """Raises ToolAbsentError if the target's environment lacks the tool."""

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
            notices=tuple(testbed.cleaned(notice) for notice in (*testbed.notices, *outcome.notices)),
            # Running a test is no review of its file, but it does tell a baseline that a failure is gone.
            examined=(),
            data={"examined_by": {self.name: list(outcome.examined)}} if outcome.examined else {},
        )


class Measurement(Runner):
    """Runs the main suite again under a tool. It reports failing tests only if no other phase of the run does."""

    def __init__(self, phase: int, environment: Path | None, *, lists_failures: bool) -> None:
        super().__init__(phase, environment)
        self.lists_failures = lists_failures
