"""Django's `manage.py test`, read from what unittest prints, so that a project's own TEST_RUNNER still runs."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from workers.contract.outcome import Outcome
from workers.contract.target import Target
from workers.execution.cases import from_exit_code, having_run, judge
from workers.execution.detection import django_script, has_python_tests, python_test_files
from workers.execution.runner import Runner
from workers.execution.testbed import Testbed
from workers.formats.junit import Case, Result
from workers.scanners.contract import ScanError

_TOTALS = re.compile(r"(?m)^-{70}\nRan (\d{1,7}) tests? in .*\n\n(?:OK|FAILED|NO TESTS RAN)(?:.*skipped=(\d{1,7}))?")
_FAILURE = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([^)\n]*)\).*\n(?:.*\n)??(?:-{70}\n|\Z)")
# unittest reports a module that does not load, and a failed set-up, as tests by these names.
_NEVER_STARTED = re.compile(r"_FailedTest|^(?:setUp|tearDown)(?:Class|Module) ")
_COMMAND = "manage.py test"


class DjangoTest(Runner):
    name = "django-test"

    def applies(self, target: Target) -> bool:
        return bool(django_script(target)) and has_python_tests(target)

    async def run(self, testbed: Testbed) -> Outcome:
        await testbed.require("django")
        return await run_django(testbed, django_script(testbed.target) or "manage.py")


async def run_django(testbed: Testbed, script: str, under: Sequence[str] = ()) -> Outcome:
    """`under` is what comes between the interpreter and the script."""
    folder, name = posixpath.split(script)
    # Coverage reads its settings in the folder in which it starts, so there the tests are named by their folder.
    words = (f"./{script}", "test", f"./{folder}") if under and folder else (name, "test")
    output, done = await testbed.run_for_output(
        testbed.python, *under, *words, "--noinput", folder="" if under else folder
    )
    if not (totals := list(_TOTALS.finditer(output))):
        if done.ok:
            return from_exit_code(testbed, done, _COMMAND)
        raise ScanError(f"`{_COMMAND}` ran no test ({done.explain()})")
    last = totals[-1]
    broken, skipped = list(_failures(output[: last.start()])), int(last[2] or 0)
    # Each failed subtest is listed, but its test ran once.
    failed = {(case.group, case.name) for case in broken if not case.name.startswith(("setUp", "tearDown"))}
    passed = [Case(name="", result=Result.PASSED)] * (int(last[1]) - skipped - len(failed))
    outcome = judge(testbed, [*broken, *passed, *[Case(name="", result=Result.SKIPPED)] * skipped], done, _COMMAND)
    return having_run(outcome, python_test_files(testbed.target))


def _failures(output: str) -> Iterator[Case]:
    for section in output.split("=" * 70 + "\n")[1:]:
        if heading := _FAILURE.match(section):
            _, name, group = heading.groups()
            result = Result.ERROR if _NEVER_STARTED.search(f"{name} {group}") else Result.FAILED
            yield Case(name=name, group=group, result=result, trace=section[heading.end() :].strip())
