"""What a hook adds to each tool call: the whole process, as a ratio to `python -c pass` in the same run."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from orchestrator.workflow.declaration import init
from orchestrator.workflow.steps import approve

HOOK = str(Path(sys.executable).with_name("orchestrate-hook"))
BASELINE = "python -c pass"

Case = tuple[list[str], bytes]


def cases(idle: Path, busy: Path) -> dict[str, Case]:
    def call(folder: Path, tool: str, argument: str, *options: str, event: str = "pre-tool-use") -> Case:
        given = {"command" if tool == "Bash" else "file_path": argument}
        return [HOOK, event, *options], json.dumps(
            {"cwd": str(folder), "tool_name": tool, "tool_input": given}
        ).encode()

    pipeline = 'cd src && grep -rn "TODO" . | sort | head -n 5 > "todo.txt"'
    return {
        BASELINE: ([sys.executable, "-c", "pass"], b""),
        "no phase, Write": call(idle, "Write", "src/a.py"),
        "no phase, shell": call(idle, "Bash", pipeline),
        "Write, allowed": call(busy, "Write", "src/a.py"),
        "Write, denied": call(busy, "Write", "b.py"),
        "shell, git status": call(busy, "Bash", "git status"),
        "shell, pipeline": call(busy, "Bash", pipeline),
        "shell, denied": call(busy, "Bash", "sed -i 's/a/b/' *.py"),
        "Write, with a manifest": call(busy, "Write", "src/a.py", "--manifest", "default"),
        "shell, with a manifest": call(busy, "Bash", pipeline, "--manifest", "default"),
        "post-tool-use, no phase": call(idle, "Bash", "make", event="post-tool-use"),
        "post-tool-use": call(busy, "Bash", "make", event="post-tool-use"),
    }


def seconds(case: Case) -> tuple[float, float]:
    """Wall and CPU time."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("CLAUDE", "ORCHESTRATE"))}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(case[0], input=case[1], env=environment, capture_output=True, check=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.stderr:
        sys.exit(done.stderr.decode())
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        idle, busy = Path(scratch, "idle"), Path(scratch, "busy")
        for folder in (idle, busy):
            (folder / "src").mkdir(parents=True)
            (folder / "b.py").touch()
            subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
        init(busy, objective="Measure the hooks", files=["src"], proof="pytest -q")
        approve(busy, by="benchmark")
        measured = cases(idle, busy)
        # The cases take turns, so that a change in the machine's load falls on all alike. The first round warms up.
        samples = [{name: seconds(case) for name, case in measured.items()} for _ in range(rounds + 1)][1:]
    medians = {
        name: [statistics.median(sample[name][kind] for sample in samples) for kind in (0, 1)] for name in measured
    }
    print(f"{'':26}{'wall ms':>8}{'ratio':>7}{'CPU ms':>8}{'ratio':>7}")
    for name, (wall, cpu) in medians.items():
        base_wall, base_cpu = medians[BASELINE]
        print(f"{name:26}{wall * 1000:8.1f}{wall / base_wall:7.2f}{cpu * 1000:8.1f}{cpu / base_cpu:7.2f}")


if __name__ == "__main__":
    main()
