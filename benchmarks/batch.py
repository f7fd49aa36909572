"""Small repositories in one batch: time as a ratio to separate runs, and peak memory as a ratio to a tenth as many."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.figures import Figure, duration
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, Cost, timed
from sandbox.base.files import MEBIBYTE
from tests.support.repos import make_repo

_SAMPLE_SECONDS = 0.1


class Peak(NamedTuple):
    """Resident memory in MiB, sampled."""

    own: float = 0.0
    """Of `orchestrate` itself."""
    tree: float = 0.0
    """Of it and all of its workers together."""


def make_repository(root: Path, number: int) -> Path:
    """No two share a file, so that no result comes from the cache."""
    files = {
        "README.md": f"# Service {number}\n",
        "requirements.txt": f"flask==3.0.{number}\n",
        "app.py": f'import os\nfrom flask import request\n\ndef ping{number}():\n    os.system(request.args["host"])\n',
        "util.py": f"def add{number}(a, b):\n    return a + b\n",
        "page.js": f"function show{number}(element) {{ element.innerHTML = location.hash; }}\n",
    }
    return make_repo(root, files)


def audit(*args: str | Path, state: Path) -> Cost:
    return timed([ORCHESTRATE, *args, "--state-dir", state, "--format", "json", "--quiet"], exit_codes=GOOD_OR_BAD)


def sampled_batch(targets: list[Path], state: Path) -> tuple[Cost, Peak]:
    """`Cost` knows only the largest single process, so the tree is sampled while a thread waits for it."""
    peak = Peak()
    with ThreadPoolExecutor(1) as thread:
        batch = thread.submit(audit, "batch", *targets, state=state)
        while not wait([batch], timeout=_SAMPLE_SECONDS).done:
            own, tree = resident_mib(recursive=False), resident_mib(recursive=True)
            peak = Peak(max(peak.own, own), max(peak.tree, tree))
    return batch.result(), peak


def resident_mib(*, recursive: bool) -> float:
    """Of this process's children."""
    total = 0
    for child in psutil.Process().children(recursive=recursive):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total / MEBIBYTE


def check_agreement(batch: Cost, runs: list[Cost]) -> None:
    together = [(target["verdict"], target["open_issues"]) for target in json.loads(batch.stdout)["targets"]]
    reports = [json.loads(run.stdout) for run in runs]
    alone = [(report["verdict"], sum(issue["state"] == "open" for issue in report["issues"])) for report in reports]
    if together != alone:
        sys.exit("the batch and the separate runs disagree")


def figures(count: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        warm_up, *targets = [make_repository(scratch / "targets" / f"r{n}", n) for n in range(count + 1)]
        audit("run", warm_up, state=scratch / "warm")
        _, few = sampled_batch(targets[: max(1, count // 10)], scratch / "few")
        batch, many = sampled_batch(targets, scratch / "all")
        runs = [audit("run", target, state=scratch / "separate") for target in targets]
    check_agreement(batch, runs)
    separate = sum(run.wall for run in runs)
    basis = f"{duration(batch.wall)} / {duration(separate)}"
    yield Figure(f"A batch of {count} repositories / separate runs", batch.wall / separate, "x", basis, at_most=0.6)
    for whose, large, small in (("own", many.own, few.own), ("whole tree's", many.tree, few.tree)):
        basis = f"{large:.0f} MiB / {small:.0f} MiB"
        yield Figure(f"Its {whose} peak memory / that of a tenth as many", large / small, "x", basis, at_most=1.5)
