"""`npm test`, and a package's acceptance script. The runner behind the script is asked for a report if we know it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import evolve

from sandbox.footprint import footprint
from sandbox.programs import find_program
from sandbox.supervisor import Completed
from workers.contract.outcome import Outcome
from workers.contract.target import Target
from workers.execution.cases import judge, no_tests
from workers.execution.detection import text_of
from workers.execution.places import place_of
from workers.execution.runner import Runner
from workers.execution.testbed import COMMAND_NOT_FOUND, FIRST_ABNORMAL_EXIT, Testbed, ToolAbsentError
from workers.formats.junit import Case, Result, read_junit
from workers.scanners.contract import ScanError

_REPORT_FLAGS = {
    "jest": ("--json", "--testLocationInResults", "--outputFile={}"),
    "vitest": ("--run", "--reporter=default", "--reporter=junit", "--outputFile.junit={}"),
    "mocha": ("--reporter=xunit", "--reporter-option=output={}"),
}
_RUNNER = re.compile(r"(?:^|[\s/])(?:_?(jest|vitest|mocha)(?:\.[cm]?js)?|(?:react-scripts|craco) test)(?:\s|$)")
_DELEGATION = re.compile(r"npm (?:run|run-script) ([\w:.-]+)")
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
# Only `echo`, `exit`, `true` and `:`, as in the script that `npm init` writes.
_DOES_NOTHING = re.compile(
    r"""(?>(?:\s*(?:echo\b(?>(?:"[^"]*"|'[^']*'|[^"';&|])*)|exit(?: \d+)?|true|:)\s*(?:&&|;|$))*)"""
)
_FOUND_NOTHING = re.compile(r"(?im)^\W*(?:error: )?no test(?:s| files) found|^\s*0 passing(?![\s\S]*failing)|^1\.\.0\b")
_CANNOT_START = re.compile(r"Cannot find (?:module|package)|MODULE_NOT_FOUND")
_STACK_FRAME = re.compile(rb"(?m)^[ \t]+at .*\n?")
_JEST_RESULTS = {"passed": Result.PASSED, "failed": Result.FAILED}


class NpmTest(Runner):
    name = "npm-test"
    script_names: tuple[str, ...] = ("test",)

    def applies(self, target: Target) -> bool:
        if (scripts := _scripts(target)) is None:
            return any(f'"{name}"' in text_of(target, "package.json") for name in self.script_names)
        return not scripts.keys().isdisjoint(self.script_names)

    async def run(self, testbed: Testbed) -> Outcome:
        if (scripts := _scripts(testbed.target)) is None:
            raise ScanError("package.json is not valid JSON, so npm cannot run its scripts; correct it")
        name = next(name for name in self.script_names if name in scripts)
        if _DOES_NOTHING.fullmatch(scripts[name].strip()):
            return no_tests(f"the `{name}` script of package.json runs no test")
        report = testbed.scratch("npm-report")
        command, dashes = _last_command(scripts, name)
        runner = _runner_in(command)
        flags = [*dashes, *(flag.format(report) for flag in _REPORT_FLAGS[runner])] if runner else []
        if (npm := find_program("npm", avoid=testbed.target.root)) is None:
            raise ToolAbsentError("npm was not found; install Node.js")
        testbed.readable += footprint(npm)
        variables = {"npm_config_update_notifier": "false", "npm_config_offline": "true"}
        # Node's own runner takes its flags before the file names, and also runs under a plain `node test.js`.
        if not runner and "--test-reporter" not in command:
            variables["NODE_OPTIONS"] = _node_options(report)
        done = await testbed.run(npm, "run", "--silent", name, *flags, env=variables)
        if done.exit_code == COMMAND_NOT_FOUND:
            raise ToolAbsentError(f"`npm run {name}` {done.explain()}; run `npm install` in the target")
        if runner or report.exists():
            return await anyio.to_thread.run_sync(_from_report, testbed, runner, report, done)
        return _from_exit_code(testbed, name, done)


class NpmAcceptance(NpmTest):
    name = "npm-acceptance"
    script_names = ("test:acceptance", "acceptance", "test:e2e", "e2e")


def _scripts(target: Target) -> dict[str, str] | None:
    """None if there is no package.json that parses."""
    try:
        scripts = json.loads(text_of(target, "package.json"))["scripts"]
        return {name: script for name, script in scripts.items() if isinstance(script, str)}
    except (ValueError, RecursionError):
        return None
    except (LookupError, TypeError, AttributeError):
        return {}


def _last_command(scripts: dict[str, str], name: str) -> tuple[str, list[str]]:
    """The command that npm hands further arguments to, and the `--` that each npm on the way swallows."""
    command, dashes = f"npm run {name}", list[str]()
    while (inner := _DELEGATION.fullmatch(command)) and inner[1] in scripts and len(dashes) < len(scripts):
        command = _SEPARATOR.split(scripts[inner[1]])[-1].strip()
        dashes.append("--")
    return command, dashes


def _runner_in(command: str) -> str | None:
    if (named := _RUNNER.search(command)) is None:
        return None
    # react-scripts and craco run Jest.
    return named[1] or "jest"


def _node_options(report: Path) -> str:
    reporters = {"spec": "stdout", "junit": json.dumps(str(report), ensure_ascii=False)}
    return " ".join(f"--test-reporter={name} --test-reporter-destination={to}" for name, to in reporters.items())


def _from_report(testbed: Testbed, runner: str | None, report: Path, done: Completed) -> Outcome:
    found_nothing = _FOUND_NOTHING.search((done.stdout + done.stderr).decode())
    if found_nothing and not (report.exists() and report.stat().st_size):
        return no_tests("it found no test to run")
    data = testbed.report(report, _without_stack(done))
    cases = list(_jest_cases(json.loads(data))) if runner == "jest" else read_junit(data)
    return no_tests("it found no test to run") if found_nothing and not cases else judge(testbed, cases, done)


def _without_stack(done: Completed) -> Completed:
    """Node prints the error before its stack, so the last lines would explain nothing."""
    return evolve(done, stderr=_STACK_FRAME.sub(b"", done.stderr))


def _jest_cases(report: dict[str, Any]) -> Iterator[Case]:
    for suite in report["testResults"]:
        tests = suite["assertionResults"]
        if suite["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
            yield Case(name=suite["name"], result=Result.ERROR, file=suite["name"], trace=suite["message"].strip())
        for test in tests:
            yield Case(
                name=test["fullName"],
                result=_JEST_RESULTS.get(test["status"], Result.SKIPPED),
                file=suite["name"],
                line=(test.get("location") or {}).get("line"),
                trace="\n".join(test.get("failureMessages") or ()),
            )


def _from_exit_code(testbed: Testbed, name: str, done: Completed) -> Outcome:
    """For a runner that we cannot ask for a report: the script as a whole is the test."""
    output = (done.stdout + done.stderr).decode()
    if done.problem or not 0 <= done.exit_code < FIRST_ABNORMAL_EXIT:
        raise ScanError(done.explain())
    if _FOUND_NOTHING.search(output):
        return no_tests(f"`npm run {name}` found no test to run")
    if done.ok:
        return Outcome(summary=f"`npm run {name}` passed. Its runner writes no report, so the tests were not counted.")
    case = Case(name=f"npm run {name}", result=Result.FAILED, trace=output.strip())
    if _CANNOT_START.search(output):
        raise ScanError(f"could not load a module ({_without_stack(done).explain()}); run `npm install` in the target")
    if place_of(testbed, case) is None:
        lines = text_of(testbed.target, "package.json").split("\n")
        line = next((number for number, text in enumerate(lines, 1) if f'"{name}"' in text), 1)
        case = evolve(case, file="package.json", line=line)
    findings = judge(testbed, [case], done).findings
    return Outcome(findings=findings, summary=f"`npm run {name}` failed. Its runner writes no report.")
