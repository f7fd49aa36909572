"""mutmut 3: the functions in which a deliberate fault got past the tests."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from sandbox.base.text import counted, decode, some
from sandbox.supervisor import Completed
from sandbox.tree_copy import holds_dependencies
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.pool import cpu_count
from workers.contract.target import Target
from workers.execution.detection import has_pytest_suite, python_product, text_of
from workers.execution.pytest_runs import in_one_process, run_pytest
from workers.execution.runner import Measurement
from workers.execution.testbed import Testbed
from workers.scanners.contract import ScanError

# By the exit code that mutmut records. Any other means that the tests noticed: they failed, hung or crashed.
_RESULTS = {0: "survived", 5: "untested", 33: "untested", 34: "skipped", 2: "unchecked", None: "unchecked"}
_NO_TEST_REACHES_A_MUTANT = b"could not find any test case for any mutant"
_UNREACHED = Outcome(
    status=Status.DEGRADED,
    reason=Reason.NO_TESTS_COLLECTED,
    detail="no test reaches any mutated function; the tests may import an installed copy",
)
# mutmut runs the whole suite twice before the first mutant, and each run may show tests that cannot run under it.
_ATTEMPTS = 3
_FOLDER = "mutants"
_SCRIPTS = ("setup.py", "noxfile.py", "manage.py")
_CHANGES_SHOWN = 5
_LONGEST_FUNCTION = 50_000
# As its own script does. Under `-m mutmut`, some releases import themselves twice and crash.
_START = "from mutmut.__main__ import cli; cli()"
# Exits with 0 from mutmut 3.6 on. That renamed a key, and warns of the old name, which fails a suite that
# treats warnings as errors.
_IS_RECENT = (
    "import sys, importlib.metadata as m; sys.exit([int(n) for n in m.version('mutmut').split('.')[:2]] < [3, 6])"
)


@frozen(kw_only=True)
class _Mutant:
    file: str
    name: str
    """Of the function that mutmut made for it."""
    result: str
    line: int | None

    @property
    def function(self) -> str:
        """mutmut calls a mutant of `f` `x_f__mutmut_1`, and separates a method from its class with U+01C1."""
        return re.sub(r"^x_|^x\u01c1|__mutmut_\d+$", "", self.name).replace("\u01c1", ".")


class Mutmut(Measurement):
    name = "mutmut"

    def applies(self, target: Target) -> bool:
        return has_pytest_suite(target) and bool(_source_paths(target))

    async def run(self, testbed: Testbed) -> Outcome:
        # Results that the target brought along must not be taken for this run's.
        for stale in list(_records(testbed)):
            stale.unlink()
        plugin, excluded = testbed.install("orchestrate_mutmut_plugin.py"), testbed.scratch("excluded-tests")
        switches = await in_one_process(testbed, "mutmut")
        if not _is_configured(testbed.target):
            await _configure(testbed)
        variables = {
            "PYTEST_ADDOPTS": " ".join(["-p", plugin.stem, *switches]),
            "ORCHESTRATE_EXCLUDED_TESTS": str(excluded),
        }
        left_out: list[str] = []
        for attempt in range(_ATTEMPTS):
            children = ("--max-children", str(cpu_count()))
            done = await testbed.run(testbed.python, "-c", _START, "run", *children, env=variables)
            if outcome := _outcome(testbed, done):
                notice = f"mutmut left out {counted(len(left_out), 'test')} that cannot run under it: {some(left_out)}."
                return evolve(outcome, notices=(notice,) if left_out else ())
            if not attempt and (obstacle := await self._fault_of_the_suite(testbed)):
                return obstacle
            before, left_out = left_out, sorted(set(_collected(testbed, excluded).splitlines()))
            if left_out == before:
                break
            await testbed.run("rm", "-rf", _FOLDER)
        named = f"; these tests fail only under it: {some(left_out)}" if left_out else ""
        raise ScanError(
            f"tested no mutants, or not all ({done.explain()}); it takes mutmut 3 and a suite that it can run{named}"
        )

    async def _fault_of_the_suite(self, testbed: Testbed) -> Outcome | None:
        """mutmut stops in the same way whatever the cause, so run the suite alone to see whether it is red or empty."""
        suite = await run_pytest(testbed, f"--ignore={_FOLDER}", *await in_one_process(testbed, "mutmut"))
        if suite.status is not Status.COMPLETED:
            return suite
        if not suite.findings:
            return None
        detail = f"mutants can be judged only by a suite that passes ({suite.summary.rstrip('.')})"
        outcome = Outcome(status=Status.DEGRADED, reason=Reason.EXECUTION_ERROR, detail=detail)
        return evolve(outcome, findings=suite.findings if self.lists_failures else ())


def _outcome(testbed: Testbed, done: Completed) -> Outcome | None:
    """None if mutmut stopped before it had tried every mutant."""
    if _NO_TEST_REACHES_A_MUTANT in done.stdout:
        return _UNREACHED
    mutants = list(_mutants(testbed)) if done.ok else []
    results = [mutant.result for mutant in mutants]
    if not mutants or "unchecked" in results:
        return None
    if not {"killed", "survived"} & set(results):
        return _UNREACHED
    tally = ", ".join(f"{results.count(result):,} {result}" for result in ("killed", "survived", "untested"))
    return Outcome(
        findings=tuple(_findings(testbed, mutants)),
        examined=tuple(sorted({mutant.file for mutant in mutants})),
        summary=f"{counted(len(mutants), 'mutant')}: {tally}.",
    )


def _source_paths(target: Target) -> list[str]:
    tops = {path.partition("/")[0] for path in python_product(target)} - {*_SCRIPTS, _FOLDER}
    return ["src"] if "src" in tops else sorted(top for top in tops if re.fullmatch(r"\w+(?:\.py)?", top))


def _is_configured(target: Target) -> bool:
    settings = "\n".join(text_of(target, name) for name in ("setup.cfg", "pyproject.toml"))
    return re.search(r"(?m)^\[(?:tool\.)?mutmut\]", settings) is not None


async def _configure(testbed: Testbed) -> None:
    """Add settings to the copy's setup.cfg that mutate all product code, and give the tests every other file."""
    sources = _source_paths(testbed.target)
    rest = [
        entry.name
        for entry in sorted(testbed.root.iterdir())
        if re.fullmatch(r"[\w.-]+", entry.name) and entry.name not in (*sources, _FOLDER)
        if not entry.is_symlink() and not holds_dependencies(entry)
    ]
    is_recent = (await testbed.run(testbed.python, "-c", _IS_RECENT)).ok
    table = {
        "source_paths" if is_recent else "paths_to_mutate": sources,
        "also_copy": rest,
        "do_not_mutate": ["*/tests/*", "*/test_*.py", "*_test.py", "*/conftest.py"],
    }
    lines = [f"{key}=" + "".join(f"\n    {value}" for value in values) for key, values in table.items() if values]
    # The target's code has run by now and may have planted links, so only the sandbox may write in the copy.
    await testbed.run("/bin/sh", "-c", 'printf %s "$0" >> setup.cfg', "\n".join(["", "[mutmut]", *lines, ""]))


def _records(testbed: Testbed) -> Iterator[Path]:
    for folder, _, names in os.walk(testbed.root):
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py.meta"))


def _mutants(testbed: Testbed) -> Iterator[_Mutant]:
    for path in sorted(_records(testbed)):
        if file := testbed.own_file("/".join(path.with_suffix("").relative_to(testbed.root).parts[1:])):
            record = json.loads(_collected(testbed, path))
            spans = record.get("source_span_by_key", {})
            for key, code in record["exit_code_by_key"].items():
                line = int(spans[key][0]) if spans.get(key) else None
                yield _Mutant(file=file, name=key.rpartition(".")[2], result=_RESULTS.get(code, "killed"), line=line)


def _collected(testbed: Testbed, path: Path) -> str:
    try:
        return decode(testbed.workspace.collect(path))
    except OSError:
        return ""


def _findings(testbed: Testbed, mutants: Sequence[_Mutant]) -> Iterator[Finding]:
    """One finding for each function, since its surviving mutants usually all need the same missing test."""
    by_file: dict[str, dict[tuple[str, str], list[_Mutant]]] = defaultdict(lambda: defaultdict(list))
    for mutant in mutants:
        if mutant.result in ("survived", "untested"):
            by_file[mutant.file][mutant.function, mutant.result].append(mutant)
    for file, groups in by_file.items():
        source, mutated = text_of(testbed.target, file), _collected(testbed, testbed.root / _FOLDER / file)
        for (function, result), members in groups.items():
            if result == "survived":
                title = f"The tests pass with a fault put into {function}"
                changes = filter(None, (_change(mutated, mutant) for mutant in members[:_CHANGES_SHOWN]))
                evidence = "\n".join([f"{counted(len(members), 'mutant')} survived.", *changes])
            else:
                title, evidence = f"No test calls {function}", f"{counted(len(members), 'mutant')} met no test."
            yield Finding(
                title=testbed.cleaned(title),
                severity=Severity.NON_BLOCKING if result == "survived" else Severity.NOTE,
                claim_class=f"mutant-{result}",
                file=file,
                line=members[0].line or _line_of(source, function),
                evidence=testbed.cleaned(evidence),
                fix="Add a test with an input for which the original and the mutant differ.",
            )


def _change(mutated: str, mutant: _Mutant) -> str | None:
    """The first line in which the mutant's function differs from the unchanged one that mutmut keeps beside it."""
    starts = [mutated.find(f"def {name}(") for name in (re.sub(r"\d+$", "orig", mutant.name), mutant.name)]
    if min(starts) < 0:
        return None
    before, after = (mutated[mutated.index("(", start) :][:_LONGEST_FUNCTION].split("\n") for start in starts)
    old, new = next(((old, new) for old, new in zip(before, after, strict=False) if old != new), ("", ""))
    change = f"`{old.strip()}` became `{new.strip()}`"
    return f"Line {mutant.line}: {change}" if mutant.line else change


def _line_of(source: str, function: str) -> int:
    owner, _, name = function.rpartition(".")
    start = max(source.find(f"class {owner}"), 0) if owner else 0
    return source.count("\n", 0, max(source.find(f"def {name}(", start), 0)) + 1
