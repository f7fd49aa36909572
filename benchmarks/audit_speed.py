"""The default audit of a large tree: cold beside bandit, unchanged, after an edit, and at ten times the size."""

import contextlib
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, cpu_ratio, wall_ratio
from benchmarks.timing import GOOD_OR_BAD, Cost, median, megabytes, timed
from workers.contract.paths import is_test_or_example
from workers.patterns.foreign import is_third_party

ROUNDS, _COPIES = 3, 10
_NEW_FAULTS = {
    ".py": '\n\ndef added_by_the_benchmark(request):\n    return eval(request.GET["{}"])\n',
    ".ts": "\nexport function addedByTheBenchmark(req) {{\n  return eval(req.query.{});\n}}\n",
}
# The system reports the peak of the largest process in a tree, which is a worker, so the supervisor tells its own.
_TELLING_ITS_PEAK = (
    "import atexit, resource, sys; from orchestrator.cli.main import main;"
    "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr)); main()"
)


def _audit(target: Path, state: Path) -> Cost:
    argv = [sys.executable, "-P", "-c", _TELLING_ITS_PEAK, "run", f"--state-dir={state}", "--format=json"]
    cost = timed([*argv, target], exit_codes=GOOD_OR_BAD)
    return cost._replace(megabytes=megabytes(int(cost.stderr.split()[-1])))


def add_fault(target: Path, suffix: str, number: int) -> bytes:
    """Each round edits another of the largest source files. Returns a word that only the new code has."""
    names = (file.relative_to(target).as_posix() for file in target.rglob(f"*{suffix}") if file.is_file())
    files = (target / name for name in names if not (is_test_or_example(name) or is_third_party(name)))
    with sorted(files, key=lambda file: (-file.stat().st_size, file))[number].open("a") as file:
        file.write(_NEW_FAULTS[suffix].format(word := f"round{number}"))
    return word.encode()


def _rounds(tree: Path, suffix: str) -> Iterator[Cost]:
    """The median costs of a cold audit, of an unchanged one, and of one after an edit."""
    rounds = []
    with _scratch() as scratch:
        target = shutil.copytree(tree, scratch / "target", symlinks=True)
        # An audit does not rely on the times of a file that was written just now, so the next would read it again.
        time.sleep(2)
        for number in range(ROUNDS):
            state = scratch / f"state{number}"
            cold, unchanged = _audit(target, state), _audit(target, state)
            word = add_fault(target, suffix, number)
            if word not in (edited := _audit(target, state)).stdout:
                sys.exit("the audit after an edit did not report the new fault")
            rounds.append((cold, unchanged, edited))
    return map(median, zip(*rounds, strict=True))


def _distinct_copies(tree: Path, folder: Path) -> Path:
    for number in range(_COPIES):
        for path in shutil.copytree(tree, folder / f"copy{number}", symlinks=True).rglob("*.py"):
            if path.is_file() and not path.is_symlink():
                with path.open("a") as file:
                    file.write(f"\n# copy {number}\n")
    return folder


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """A first audit in it warms the scanners' rule cache."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "small").mkdir()
        Path(name, "small", "a.py").write_text("print()\n")
        _audit(Path(name, "small"), Path(name, "small-state"))
        yield Path(name)


def figures(tree: Path, bandit: str) -> Iterator[Figure]:
    with _scratch() as scratch:
        peer = timed([bandit, "-r", tree], exit_codes=(0, 1))
        cold = median(_audit(tree, scratch / f"state{number}") for number in range(ROUNDS))
    yield wall_ratio(f"Cold audit of {tree.name} / `bandit -r`", cold, peer, at_most=0.18)


def edit_figures(tree: Path) -> Iterator[Figure]:
    cold, unchanged, edited = _rounds(tree, ".py")
    yield wall_ratio(f"Unchanged re-run of {tree.name} / cold", unchanged, cold, at_most=0.08)
    yield wall_ratio("Re-run after editing one file / cold", edited, cold, at_most=0.12)


def typescript_figures(application: Path) -> Iterator[Figure]:
    cold, _, edited = _rounds(application, ".ts")
    yield cpu_ratio(f"Re-run after editing one file of {application.name} / cold", edited, cold, at_most=0.25)


def scale_figures(tree: Path) -> Iterator[Figure]:
    with _scratch() as scratch:
        copies = _distinct_copies(tree, scratch / "large")
        one, large = _audit(copies / "copy0", scratch / "state"), _audit(copies, scratch / "large-state")
    yield wall_ratio(f"Cold audit of {_COPIES} copies of {tree.name} / of one", large, one, at_most=11)
    basis = f"{one.megabytes:.0f} MB for one"
    yield Figure(f"The supervisor's peak memory, {_COPIES} copies", large.megabytes, " MB", basis, at_most=300)
