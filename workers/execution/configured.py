"""A `[[tool]]` of the user's own, in a phase that runs the target's code."""

import json
import os
import re
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from sandbox.base.files import is_file
from sandbox.base.text import counted, decode
from sandbox.environment import inherited
from sandbox.supervisor import Completed
from sandbox.tree_copy import aimed_at_copy
from workers.citations.secrecy import without_secrets
from workers.contract.command_line import CommandLine
from workers.contract.outcome import Outcome, Reason
from workers.contract.target import Target
from workers.execution.cases import from_cases, from_exit_code, judge
from workers.execution.coverage import coverage_outcome
from workers.execution.runner import Runner
from workers.execution.testbed import COMMAND_NOT_FOUND, FIRST_ABNORMAL_EXIT, Testbed
from workers.formats.junit import read_junit
from workers.formats.lcov import read_lcov
from workers.formats.sarif import read_sarif
from workers.scanners.contract import ScanError
from workers.scanners.tool_spec import ToolSpec
from workers.scanners.user_tool import OUTPUT, TARGET, in_scope

_EXIT_CODE = "exit-code"
_SUFFIXES = {"junit": ".xml", "lcov": ".info", "sarif": ".sarif"}


class ConfiguredRunner(Runner):
    needs_signal = False

    def __init__(self, spec: ToolSpec, environment: Path | None) -> None:
        super().__init__(spec.phase, environment)
        self.name, self._spec = spec.name, spec

    def applies(self, target: Target) -> bool:
        return True

    def identity(self, target: Target) -> object:
        return self._spec

    async def run(self, testbed: Testbed) -> Outcome:
        spec, original = self._spec, testbed.target.root
        output = testbed.scratch(f"report{_SUFFIXES.get(spec.format, '')}")
        words = [_resolved(aimed_at_copy(word, original, testbed.root), spec, testbed) for word in spec.command]
        # Paths in the copy are visible already, and following their links would let the target choose what is mounted.
        outside = [word for word in words if os.fspath(testbed.root) not in word]
        testbed.readable += CommandLine(tuple(outside), testbed.workspace.stage.tmp).mounts(original)
        argv = [word.replace(OUTPUT, str(output)).replace(TARGET, str(testbed.root)) for word in words]
        prints_report = spec.format != _EXIT_CODE and not any(OUTPUT in word for word in words)
        testbed.notice_unmounted_imports()
        done = await testbed.run(*argv, into=output if prints_report else None)
        if done.exit_code == COMMAND_NOT_FOUND and not done.problem:
            return Outcome.failed(f"{done.explain()}; install it, or remove its [[tool]]", Reason.TOOL_ABSENT)
        if spec.format == _EXIT_CODE:
            passed = done.exit_code in spec.exit_codes
            return from_exit_code(testbed, evolve(done, exit_code=0) if passed else done, self.name)
        if done.problem or (spec.exit_codes and done.exit_code not in spec.exit_codes):
            raise ScanError(done.explain())
        try:
            return await anyio.to_thread.run_sync(self._read, testbed, output, done)
        except (ValueError, RecursionError) as error:
            raise ScanError(f"its {spec.format} report cannot be used: {error} ({done.explain()})") from error

    def _read(self, testbed: Testbed, output: Path, done: Completed) -> Outcome:
        exit_code_is_listed = bool(self._spec.exit_codes)
        if self._spec.format == "junit":
            # Maven and Gradle write a folder, with a report for each class.
            files = sorted(output.glob("**/*.xml")) if output.is_dir() else [output]
            cases = [case for file in files for case in read_junit(testbed.report(file, done))]
            return from_cases(testbed, cases) if exit_code_is_listed else judge(testbed, cases, done, self.name)
        data = testbed.report(output, done)
        if self._spec.format == "lcov":
            outcome, results_explain_exit = coverage_outcome(testbed, read_lcov(data)), False
        else:
            outcome = _from_sarif(testbed, data, self.name)
            results_explain_exit = bool(outcome.findings) and 0 < done.exit_code < FIRST_ABNORMAL_EXIT
        if not (done.ok or exit_code_is_listed or results_explain_exit):
            raise ScanError(f"{done.explain()}; if that is no failure, list it in the tool's `exit-codes`")
        return outcome


def _resolved(word: str, spec: ToolSpec, testbed: Testbed) -> str:
    """A relative path means the copy's file, or else one beside the configuration."""
    beside = Path(spec.folder, word)
    is_users = is_file(beside) and not beside.is_relative_to(testbed.target.root)
    looks_like_path = re.search(r"[./]", word)
    return os.fspath(beside) if is_users and looks_like_path and not os.path.lexists(testbed.root / word) else word


def _from_sarif(testbed: Testbed, data: bytes, name: str) -> Outcome:
    outcome = in_scope(read_sarif(json.loads(decode(data)), root=testbed.root, source=name), testbed.target)
    findings = without_secrets(outcome.findings, inherited(testbed.workspace.grants.variables).values())
    return evolve(outcome, findings=findings, summary=f"{counted(len(findings), 'result')}.")
