"""`go test`, in each module that has tests."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from workers.contract.outcome import Outcome
from workers.contract.target import Target
from workers.execution.cases import having_run, judge
from workers.execution.detection import own_files, text_of
from workers.execution.runner import Runner
from workers.execution.testbed import Testbed, ToolAbsentError
from workers.formats.junit import Case, Result
from workers.scanners.contract import ScanError

# A test that ends the process gets no event after `run`.
_RESULTS = {"run": Result.FAILED, "pass": Result.PASSED, "fail": Result.FAILED, "skip": Result.SKIPPED}
_NOT_DOWNLOADED = re.compile(r"module lookup disabled by GOPROXY=off|toolchain not available")
_PROGRESS = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |FAIL\b)")
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[\w+ failed\]")


class GoTest(Runner):
    name = "go-test"

    def applies(self, target: Target) -> bool:
        return bool(_modules(target))

    async def run(self, testbed: Testbed) -> Outcome:
        go, cache = testbed.program("go"), _module_cache()
        installation = go.resolve().parent.parent
        testbed.readable += [cache, *([installation] if (installation / "pkg/tool").is_dir() else [])]
        variables = {"GOMODCACHE": str(cache), "GOPROXY": "off"}
        cases, endings = list[Case](), []
        for module in _modules(testbed.target):
            output, done = await testbed.run_for_output(go, "test", "-json", "./...", env=variables, folder=module)
            if not done.ok and (cause := _NOT_DOWNLOADED.search(output)):
                raise ToolAbsentError(f"{cause[0]}; run `go mod download` in {module or 'the target'}")
            found = [_located(testbed.target, module, case) for case in _cases(output)]
            if not done.ok and not any(case.result in (Result.FAILED, Result.ERROR) for case in found):
                raise ScanError(done.explain())
            cases += found
            endings.append(done)
        outcome = judge(testbed, cases, min(endings, key=lambda done: done.ok), "go test")
        return having_run(outcome, own_files(testbed.target, "_test.go"))


def _modules(target: Target) -> list[str]:
    """The folder of the nearest go.mod above each test file."""
    modules = sorted((path.removesuffix("go.mod") for path in own_files(target, "go.mod")), key=len, reverse=True)
    owners = (next(filter(path.startswith, modules), None) for path in own_files(target, "_test.go"))
    return sorted({owner for owner in owners if owner is not None})


def _module_cache() -> Path:
    workspace = os.environ.get("GOPATH", "").partition(os.pathsep)[0] or Path.home() / "go"
    return Path(os.environ.get("GOMODCACHE") or Path(workspace, "pkg/mod"))


def _events(output: str) -> Iterator[dict[str, str]]:
    """Before Go 1.24, all that concerns the build is plain text."""
    for line in output.split("\n"):
        if line.startswith('{"'):
            yield json.loads(line)
        elif not_built := _NOT_BUILT.match(line):
            yield {"Action": "fail", "Package": not_built[1]}
        else:
            yield {"Action": "build-output", "Output": f"{line}\n"}


def _cases(output: str) -> Iterator[Case]:
    results: dict[tuple[str, str], Result] = {}
    printed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for event in _events(output):
        key = event.get("Package", ""), event.get("Test", "")
        if event["Action"] in _RESULTS:
            results[key] = _RESULTS[event["Action"]]
        elif not _PROGRESS.match(text := event.get("Output", "")):
            printed[key].append(text)
    build_errors = printed["", ""]
    # A package fails with its tests, and a test with its subtests. Each failure counts once.
    parents = {(package, test.rpartition("/")[0]) for package, test in results if test}
    explained = {(key[0], key[1].rpartition("/")[0]) for key in results if key[1] and results[key] is Result.FAILED}
    for key, result in results.items():
        (package, test), trace = key, "".join(printed[key]).strip("\n")
        unexplained = result is Result.FAILED and key not in explained
        if test and (unexplained or key not in parents):
            # A subtest's panic is printed under the test that it belongs to.
            trace = trace or "".join(printed[package, test.partition("/")[0]])
            yield Case(name=test, group=package, result=result, trace=trace)
        elif unexplained:
            yield Case(name=package, group=package, result=Result.ERROR, trace=trace or "".join(build_errors).strip())


def _located(target: Target, module: str, case: Case) -> Case:
    """Go names a test's file without its folder, and many packages have files of the same name."""
    if case.result is not Result.FAILED:
        return case
    declared = re.search(r'(?m)^module\s+"?([^\s"]+)', text_of(target, f"{module}go.mod"))
    folder = posixpath.join(module, case.group.removeprefix(declared[1] if declared else "").lstrip("/"), "")
    return evolve(case, trace=re.sub(r"(?m)^ +(?=[\w.-]+\.go:\d+: )", lambda _: folder, case.trace))
