"""What a hook adds to each tool call: the whole process, as a ratio to `python -c pass` in the same run."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import Figure, wall_ratio
from benchmarks.timing import BARE_PYTHON, Cost, by_turns, timed
from orchestrator.workflow.declaration import init
from orchestrator.workflow.steps import approve

HOOK = str(Path(sys.executable).with_name("orchestrate-hook"))
BASELINE = "python -c pass"
ROUNDS = 20


class Case(NamedTuple):
    command: list[str]
    payload: bytes = b""


def cases(idle: Path, busy: Path) -> dict[str, Case]:
    def call(folder: Path, tool: str, argument: str, *options: str, event: str = "pre-tool-use") -> Case:
        given = {"command" if tool == "Bash" else "file_path": argument}
        payload = {"cwd": str(folder), "tool_name": tool, "tool_input": given}
        return Case([HOOK, event, *options], json.dumps(payload).encode())

    pipeline = 'cd src && grep -rn "TODO" . | sort | head -n 5 > "todo.txt"'
    return {
        BASELINE: Case(list(BARE_PYTHON)),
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


def cost_of(case: Case) -> Cost:
    cost = timed(case.command, stdin=case.payload)
    if cost.stderr:
        sys.exit(cost.stderr.decode())
    return cost


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        idle, busy = Path(scratch, "idle"), Path(scratch, "busy")
        for folder in (idle, busy):
            (folder / "src").mkdir(parents=True)
            (folder / "b.py").touch()
            subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
        init(busy, objective="Measure the hooks", files=["src"], proof="pytest -q")
        approve(busy, by="benchmark")
        measured = cases(idle, busy)
        costs = by_turns({name: partial(cost_of, case) for name, case in measured.items()}, ROUNDS)
    baseline = costs.pop(BASELINE)
    for name, cost in costs.items():
        reach = 4 if name.startswith("shell") or name == "post-tool-use" else 2.5
        yield wall_ratio(f"Hook ({name}) / `{BASELINE}`", cost, baseline, at_most=reach)
