"""The base of every test runner: it opens the testbed, keeps the log, and cleans what is reported."""

import abc
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from workers.contract.attachments import ExaminedBy
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.target import Target, TargetFile
from workers.execution.testbed import Testbed, ToolAbsentError, open_testbed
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

    is_required = True
    """Whether the lack of its tool means that tests which were asked for did not run."""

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
            status = Status.FAILED if self.is_required else Status.SKIPPED_OFFLINE
            return Outcome(status=status, reason=Reason.TOOL_ABSENT, detail=testbed.cleaned(str(error)))
        finally:
            if log := "\n".join(filter(None, testbed.log)):
                scan.workspace.keep("output.log", log.encode())
        reported = evolve(
            outcome,
            detail=testbed.cleaned(outcome.detail),
            summary=outcome.summary and f"{self.name}: {outcome.summary}",
            findings=tuple(evolve(finding, report=f"phase {self.phase}") for finding in outcome.findings),
            notices=tuple(testbed.cleaned(notice) for notice in dict.fromkeys([*testbed.notices, *outcome.notices])),
            examined=(),
        )
        # Running a test is no review of its file, but it does tell a baseline that a failure is gone.
        return (
            reported.attach(ExaminedBy(examined_by={self.name: list(outcome.examined)}))
            if outcome.examined
            else reported
        )


class Measurement(Runner):
    """Runs the main suite again under a tool. If no other phase runs that suite, this one answers for it."""

    def __init__(self, phase: int, environment: Path | None, *, lists_failures: bool) -> None:
        super().__init__(phase, environment)
        self.is_required = self.lists_failures = lists_failures
