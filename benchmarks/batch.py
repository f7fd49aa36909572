"""Small repositories in one batch: time as a ratio to separate runs, and peak memory as a ratio to a tenth as many."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.figures import Figure, duration, print_table
from benchmarks.timing import ORCHESTRATE

_SAMPLE_SECONDS = 0.1


class Cost(NamedTuple):
    wall: float
    own_mib: float
    """The peak resident memory of `orchestrate` itself."""
    tree_mib: float
    """The same for it and all of its workers together, sampled."""
    result: dict


def make_repository(root: Path, number: int) -> Path:
    """No two share a file, so that no result comes from the cache."""
    files = {
        "README.md": f"# Service {number}\n",
        "requirements.txt": f"flask==3.0.{number}\n",
        "app.py": f'import os\nfrom flask import request\n\ndef ping{number}():\n    os.system(request.args["host"])\n',
        "util.py": f"def add{number}(a, b):\n    return a + b\n",
        "page.js": f"function show{number}(element) {{ element.innerHTML = location.hash; }}\n",
    }
    root.mkdir(parents=True)
    for name, text in files.items():
        (root / name).write_text(text)
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for args in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "first"]):
        subprocess.run(["git", *args], cwd=root, check=True)
    return root


def measure(*args: object, state: Path, sampled: bool = False) -> Cost:
    argv = [ORCHESTRATE, *map(str, args), "--state-dir", str(state), "--format", "json", "--quiet"]
    start, own, tree = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as output:
        with psutil.Popen(argv, stdout=output, stderr=subprocess.DEVNULL) as process:
            while sampled and process.poll() is None:
                sizes = resident_sizes(process)
                own, tree = max(own, sizes[0]), max(tree, sum(sizes))
                time.sleep(_SAMPLE_SECONDS)
        wall = time.perf_counter() - start
        output.seek(0)
        return Cost(wall, own / 2**20, tree / 2**20, json.load(output))


def resident_sizes(process: psutil.Process) -> list[int]:
    try:
        return [each.memory_info().rss for each in (process, *process.children(recursive=True))]
    except psutil.NoSuchProcess:
        return [0]


def figures(count: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        warm_up, *targets = [make_repository(scratch / "targets" / f"r{n}", n) for n in range(count + 1)]
        measure("run", warm_up, state=scratch / "warm")
        few = measure("batch", *targets[: max(1, count // 10)], state=scratch / "few", sampled=True)
        batch = measure("batch", *targets, state=scratch / "all", sampled=True)
        runs = [measure("run", target, state=scratch / "separate") for target in targets]
    alone = [(run.result["verdict"], sum(issue["state"] == "open" for issue in run.result["issues"])) for run in runs]
    if alone != [(target["verdict"], target["open_issues"]) for target in batch.result["targets"]]:
        sys.exit("the batch and the separate runs disagree")
    separate = sum(run.wall for run in runs)
    basis = f"{duration(batch.wall)} / {duration(separate)}"
    yield Figure(f"A batch of {count} repositories / separate runs", batch.wall / separate, "x", basis, at_most=0.6)
    for whose, large, small in (("own", batch.own_mib, few.own_mib), ("whole tree's", batch.tree_mib, few.tree_mib)):
        basis = f"{large:.0f} MiB / {small:.0f} MiB"
        yield Figure(f"Its {whose} peak memory / that of a tenth as many", large / small, "x", basis, at_most=1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repositories", type=int, default=200)
    print_table(figures(parser.parse_args().repositories))


if __name__ == "__main__":
    main()
