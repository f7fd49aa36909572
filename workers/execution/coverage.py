"""Line coverage: measured with coverage.py for pytest suites, and read from anybody's LCOV."""

import itertools
from collections.abc import Mapping

from attrs import evolve

from sandbox.base.text import counted, some
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome, Status
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target
from workers.execution.cases import no_tests
from workers.execution.detection import has_python_tests, python_product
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
        switches = await in_one_process(testbed, "coverage")
        configured = (await testbed.run(testbed.python, "-c", _NAMES_ITS_SOURCE)).ok
        source = [] if configured else [f"--source={','.join(_source_folders(testbed.target))}"]
        testbed.variables["COVERAGE_FILE"] = str(testbed.scratch("coverage.data"))
        suite = await run_pytest(testbed, *switches, under=["-m", "coverage", "run", "--parallel-mode", *source])
        if suite.status is not Status.COMPLETED:
            return suite
        measured = await _measured(testbed, enforce_threshold=not suite.findings)
        caveat = " Failing tests may have left lines unreached." if suite.findings else ""
        return evolve(
            measured,
            findings=(*measured.findings, *(suite.findings if self.lists_failures else ())),
            summary=f"{measured.summary} {suite.summary}{caveat}".strip(),
        )


def _source_folders(target: Target) -> list[str]:
    """Named one by one, because coverage looks for files that no test imported only in packages."""
    folders = {path.partition("/")[0] for path in python_product(target) if "/" in path}
    # The option's value is split at commas.
    return [".", *sorted(f"./{folder}" for folder in folders if "," not in folder)]


async def _measured(testbed: Testbed, *, enforce_threshold: bool) -> Outcome:
    report = testbed.scratch("coverage.lcov")
    await testbed.run(testbed.python, "-m", "coverage", "combine")
    done = await testbed.run(testbed.python, "-m", "coverage", "lcov", "--ignore-errors", "-o", report)
    if done.exit_code not in (0, _BELOW_THRESHOLD):
        raise ScanError(done.explain())
    outcome = coverage_outcome(testbed, read_lcov(testbed.report(report, done)))
    if done.ok or not enforce_threshold:
        return outcome
    breach = Finding(
        title="Coverage is below the project's own threshold",
        severity=Severity.BLOCKER,
        claim_class="coverage-threshold",
        evidence=done.stdout.decode().strip().rpartition("\n")[2],
        fix="Test the lines that never ran, or lower `fail_under`.",
    )
    return evolve(outcome, findings=(*outcome.findings, breach))


def coverage_outcome(testbed: Testbed, reported: Mapping[str, Mapping[int, bool]]) -> Outcome:
    """A note for each file of the product that has lines which never ran."""
    named = ((testbed.file_ending_in(path), lines) for path, lines in reported.items())
    files = {file: lines for file, lines in named if file and lines and not is_test_or_example(file)}
    total = sum(len(lines) for lines in files.values())
    ran = sum(was_run for lines in files.values() for was_run in lines.values())
    if not ran:
        return no_tests("no line of the target's own code ran; the tests may import an installed copy of it")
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
