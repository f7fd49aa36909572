"""pytest: the whole suite, its acceptance tests, and its Hypothesis tests."""

import re
from collections.abc import Sequence
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from sandbox.supervisor import Completed
from workers.contract.outcome import Outcome
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target
from workers.execution.cases import judge, no_tests
from workers.execution.detection import django_script, has_pytest_suite, text_of
from workers.execution.runner import Runner
from workers.execution.testbed import Testbed
from workers.formats.junit import read_junit
from workers.scanners.contract import ScanError

_OPTIONS = (
    "--continue-on-collection-errors",
    "--maxfail=0",
    "--tb=short",
    "--color=no",
    # At a lower level pytest shortens long values, and half a secret cannot be recognised and masked.
    "--verbosity=2",
    # Only this JUnit dialect names each test's file.
    "--override-ini=junit_family=xunit1",
)
# One plug-in would start a second measurement, and the other would move the tests out of the measured process.
_SWITCHED_OFF = {"pytest_cov": "--no-cov", "xdist": "--numprocesses=0"}
_TESTS_FAILED = 1
_NO_TESTS = 5
_ACCEPTANCE_WORDS = ("acceptance", "e2e", "end_to_end")
_ACCEPTANCE = "|".join(_ACCEPTANCE_WORDS)


async def in_one_process(testbed: Testbed, tool: str) -> list[str]:
    """Require a `tool` that watches pytest from inside, and give the options that keep plug-ins out of its way."""
    found = await testbed.require("pytest", tool, optional=list(_SWITCHED_OFF))
    return [switch for plugin, switch in _SWITCHED_OFF.items() if plugin in found]


async def run_pytest(testbed: Testbed, *arguments: str, under: Sequence[str | Path] = ()) -> Outcome:
    """`under` is what comes between the interpreter and `-m pytest`."""
    report = testbed.scratch("pytest.xml")
    options = [*_OPTIONS, f"--rootdir={testbed.root}", f"--junit-xml={report}"]
    done = await testbed.run(testbed.python, *under, "-m", "pytest", *options, *arguments)
    return await anyio.to_thread.run_sync(_outcome, testbed, report, done)


def _outcome(testbed: Testbed, report: Path, done: Completed) -> Outcome:
    if done.problem or done.exit_code not in (0, _TESTS_FAILED, _NO_TESTS):
        raise ScanError(done.explain())
    cases = read_junit(testbed.report(report, done))
    if done.exit_code == _NO_TESTS:
        return no_tests("pytest collected no test; check its `testpaths`, and the names of the test files")
    # pytest counts these lines from 0.
    return judge(testbed, [evolve(case, line=(case.line or 0) + 1) for case in cases], done, "pytest")


class Pytest(Runner):
    name = "pytest"

    def applies(self, target: Target) -> bool:
        return has_pytest_suite(target)

    async def run(self, testbed: Testbed) -> Outcome:
        await testbed.require("pytest")
        return await run_pytest(testbed)


class PytestAcceptance(Runner):
    name = "pytest-acceptance"

    def applies(self, target: Target) -> bool:
        return bool(_acceptance_files(target)) and not django_script(target)

    async def run(self, testbed: Testbed) -> Outcome:
        await testbed.require("pytest")
        # Projects often keep these out of the everyday run, by `testpaths` or by a marker in `addopts`.
        files = (f"./{path}" for path in _acceptance_files(testbed.target))
        return await run_pytest(testbed, "-m", "", "-k", " or ".join(_ACCEPTANCE_WORDS), *files)


def _acceptance_files(target: Target) -> list[str]:
    return [
        file.path
        for file in target.ending_in(".py")
        if re.fullmatch(r"test_.*|.*_test\.py", file.name)
        and (
            re.search(rf"(?<![a-z0-9])(?:{_ACCEPTANCE})(?![a-z0-9])", file.path.lower())
            or re.search(rf"\bmark\.(?:{_ACCEPTANCE})\b", text_of(target, file.path))
        )
    ]


class Hypothesis(Runner):
    name = "hypothesis"

    def applies(self, target: Target) -> bool:
        if django_script(target):
            return False
        tests = (file.path for file in target.ending_in(".py") if is_test_or_example(file.path))
        return any(re.search(r"(?m)^[ \t]*(?:from|import) hypothesis\b", text_of(target, path)) for path in tests)

    async def run(self, testbed: Testbed) -> Outcome:
        await testbed.require("pytest", "hypothesis")
        # Hypothesis's own plug-in sets this marker, on state machines too.
        return await run_pytest(testbed, "-m", "hypothesis")
