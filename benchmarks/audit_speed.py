"""The default audit of a large Python tree: cold beside bandit, unchanged, after an edit, and at ten times the size."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, wall_ratio
from benchmarks.timing import GOOD_OR_BAD, Cost, median, megabytes, timed
from workers.contract.paths import is_test_or_example

_ROUNDS, _COPIES = 5, 10
_NEW_FAULT = '\n\ndef added_by_the_benchmark(request):\n    return eval(request.GET["round{}"])\n'
# The system reports the peak of the largest process in a tree, which is a worker, so the supervisor tells its own.
_TELLING_ITS_PEAK = (
    "import atexit, resource, sys; from orchestrator.cli.main import main;"
    "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr)); main()"
)


def _audit(target: Path, state: Path) -> Cost:
    argv = [sys.executable, "-P", "-c", _TELLING_ITS_PEAK, "run", f"--state-dir={state}", "--format=json"]
    cost = timed([*argv, target], exit_codes=GOOD_OR_BAD)
    return cost._replace(megabytes=megabytes(int(cost.stderr.split()[-1])))


def _edit_and_audit(target: Path, state: Path, number: int) -> Cost:
    """Each round adds a fault to another of the largest source files."""
    files = (file for file in target.rglob("*.py") if not is_test_or_example(file.relative_to(target).as_posix()))
    with sorted(files, key=lambda file: -file.stat().st_size)[number].open("a") as file:
        file.write(_NEW_FAULT.format(number))
    cost = _audit(target, state)
    if f"round{number}".encode() not in cost.stdout:
        sys.exit("the audit after an edit did not report the new fault")
    return cost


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
        target = shutil.copytree(tree, scratch / "target", symlinks=True)
        peer = timed([bandit, "-r", target], exit_codes=(0, 1))
        rounds = [
            (_audit(target, state), _audit(target, state), _edit_and_audit(target, state, number))
            for number, state in enumerate(scratch / f"state{number}" for number in range(_ROUNDS))
        ]
    cold, unchanged, edited = map(median, zip(*rounds, strict=True))
    yield wall_ratio(f"Cold audit of {tree.name} / `bandit -r`", cold, peer, at_most=0.25)
    yield wall_ratio("Unchanged re-run / cold", unchanged, cold, at_most=0.15)
    yield wall_ratio("Re-run after editing one file / cold", edited, cold, at_most=0.3)


def scale_figures(tree: Path) -> Iterator[Figure]:
    with _scratch() as scratch:
        copies = _distinct_copies(tree, scratch / "large")
        one, large = _audit(copies / "copy0", scratch / "state"), _audit(copies, scratch / "large-state")
    yield wall_ratio(f"Cold audit of {_COPIES} copies of {tree.name} / of one", large, one, at_most=11)
    basis = f"{one.megabytes:.0f} MB for one"
    yield Figure(f"The supervisor's peak memory, {_COPIES} copies", large.megabytes, " MB", basis, at_most=300)
