"""`cargo test`. Stable Rust writes no report, so the harness's own lines are read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sandbox.environment import inherited
from workers.contract.outcome import Outcome
from workers.contract.paths import is_test_or_example
from workers.contract.target import Target
from workers.execution.cases import having_run, judge
from workers.execution.detection import own_files, text_of
from workers.execution.runner import Runner
from workers.execution.testbed import Testbed, ToolAbsentError
from workers.formats.junit import Case, Result
from workers.scanners.contract import ScanError

_HAS_TEST = re.compile(r"#\[(?:\w+::)*(?:rs)?test\b|//[/!] ```(?:rust)?\r?\n")
_TEST_PROGRAM = re.compile(r"(?m)^running \d+ tests?$")
_TOTALS = re.compile(r"(?m)^test result: \w+\. (\d{1,7}) passed; \d+ failed; (\d{1,7}) ignored")
_FAILED_NAMES = re.compile(r"(?m)^failures:\n((?:    .+\n)+)\ntest result: ")
_CAPTURED = re.compile(r"(?m)^---- (.+) stdout ----\n")
_NOT_DOWNLOADED = re.compile(r"--offline|offline mode")
_BUILD_ERROR = re.compile(r"(?m)^error(?:\[E\d+\])?: .*\n +--> .*")
# Only downloads are let in: the rest of Cargo's folder holds the tokens of registries.
_DOWNLOADS = ("registry/index", "registry/cache", "git/db")


class CargoTest(Runner):
    name = "cargo-test"

    def applies(self, target: Target) -> bool:
        return bool(_workspaces(target))

    async def run(self, testbed: Testbed) -> Outcome:
        command = (testbed.program("cargo"), "test", "--workspace", "--no-fail-fast", "--offline", "--color=never")
        variables = _toolchain(testbed)
        cases, endings = list[Case](), []
        for folder in _workspaces(testbed.target):
            output, done = await testbed.run_for_output(*command, env=variables, folder=folder)
            found = [case for part in _TEST_PROGRAM.split(output)[1:] for case in _cases(part)]
            if not done.ok and not _TEST_PROGRAM.search(output):
                if error := _BUILD_ERROR.search(output):
                    found = [Case(name="cargo test", result=Result.ERROR, trace=error[0])]
                elif _NOT_DOWNLOADED.search(output):
                    raise ToolAbsentError(f"a dependency is missing; run `cargo fetch` in {folder or 'the target'}")
                else:
                    raise ScanError(done.explain())
            cases += found
            endings.append(done)
        outcome = judge(testbed, cases, min(endings, key=lambda done: done.ok), "cargo test")
        return having_run(outcome, own_files(testbed.target, ".rs"))


def _workspaces(target: Target) -> list[str]:
    """The outermost folders that have a Cargo.toml, and a test somewhere below."""
    manifests = [path for path in own_files(target, "Cargo.toml") if not is_test_or_example(path)]
    folders = sorted((path.removesuffix("Cargo.toml") for path in manifests), key=len)
    found: set[str] = set()
    for path in own_files(target, ".rs"):
        folder = next(filter(path.startswith, folders), None)
        if folder is not None and folder not in found and _HAS_TEST.search(text_of(target, path)):
            found.add(folder)
    return sorted(found)


def _toolchain(testbed: Testbed) -> dict[str, str]:
    """Let in rustup's toolchains, and give Cargo a folder of its own that links to the crates already downloaded."""
    theirs, rustup = (
        Path(os.environ.get(f"{tool.upper()}_HOME") or Path.home() / f".{tool}") for tool in ("cargo", "rustup")
    )
    for name in ("rustc", "rustdoc"):
        testbed.program(name)
    ours = testbed.scratch("cargo")
    for part in _DOWNLOADS:
        if (theirs / part).is_dir():
            (ours / part).parent.mkdir(parents=True, exist_ok=True)
            (ours / part).symlink_to(theirs / part)
    testbed.readable += [rustup, *(theirs / part for part in _DOWNLOADS)]
    return {"CARGO_HOME": str(ours), "RUSTUP_HOME": str(rustup), "RUSTUP_AUTO_INSTALL": "0"} | inherited(
        ["RUSTUP_TOOLCHAIN"]
    )


def _cases(output: str) -> Iterator[Case]:
    """Of one test program. Its closing lines are read, since a test's own output can break up the earlier ones."""
    if not (totals := _TOTALS.findall(output)):
        yield Case(name="a test program crashed", result=Result.FAILED, trace=output.strip())
        return
    passed, ignored = map(int, totals[-1])
    yield from [Case(name="", result=Result.PASSED)] * passed
    yield from [Case(name="", result=Result.SKIPPED)] * ignored
    if failed := _FAILED_NAMES.search(output):
        _, *parts = _CAPTURED.split(output[: failed.start()])
        traces = dict(zip(parts[::2], parts[1::2], strict=True))
        for name in map(str.strip, failed[1].splitlines()):
            # A documentation test is named by its place.
            place = re.fullmatch(r"(.+) - .*\(line (\d{1,9})\).*", name)
            file, line = (place[1], int(place[2])) if place else (None, None)
            trace = traces.get(name, "").strip()
            yield Case(name=name, result=Result.FAILED, file=file, line=line, trace=trace)
