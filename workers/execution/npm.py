"""`npm test`, and a package's acceptance script. Each runner that the script starts is asked for a report."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import evolve

from sandbox.supervisor import Completed
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.target import Target
from workers.execution.cases import from_cases, from_exit_code, having_run, judge, no_tests
from workers.execution.detection import text_of
from workers.execution.runner import Runner
from workers.execution.testbed import COMMAND_NOT_FOUND, Testbed, ToolAbsentError
from workers.formats.junit import Case, Result, read_junit
from workers.scanners.contract import ScanError

_FIRST_NODE_WITH_JUNIT = (20, 8)
_PACKAGE_MANAGERS = ("pnpm", "yarn", "bun")
_OFFLINE = {
    "npm_config_update_notifier": "false",
    "npm_config_offline": "true",
    # pnpm would fetch the release of itself that the project names, and reinstall into a copy that has moved.
    "npm_config_manage_package_manager_versions": "false",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "COREPACK_ENABLE_NETWORK": "0",
}
# Only `echo`, `exit`, `true` and `:`, as in the script that `npm init` writes.
_DOES_NOTHING = re.compile(
    r"""(?>(?:\s*(?:echo\b(?>(?:"[^"]*"|'[^']*'|[^"';&|])*)|exit(?: \d+)?|true|:)\s*(?:&&|;|$))*)"""
)
_FOUND_NOTHING = re.compile(
    r"(?im)^[^\w\n]*(?:error: )?no test(?:s| files) found|^[ \t]*0 passing(?![\s\S]*failing)|^1\.\.0\b"
)
_CANNOT_START = re.compile(r"Error: Cannot find module|MODULE_NOT_FOUND|Network access disabled")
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
            detail = f"the `{name}` script of package.json runs no test"
            return Outcome(status=Status.DEGRADED, reason=Reason.NO_TESTS_COLLECTED, detail=detail)
        reports = testbed.scratch("reports")
        npm = testbed.program("npm")
        variables = _package_managers(testbed) | await _ask_for_reports(testbed, reports, _commands_of(scripts, name))
        done = await testbed.run(npm, "run", "--silent", name, env=variables)
        outcome = await anyio.to_thread.run_sync(_outcome, testbed, f"npm run {name}", reports, done)
        lines = text_of(testbed.target, "package.json").split("\n")
        line = next((number for number, text in enumerate(lines, 1) if f'"{name}"' in text), 1)
        findings = (
            found if found.file else evolve(found, file="package.json", line=line) for found in outcome.findings
        )
        return having_run(evolve(outcome, findings=tuple(findings)), ["package.json"])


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


def _commands_of(scripts: dict[str, str], name: str) -> str:
    """The text of the script, and of every script that it may call."""
    reached, pending = dict[str, str](), [name]
    while pending:
        if (word := pending.pop()) in scripts and word not in reached:
            reached[word] = scripts[word]
            pending += [f"pre{word}", f"post{word}", *re.findall(r"[\w:.-]+", scripts[word])]
    return "\n".join(reached.values())


def _package_managers(testbed: Testbed) -> dict[str, str]:
    """Let in those that a script may call, and the releases of them that Corepack has stored."""
    for name in _PACKAGE_MANAGERS:
        with suppress(ToolAbsentError):
            testbed.program(name)
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    corepack = Path(os.environ.get("COREPACK_HOME") or caches / "node/corepack")
    testbed.readable.append(corepack)
    return _OFFLINE | {"COREPACK_HOME": str(corepack)}


async def _ask_for_reports(testbed: Testbed, reports: Path, commands: str) -> dict[str, str]:
    """Have every Node process load our hook, so that no script needs to be understood."""
    reports.mkdir()
    node, hook = testbed.program("node"), testbed.install("node_hook.cjs")
    reporters = ("spec", testbed.install("node_reporter.mjs").as_uri())
    # Scripts often set NODE_OPTIONS themselves, so the `node` on PATH loads the hook too.
    wrapper = testbed.scratch("bin") / "node"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([str(node), "--require", str(hook)])} "$@"\n')
    wrapper.chmod(0o755)
    testbed.path.append(wrapper.parent)
    options = [f"--require={json.dumps(str(hook), ensure_ascii=False)}"]
    version = tuple(map(int, re.findall(rb"\d+", (await testbed.run(node, "--version")).stdout)))
    # Node refuses a list of reporters of which only some have a destination.
    if version >= _FIRST_NODE_WITH_JUNIT and "--test-reporter" not in commands:
        options += [f"--test-reporter={name} --test-reporter-destination=stdout" for name in reporters]
    return {"NODE_OPTIONS": " ".join(options), "ORCHESTRATE_REPORTS": str(reports)}


def _outcome(testbed: Testbed, command: str, reports: Path, done: Completed) -> Outcome:
    output, stackless = (done.stdout + done.stderr).decode(), _without_stack(done)
    written = {path: testbed.report(path, done) for path in sorted(reports.iterdir())}
    cases = [
        case
        for path, data in written.items()
        if data
        for case in (_jest_cases(json.loads(data)) if path.suffix == ".json" else read_junit(data))
    ]
    counted = from_cases(testbed, cases)
    if done.exit_code == COMMAND_NOT_FOUND and not counted.findings:
        raise ToolAbsentError(f"`{command}` {done.explain()}; install that, or the project's dependencies")
    if not cases and _FOUND_NOTHING.search(output):
        return no_tests(f"`{command}` found no test to run")
    if not done.ok and _CANNOT_START.search(output) and all(case.result is not Result.PASSED for case in cases):
        raise ScanError(f"could not load a module ({stackless.explain()}); install the project's dependencies")
    if not all(written.values()):
        return evolve(Outcome.failed(f"a runner left no report ({stackless.explain()})"), findings=counted.findings)
    if not written:
        return from_exit_code(testbed, done, command)
    # In `jest; mocha` the exit code is that of the last runner alone.
    return counted if counted.findings else judge(testbed, cases, done, command)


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
