"""From a runner's test cases and exit code to an outcome. Every runner's results pass through here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import evolve

from sandbox.base.text import clipped, counted, one_line
from sandbox.supervisor import Completed
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome, Reason, Status
from workers.execution.testbed import FIRST_ABNORMAL_EXIT, Testbed
from workers.formats.junit import Case, Result
from workers.scanners.contract import ScanError

_OFFLINE = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ProxyError"
)
_DENIED = re.compile(r"Permission denied|EACCES")
_LONGEST_TRACE = 64_000
_LONGEST_EVIDENCE = 2400
_NAMES_SHOWN = 5
_WORDS = {Result.PASSED: "passed", Result.FAILED: "failed", Result.ERROR: "could not run", Result.SKIPPED: "skipped"}
_BELOW_THRESHOLD = re.compile(r"(?i)coverage.*(?:threshold.*not met|not meet.*threshold|not reached)|coverage failure:")
_FRAME = re.compile(
    # File "app/a.py", line 3
    r'File "(?P<quoted>[^"\n]{1,400})", line (?P<number>\d{1,9})'
    # app/my file.py:3: at the start of a line
    r"|(?:^(?P<first>[^\s:][^:\n]{0,400}?\.\w{1,6})(?=:\d+: )"
    # (app/my file.js:3:14)
    r"|\((?P<enclosed>[^():\n]{1,400}\.\w{1,6})(?=:\d+[:\d]*\))"
    # app/a.go:3 anywhere
    r"|(?<![^\s(\[])(?P<bare>[^\s:(\[]{1,400}\.\w{1,6})):(?P<line>\d{1,9})",
    re.MULTILINE,
)

COVERAGE_THRESHOLD = "coverage-threshold"


class Place(NamedTuple):
    file: str
    line: int


def no_tests(detail: str) -> Outcome:
    """A suite was found and nothing of it ran, so nothing is known."""
    return Outcome.failed(detail, Reason.NO_TESTS_COLLECTED)


def judge(testbed: Testbed, cases: Sequence[Case], done: Completed, command: str) -> Outcome:
    """For a command whose exit code must be 0 only if all is well. It may hold more checks than the tests."""
    outcome = from_cases(testbed, cases)
    if done.ok and outcome.findings:
        return evolve(Outcome.failed(f"its report lists failures, but it {done.explain()}"), findings=outcome.findings)
    if done.ok or outcome.findings:
        return outcome
    if not outcome.summary:
        raise ScanError(f"no test ran ({done.explain()})")
    finding = _failed_command(testbed, done, f"`{command}` fails although no test does")
    return evolve(outcome, findings=(finding,), summary=f"{outcome.summary} But it exited with {done.exit_code}.")


def having_run(outcome: Outcome, files: Iterable[str]) -> Outcome:
    """Name the files whose tests ran, for a runner that does not say where a passing test is."""
    return evolve(outcome, examined=(*outcome.examined, *files)) if outcome.status is Status.COMPLETED else outcome


def from_exit_code(testbed: Testbed, done: Completed, command: str) -> Outcome:
    """For a command that wrote no report: it is the one test."""
    if done.ok:
        return Outcome(summary=f"`{command}` passed. It wrote no report, so its tests were not counted.")
    finding = _failed_command(testbed, done, f"`{command}` fails")
    if place := _place_of(testbed, Case(name="", result=Result.FAILED, trace=finding.evidence or "")):
        finding = evolve(finding, file=place.file, line=place.line or None)
    return Outcome(findings=(finding,), summary=f"`{command}` failed. It wrote no report.")


def below_threshold(evidence: str) -> Finding:
    return Finding(
        title="Coverage is below the project's own threshold",
        severity=Severity.BLOCKER,
        claim_class=COVERAGE_THRESHOLD,
        evidence=clipped(evidence, _LONGEST_EVIDENCE),
        fix="Test the lines that never ran, or lower the threshold.",
    )


def _failed_command(testbed: Testbed, done: Completed, title: str) -> Finding:
    if done.problem or not 0 < done.exit_code < FIRST_ABNORMAL_EXIT:
        raise ScanError(done.explain())
    output = (done.stdout + done.stderr).decode().strip()
    if missed := [line for line in output.split("\n") if _BELOW_THRESHOLD.search(line[:400])]:
        return below_threshold("\n".join(missed))
    return Finding(
        title=one_line(testbed.cleaned(title), 200),
        severity=Severity.BLOCKER,
        claim_class="test-failure",
        evidence=_ends(output, _LONGEST_EVIDENCE) or done.explain(),
        fix=_advice(output, failed=True),
    )


def from_cases(testbed: Testbed, cases: Sequence[Case]) -> Outcome:
    counts = Counter(case.result for case in cases)
    broken = [case for case in cases if case.result in (Result.FAILED, Result.ERROR)]
    findings = tuple(_findings(testbed, broken))
    if len(cases) == counts[Result.SKIPPED]:
        return no_tests(f"every test was skipped ({len(cases):,})" if cases else "it found no test to run")
    if not counts[Result.PASSED] and not counts[Result.FAILED]:
        cause = (broken[0].trace or broken[0].message).rpartition("\n")[2].removeprefix("E ").strip()
        detail = f"no test could start: {clipped(testbed.cleaned(cause[:_LONGEST_TRACE]), 300)}"
        return evolve(Outcome.failed(detail), findings=findings)
    tally = ", ".join(f"{counts[result]:,} {word}" for result, word in _WORDS.items() if counts[result])
    files = {testbed.own_file(case.file) for case in cases if case.result is not Result.SKIPPED}
    return Outcome(
        findings=findings,
        examined=tuple(sorted(filter(None, files))),
        summary=f"{counted(len(cases), 'test')}: {tally}.",
    )


def _findings(testbed: Testbed, broken: Sequence[Case]) -> list[Finding]:
    """Tests that stop at the same line, as the cases of one table or the users of one fixture do, are one finding."""
    by_place: dict[tuple[Place, Result], list[Case]] = defaultdict(list)
    unplaced: dict[tuple[str, str, Result], list[Case]] = defaultdict(list)
    for raw in broken:
        name, message, trace = (
            testbed.cleaned(_ends(text, _LONGEST_TRACE)) for text in (raw.name, raw.message, raw.trace)
        )
        case = evolve(raw, name=name, message=message, trace=trace)
        if place := _place_of(testbed, case):
            by_place[place, case.result].append(case)
        else:
            unplaced[case.group, case.name, case.result].append(case)
    placed = [
        evolve(_finding(cases), file=place.file, line=place.line or None) for (place, _), cases in by_place.items()
    ]
    return [*placed, *map(_finding, unplaced.values())]


def _finding(cases: Sequence[Case]) -> Finding:
    first = cases[0]
    evidence = first.trace or first.message
    headline = first.message.partition("\n")[0]
    if headline not in evidence:
        evidence = f"{headline}\n{evidence}"
    if len(cases) > 1:
        names = ", ".join(clipped(case.name, 100) for case in cases[:_NAMES_SHOWN])
        evidence = f"{len(cases):,} tests stop here, among them {names}.\n{evidence}".rstrip()
    failed = first.result is Result.FAILED
    return Finding(
        title=f"{'Test fails' if failed else 'Test cannot run'}: {one_line(first.name, 160)}",
        severity=Severity.BLOCKER,
        claim_class="test-failure" if failed else "test-error",
        evidence=_ends(evidence, _LONGEST_EVIDENCE) or None,
        fix=_advice(evidence, failed=failed),
    )


def _advice(evidence: str, *, failed: bool) -> str:
    if _OFFLINE.search(evidence):
        return "The tests run without a network; stub the service, or skip this test."
    if _DENIED.search(evidence):
        return "The sandbox may be the cause: let a path in with --mount. A local server needs bubblewrap isolation."
    return "Fix the code, or the test if it is wrong." if failed else "Fix what keeps it from loading or being set up."


def _ends(text: str, limit: int) -> str:
    """The start and the end of a long text."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"


def _place_of(testbed: Testbed, case: Case) -> Place | None:
    """Where the test's own file stopped; failing that, where any file of the project did."""
    frames = _frames(testbed, case)
    # Python alone prints the innermost frame last.
    if frames and frames[0].file.endswith(".py"):
        frames.reverse()
        if case.result is Result.ERROR:
            return frames[0]
    own = _file_of(testbed, case)
    if in_own_file := [frame for frame in frames if frame.file == own]:
        return in_own_file[0]
    if own and case.line:
        return Place(own, case.line)
    if frames:
        return frames[0]
    return Place(own, 1) if own else None


def _frames(testbed: Testbed, case: Case) -> list[Place]:
    """The frames that lie in the target's files, in the order printed."""
    return [
        Place(file, int(frame["number"] or frame["line"]))
        for frame in _FRAME.finditer(f"{case.trace}\n{case.message}")
        if (file := testbed.file_ending_in(frame["quoted"] or frame["first"] or frame["enclosed"] or frame["bare"]))
    ]


def _file_of(testbed: Testbed, case: Case) -> str | None:
    """Many reports name no file, but the test's class or name is often one, or a module path."""
    module = case.group.replace(".", "/")
    guesses = (case.group, case.name, *(module + suffix for suffix in (".py", ".java", ".kt")))
    return testbed.own_file(case.file) or next(filter(None, map(testbed.file_ending_in, guesses)), None)
