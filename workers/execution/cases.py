"""From a runner's test cases and exit code to an outcome. Every runner's results pass through here."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from attrs import evolve

from sandbox.base.text import clipped, counted, one_line
from sandbox.supervisor import Completed
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome, Reason, Status
from workers.execution.places import Place, place_of
from workers.execution.testbed import Testbed
from workers.formats.junit import Case, Result

_OFFLINE = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ProxyError"
)
_DENIED = re.compile(r"Permission denied|EACCES")
_LONGEST_TRACE = 64_000
_LONGEST_EVIDENCE = 2400
_NAMES_SHOWN = 5
_WORDS = {Result.PASSED: "passed", Result.FAILED: "failed", Result.ERROR: "could not run", Result.SKIPPED: "skipped"}


def no_tests(detail: str) -> Outcome:
    return Outcome(status=Status.DEGRADED, reason=Reason.NO_TESTS_COLLECTED, detail=detail)


def judge(testbed: Testbed, cases: Sequence[Case], done: Completed, *, exit_code_tells: bool = True) -> Outcome:
    """`exit_code_tells` is for runners that are known to exit with 0 only if no test failed."""
    counts = Counter(case.result for case in cases)
    broken = [case for case in cases if case.result in (Result.FAILED, Result.ERROR)]
    findings = tuple(_findings(testbed, broken))
    exit_code_agrees = done.exit_code > 0 if broken else done.ok
    if exit_code_tells and not exit_code_agrees:
        detail = f"its report lists {counted(len(broken), 'failure')}, but it {done.explain()}"
        return evolve(Outcome.failed(detail), findings=findings)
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
        if place := place_of(testbed, case):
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
