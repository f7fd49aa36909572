"""Small repositories in one batch: time as a ratio to separate runs, and peak memory as a ratio to a tenth as many."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

ORCHESTRATE = str(Path(sys.executable).with_name("orchestrate"))
_SAMPLE_SECONDS = 0.1


class Cost(NamedTuple):
    wall: float
    cpu: float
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
    before, start, own, tree = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as output:
        with psutil.Popen(argv, stdout=output, stderr=subprocess.DEVNULL) as process:
            while sampled and process.poll() is None:
                sizes = resident_sizes(process)
                own, tree = max(own, sizes[0]), max(tree, sum(sizes))
                time.sleep(_SAMPLE_SECONDS)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        output.seek(0)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(wall, cpu, own / 2**20, tree / 2**20, json.load(output))


def resident_sizes(process: psutil.Process) -> list[int]:
    try:
        return [each.memory_info().rss for each in (process, *process.children(recursive=True))]
    except psutil.NoSuchProcess:
        return [0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repositories", type=int, default=200)
    count = parser.parse_args().repositories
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
    print(f"{count:<4}{'repositories':22}{'batch':>8}{'peer':>9}{'ratio':>7}")
    for label, ours, peer in (
        ("wall s, to separate runs", batch.wall, sum(run.wall for run in runs)),
        ("CPU s, to separate runs", batch.cpu, sum(run.cpu for run in runs)),
        ("own MiB, to a tenth", batch.own_mib, few.own_mib),
        ("tree MiB, to a tenth", batch.tree_mib, few.tree_mib),
    ):
        print(f"{label:26}{ours:8.1f}{peer:9.1f}{ours / peer:7.2f}")


if __name__ == "__main__":
    main()
