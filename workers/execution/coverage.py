"""Line coverage: measured with coverage.py for Python suites, and read from anybody's LCOV."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve

from sandbox.base.text import counted, some
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target
from workers.execution.cases import COVERAGE_THRESHOLD, below_threshold
from workers.execution.detection import django_script, has_python_tests, python_product, turns_on_pytest_cov
from workers.execution.django import run_django
from workers.execution.pytest_runs import in_one_process, run_pytest
from workers.execution.runner import Measurement
from workers.execution.testbed import Testbed
from workers.formats.lcov import read_lcov
from workers.scanners.contract import ScanError

# Exits with 0 if the project's own settings say which code to measure.
_NAMES_ITS_SOURCE = (
    "import coverage, sys; config = coverage.Coverage().config;"
    "sys.exit(not any(getattr(config, key, None) for key in ('source', 'source_pkgs', 'source_dirs', 'run_include')))"
)
_BELOW_THRESHOLD = 2
_GAPS_SHOWN = 30


class Coverage(Measurement):
    name = "coverage"

    def applies(self, target: Target) -> bool:
        return has_python_tests(target)

    async def run(self, testbed: Testbed) -> Outcome:
        report = testbed.scratch("coverage.lcov")
        if turns_on_pytest_cov(testbed.target) and not django_script(testbed.target):
            # The options say what is measured and what is enough, so only the plug-in gives the project's own figure.
            await testbed.require("pytest", "pytest_cov")
            suite = await run_pytest(testbed, f"--cov-report=lcov:{report}")
            if suite.status is not Status.COMPLETED:
                return suite
            if report.exists():
                return self._together(coverage_outcome(testbed, read_lcov(testbed.workspace.collect(report))), suite)
        suite = await _run_under_coverage(testbed)
        if suite.status is not Status.COMPLETED:
            return suite
        return self._together(await _measured(testbed, report, enforce_threshold=not suite.findings), suite)

    def _together(self, measured: Outcome, suite: Outcome) -> Outcome:
        breaches = [finding for finding in suite.findings if finding.claim_class == COVERAGE_THRESHOLD]
        caveat = " Failing tests may have left lines unreached." if suite.findings and not breaches else ""
        return evolve(
            measured,
            findings=(*measured.findings, *(suite.findings if self.lists_failures else breaches)),
            summary=f"{measured.summary} {suite.summary}{caveat}".strip(),
        )


async def _run_under_coverage(testbed: Testbed) -> Outcome:
    if script := django_script(testbed.target):
        await testbed.require("django", "coverage")
        return await run_django(testbed, script, under=await _coverage_command(testbed))
    switches = await in_one_process(testbed, "coverage")
    return await run_pytest(testbed, *switches, under=await _coverage_command(testbed))


async def _coverage_command(testbed: Testbed) -> list[str]:
    configured = (await testbed.run(testbed.python, "-c", _NAMES_ITS_SOURCE)).ok
    source = [] if configured else [f"--source={','.join(_source_folders(testbed.target))}"]
    testbed.variables["COVERAGE_FILE"] = str(testbed.scratch("coverage.data"))
    return ["-m", "coverage", "run", "--parallel-mode", *source]


def _source_folders(target: Target) -> list[str]:
    """Named one by one, because coverage looks for files that no test imported only in packages."""
    folders = {path.partition("/")[0] for path in python_product(target) if "/" in path}
    # The option's value is split at commas.
    return [".", *sorted(f"./{folder}" for folder in folders if "," not in folder)]


async def _measured(testbed: Testbed, report: Path, *, enforce_threshold: bool) -> Outcome:
    await testbed.run(testbed.python, "-m", "coverage", "combine")
    done = await testbed.run(testbed.python, "-m", "coverage", "lcov", "--ignore-errors", "-o", report)
    if done.exit_code not in (0, _BELOW_THRESHOLD):
        raise ScanError(done.explain())
    outcome = coverage_outcome(testbed, read_lcov(testbed.report(report, done)))
    if done.ok or not enforce_threshold:
        return outcome
    breach = below_threshold(done.stdout.decode().strip().rpartition("\n")[2])
    return evolve(outcome, findings=(*outcome.findings, breach))


def coverage_outcome(testbed: Testbed, reported: Mapping[str, Mapping[int, bool]]) -> Outcome:
    """A note for each file of the product that has lines which never ran."""
    named = ((testbed.file_ending_in(path), lines) for path, lines in reported.items())
    files = {file: lines for file, lines in named if file and lines and not is_test_or_example(file)}
    total = sum(len(lines) for lines in files.values())
    ran = sum(was_run for lines in files.values() for was_run in lines.values())
    if not ran:
        detail = "no line of the target's own code ran; the tests may import an installed copy of it"
        return Outcome(status=Status.DEGRADED, reason=Reason.NO_TESTS_COLLECTED, detail=detail)
    # Rounded down, so that 100% means every line.
    percent = ran * 1000 // total / 10
    return Outcome(
        findings=tuple(_gap(file, lines) for file, lines in files.items() if not all(lines.values())),
        examined=tuple(files),
        summary=f"{ran:,} of {counted(total, 'line')} ran ({percent:g}%) in {counted(len(files), 'file')}.",
    )


def _gap(file: str, lines: Mapping[int, bool]) -> Finding:
    gaps = [list(gap) for ran, gap in itertools.groupby(sorted(lines), key=lines.__getitem__) if not ran]
    spans = [str(gap[0]) if len(gap) == 1 else f"{gap[0]}-{gap[-1]}" for gap in gaps]
    shown = some(spans, _GAPS_SHOWN)
    longest = max(gaps, key=len)
    return Finding(
        title="No test runs some lines of this file",
        severity=Severity.NOTE,
        claim_class="uncovered-lines",
        file=file,
        line=longest[0],
        end_line=longest[-1],
        evidence=f"{sum(map(len, gaps)):,} of {counted(len(lines), 'line')} never ran: {shown}.",
        fix="Add tests, starting with the lines that handle errors, permissions, deletion or money.",
    )
