"""python -m benchmarks.fuzz [CPU SECONDS FOR EACH TARGET] [--only TARGET...] [--seed N] [--corpus FOLDER]"""

import argparse
import faulthandler
import random
import resource
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.fuzz import front_ends, manifests, regexes, rule_files
from benchmarks.fuzz.trial import Files, MisreadError, Trial, samples
from workers.flow.languages import FRONT_ENDS

_SLOWEST_SECONDS = 5
_LARGEST_BYTES = 20_000
_MOST_MEMORY_BYTES = 2 << 30
_LONGEST_SHOWN = 600
_TARGETS = {
    **{name: partial(front_ends.trials, name) for name in FRONT_ENDS},
    "regexes": regexes.trials,
    "rules": rule_files.trials,
    "manifests": manifests.trials,
}


class _Stalled(BaseException):
    """No handler in the code under test may take it for bad input."""


def _stall(*_: object) -> None:
    raise _Stalled


def faults_of(trials: Iterator[Trial], seconds: float) -> tuple[int, dict[str, Trial]]:
    """How many inputs were tried, and the shortest for each distinct fault."""
    tried, faults, deadline = 0, dict[str, Trial](), time.process_time() + seconds
    while time.process_time() < deadline:
        trial, tried = next(trials), tried + 1
        if (fault := _fault_in(trial)) and len(trial.data) <= len(faults.get(fault, trial).data):
            faults[fault] = trial
    return tried, faults


def _fault_in(trial: Trial) -> str:
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _SLOWEST_SECONDS)
        trial.run()
    except MisreadError as error:
        return str(error)
    except (Exception, _Stalled) as error:  # noqa: BLE001 - any other is what is looked for
        ours = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if "/workers/" in frame.filename or "/sandbox/" in frame.filename
        ]
        place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else error
        return f"{type(error).__name__} at {place}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return ""


def _files_in(folder: Path) -> Files:
    paths = (path for path in sorted(folder.rglob("*")) if ".git" not in path.parts and path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.stat().st_size < _LARGEST_BYTES
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz")
    parser.add_argument("seconds", nargs="?", type=float, default=30, help="of CPU time, for each target")
    parser.add_argument("--only", nargs="+", choices=_TARGETS, default=list(_TARGETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--corpus", type=Path, help="projects whose small files are damaged too")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs that showed a fault")
    options = parser.parse_args()
    files = samples() | (_files_in(options.corpus) if options.corpus else {})
    faulthandler.enable()
    # An input that exhausts memory is then a fault like any other, and the machine stays usable.
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY_BYTES, _MOST_MEMORY_BYTES))
    signal.signal(signal.SIGVTALRM, _stall)
    warnings.simplefilter("ignore")
    failed = False
    for name in options.only:
        tried, faults = faults_of(_TARGETS[name](files, random.Random(options.seed)), options.seconds)
        print(f"{name}: {tried:,} inputs, {len(faults)} faults", flush=True)
        for number, (fault, trial) in enumerate(faults.items(), 1):
            print(f"  {number}. {fault}: {trial.name}: {trial.data[:_LONGEST_SHOWN]!r}")
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{name}-{number}").write_bytes(trial.data)
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
