"""The runners of the phases that execute the target's code."""

from collections.abc import Collection, Sequence
from pathlib import Path

from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.target import Target, TargetFile
from workers.execution.cargo import CargoTest
from workers.execution.configured import ConfiguredRunner
from workers.execution.coverage import Coverage
from workers.execution.django import DjangoTest
from workers.execution.go import GoTest
from workers.execution.mutmut import Mutmut
from workers.execution.npm import NpmAcceptance, NpmTest
from workers.execution.pytest_runs import Hypothesis, Pytest, PytestAcceptance
from workers.execution.runner import Runner
from workers.execution.shared_suite import ACCEPTANCE, GATE, QA, SharedSuite
from workers.scanners.contract import Scan, Scanner
from workers.scanners.tool_spec import ToolSpec

_COVERAGE, _MUTATION, _PROPERTIES = 11, 14, 15
_SUITES = "no tests for pytest, Django, npm, Go or Cargo were found"
_SOUGHT = {
    **dict.fromkeys((GATE, QA, ACCEPTANCE), _SUITES),
    _COVERAGE: "no Python code with tests was found",
    _MUTATION: "no Python code with a pytest suite was found",
    _PROPERTIES: "no Hypothesis test was found",
}


def runners_for(phases: Collection[int], tools: Sequence[ToolSpec], environment: Path | None) -> list[Scanner]:
    """For the execution `phases` that will run. The user's tools for a phase replace what would be detected."""
    detecting = set(phases) - {tool.phase for tool in tools}
    # Phase 17 may have a suite of its own, so the others cannot count on it to list the main suite's failures.
    listing_phase = next((phase for phase in (QA, GATE) if phase in detecting), ACCEPTANCE)
    may_go_unlisted = listing_phase == ACCEPTANCE
    python_acceptance = PytestAcceptance(ACCEPTANCE, environment)
    npm_acceptance = NpmAcceptance(ACCEPTANCE, environment)
    detected: list[Scanner] = [
        Coverage(_COVERAGE, environment, lists_failures=may_go_unlisted),
        Mutmut(_MUTATION, environment, lists_failures=may_go_unlisted),
        Hypothesis(_PROPERTIES, environment),
        python_acceptance,
        npm_acceptance,
    ]
    suites: dict[type[Runner], Runner | None] = {
        Pytest: python_acceptance,
        DjangoTest: None,
        NpmTest: npm_acceptance,
        GoTest: None,
        CargoTest: None,
    }
    for suite, acceptance in suites.items():
        detected += [
            SharedSuite(suite(GATE, environment), listing_phase=listing_phase),
            SharedSuite(suite(QA, environment), listing_phase=listing_phase),
            SharedSuite(suite(ACCEPTANCE, environment), listing_phase=listing_phase, replaced_by=acceptance),
        ]
    return [
        *(ConfiguredRunner(tool, environment) for tool in tools),
        *(runner for runner in detected if runner.phase in detecting),
        *(_NothingFound(phase, detected) for phase in sorted(detecting)),
    ]


class _NothingFound(Scanner):
    """Says what a phase looked for, and what to do, when none of its runners applies."""

    name = "detection"
    shard_files = None

    def __init__(self, phase: int, runners: Sequence[Scanner]) -> None:
        self.phase, self._runners = phase, [runner for runner in runners if runner.phase == phase]
        sought = _SOUGHT.get(phase, "no runner is built in")
        detail = f"{sought}; name a command in a [[tool]] of your own configuration"
        self._outcome = Outcome(status=Status.SKIPPED_OFFLINE, reason=Reason.TOOL_ABSENT, detail=detail)

    def select(self, target: Target) -> Sequence[TargetFile]:
        return () if any(runner.select(target) for runner in self._runners) else target.files

    def unavailable(self, tool_cache: Path) -> Outcome:
        return self._outcome

    async def scan(self, scan: Scan) -> Outcome:
        return self._outcome
