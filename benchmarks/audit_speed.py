"""The default audit of a large Python tree: cold beside bandit, unchanged, after an edit, and at ten times the size.

python -m benchmarks.audit_speed Django-5.1 --bandit venv/bin/bandit
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, print_table, wall_ratio
from benchmarks.timing import GOOD_OR_BAD, Cost, median, megabytes, timed
from workers.paths import is_test_or_example

_ROUNDS, _COPIES = 3, 10
# The audit reads a file again as long as it is so new that it could change without its times changing.
_SETTLE_SECONDS = 2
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


def figures(tree: Path, bandit: str | None) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        target = shutil.copytree(tree, scratch / "target", symlinks=True)
        _warm_rule_cache(scratch)
        time.sleep(_SETTLE_SECONDS)
        states = [scratch / f"state{number}" for number in range(_ROUNDS)]
        rounds = [
            (_audit(target, state), _audit(target, state), _edit_and_audit(target, state, number))
            for number, state in enumerate(states)
        ]
        cold, unchanged, edited = map(median, zip(*rounds, strict=True))
        if bandit:
            peer = timed([bandit, "-r", tree, "-q", "-f", "json"], exit_codes=(0, 1))
            yield wall_ratio(f"Cold audit of {tree.name} / `bandit -r`", cold, peer, at_most=0.25)
        yield wall_ratio("Unchanged re-run / cold", unchanged, cold, at_most=0.15)
        yield wall_ratio("Re-run after editing one file / cold", edited, cold, at_most=0.3)
        large = _audit(_distinct_copies(tree, scratch / "large"), scratch / "large-state")
    yield wall_ratio(f"Cold audit of {_COPIES} copies / of one", large, cold, at_most=11)
    one_copy = f"{rounds[0][0].megabytes:.0f} MB for one"
    yield Figure(f"The supervisor's peak memory, {_COPIES} copies", large.megabytes, " MB", one_copy, 300)


def _warm_rule_cache(scratch: Path) -> None:
    (scratch / "small").mkdir()
    (scratch / "small" / "a.py").write_text("print()\n")
    _audit(scratch / "small", scratch / "small-state")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--bandit", metavar="PROGRAM")
    options = parser.parse_args()
    print_table(figures(options.tree.resolve(), options.bandit))


if __name__ == "__main__":
    main()
