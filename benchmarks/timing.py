"""What a whole process costs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ORCHESTRATE = str(Path(sys.executable).with_name("orchestrate"))
BARE_PYTHON = (sys.executable, "-c", "pass")
GOOD_OR_BAD = (0, 1)

_MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    wall: float
    megabytes: float = 0.0
    """The peak resident memory of the largest among the process and its descendants."""
    stdout: bytes = b""
    stderr: bytes = b""
    cpu: float = 0.0
    """User and system seconds of the process and of the descendants that it waited for."""


def timed(argv: Sequence[str | Path], *, stdin: bytes = b"", exit_codes: Collection[int] = (0,)) -> Cost:
    """Any other exit code ends the benchmark, since a failure is often fast. The caller's settings are left out."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name == "ORCHESTRATE_TOOL_CACHE" or not name.startswith(("CLAUDE", "ORCHESTRATE"))
    }
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        os.pwrite(given.fileno(), stdin, 0)
        start = time.perf_counter()
        with subprocess.Popen(argv, stdin=given, stdout=out, stderr=err, env=environment) as child:
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        cost = Cost(wall, megabytes(usage.ru_maxrss), out.read(), err.read(), usage.ru_utime + usage.ru_stime)
    if (code := os.waitstatus_to_exitcode(status)) not in exit_codes:
        sys.exit(f"{Path(argv[0]).name} ended with {code}: {cost.stderr.decode(errors='replace').strip()[-400:]}")
    return cost


def megabytes(maxrss: int) -> float:
    return maxrss * _MAXRSS_UNIT_BYTES / 1e6


def median(costs: Iterable[Cost]) -> Cost:
    walls, cpus = zip(*((cost.wall, cost.cpu) for cost in costs), strict=True)
    return Cost(statistics.median(walls), cpu=statistics.median(cpus))


def by_turns(cases: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Medians. The cases take turns, so that a change in the machine's load falls on all alike, after one warm-up."""
    samples = [{name: case() for name, case in cases.items()} for _ in range(rounds + 1)][1:]
    return {name: median(sample[name] for sample in samples) for name in cases}
