"""From a runner's test cases and exit code to an outcome. Every runner's results pass through here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from attrs import evolve

from sandbox.supervisor import Completed
from sandbox.text import counted
from workers.execution.testbed import Testbed
from workers.finding import Finding, Severity
from workers.formats.junit import Case, Result
from workers.outcome import Outcome, Reason, Status

_Place = tuple[str | None, int | None]

_FRAME = re.compile(
    r'File "(?P<quoted>[^"\n]{1,400})", line (?P<number>\d{1,9})'
    r"|(?:^(?P<first>[^\s:][^:\n]{0,400}?\.\w{1,6})(?=:\d+: )|\((?P<enclosed>[^():\n]{1,400}\.\w{1,6})(?=:\d+[:\d]*\))"
    r"|(?<![^\s(\[])(?P<bare>[^\s:(\[]{1,400}\.\w{1,6})):(?P<line>\d{1,9})",
    re.MULTILINE,
)
_OFFLINE = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ProxyError"
)
_DENIED = re.compile(r"Permission denied|EACCES")
_LONGEST_TRACE = 64_000
_LONGEST_EVIDENCE = 2400
_NAMES_SHOWN = 5


def no_tests(detail: str) -> Outcome:
    return Outcome(status=Status.DEGRADED, reason=Reason.NO_TESTS_COLLECTED, detail=detail)


def judge(testbed: Testbed, cases: Sequence[Case], done: Completed, *, exit_code_tells: bool = True) -> Outcome:
    """`exit_code_tells` is for runners that are known to exit with 0 only if no test failed."""
    counts = Counter(case.result for case in cases)
    broken = [case for case in cases if case.result in (Result.FAILED, Result.ERROR)]
    findings = tuple(_findings(testbed, broken))
    if exit_code_tells and (done.exit_code < 0 or done.ok == bool(broken)):
        detail = f"its report lists {counted(len(broken), 'failure')}, but it {done.explain()}"
        return evolve(Outcome.failed(detail), findings=findings)
    if len(cases) == counts[Result.SKIPPED]:
        return no_tests(f"every test was skipped ({len(cases):,})" if cases else "it found no test to run")
    if not counts[Result.PASSED] and not counts[Result.FAILED]:
        cause = (broken[0].trace or broken[0].message).rpartition("\n")[2].removeprefix("E ").strip()
        return evolve(
            Outcome.failed(f"no test could start: {testbed.cleaned(cause[:_LONGEST_TRACE])[:300]}"), findings=findings
        )
    tally = ", ".join(f"{counts[result]:,} {word}" for result, word in _WORDS.items() if counts[result])
    files = {testbed.own_file(case.file) for case in cases if case.result is not Result.SKIPPED}
    return Outcome(
        findings=findings,
        examined=tuple(sorted(filter(None, files))),
        summary=f"{counted(len(cases), 'test')}: {tally}.",
    )


_WORDS = {Result.PASSED: "passed", Result.FAILED: "failed", Result.ERROR: "could not run", Result.SKIPPED: "skipped"}


def _findings(testbed: Testbed, broken: Sequence[Case]) -> Iterator[Finding]:
    """Tests that stop at the same line, as the cases of one table or the users of one fixture do, are one finding."""
    groups: dict[tuple[_Place, Result, str], list[Case]] = defaultdict(list)
    for raw in broken:
        name, message, trace = (
            testbed.cleaned(_ends(text, _LONGEST_TRACE)) for text in (raw.name, raw.message, raw.trace)
        )
        case = evolve(raw, name=name, message=message, trace=trace)
        place = place_of(testbed, case)
        groups[place, case.result, "" if place[1] else f"{case.group} {name}"].append(case)
    for (place, _, _), members in groups.items():
        yield _finding(place, members)


def _finding(place: _Place, members: Sequence[Case]) -> Finding:
    case = members[0]
    names = ", ".join(member.name[:100] for member in members[:_NAMES_SHOWN])
    shared = f"{len(members):,} tests stop here, among them {names}." if len(members) > 1 else ""
    headline = case.message.partition("\n")[0]
    story = "\n".join(filter(None, [shared, "" if headline in case.trace else headline, case.trace or case.message]))
    failed = case.result is Result.FAILED
    return Finding(
        title=f"{'Test fails' if failed else 'Test cannot run'}: {' '.join(case.name.split())[:160]}",
        severity=Severity.BLOCKER,
        claim_class="test-failure" if failed else "test-error",
        file=place[0],
        line=place[1],
        evidence=_ends(story, _LONGEST_EVIDENCE) or None,
        fix=_advice(story, failed=failed),
    )


def _advice(story: str, *, failed: bool) -> str:
    if _OFFLINE.search(story):
        return "The tests run without a network; stub the service, or skip this test."
    if _DENIED.search(story):
        return "The sandbox may be the cause: let a path in with --mount. A local server needs bubblewrap isolation."
    return "Fix the code, or the test if it is wrong." if failed else "Fix what keeps it from loading or being set up."


def place_of(testbed: Testbed, case: Case) -> _Place:
    """Where the test's own file stopped; failing that, where any file of the project did."""
    frames = [
        (file, int(frame["number"] or frame["line"]))
        for frame in _FRAME.finditer(f"{case.trace}\n{case.message}")
        if (file := testbed.file_ending_in(frame["quoted"] or frame["first"] or frame["enclosed"] or frame["bare"]))
    ]
    module = case.group.replace(".", "/")
    guesses = (case.group, case.name, *(module + suffix for suffix in (".py", ".java", ".kt")))
    own = testbed.own_file(case.file) or next(filter(None, map(testbed.file_ending_in, guesses)), None)
    # Python alone prints the innermost frame last.
    if frames and frames[0][0].endswith(".py"):
        frames.reverse()
        if case.result is Result.ERROR:
            return frames[0]
    in_own_file = [frame for frame in frames if frame[0] == own]
    if own and case.line and not in_own_file:
        return own, case.line
    return next(iter(in_own_file or frames), (own, 1 if own else None))


def _ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"
