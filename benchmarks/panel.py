"""`orchestrate panel` beside kuang, in one run and with one fake reviewer. No model is called."""

import contextlib
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from attrs import frozen

from benchmarks.figures import Figure, wall_ratio
from benchmarks.timing import ORCHESTRATE, Cost, by_turns
from tests.support.processes import running, wait_until
from tests.support.repos import commit, git, make_repo

TOKENS_A_CALL = 10_000
TOKEN_BUDGET = 25_000
LARGE_FILES = 300
ROUNDS = 3

# To kuang it is the `claude` on PATH, which wraps its reply; to orchestrate it is the `command` agent.
# `trial` puts its constants before it. With UGLY, the first call to make a folder is the one that reports ruin.
REVIEWER = """\
import json, os, re, sys, time
prompt = sys.stdin.read() if "ORCHESTRATE_ROLE" in os.environ else " ".join(sys.argv)
def log(**entry):
    with open(LOG, "a") as file:
        file.write(json.dumps(entry) + "\\n")
log(files=re.findall(r"END_OF_FILE_(\\d+)", prompt))
reply = {"verdict": "YES", "findings": []}
try:
    if UGLY:
        os.mkdir(LOG + ".first")
        reply = {"verdict": "NO", "findings": [{"title": "Ruin", "severity": "UGLY", "file": "app.py", "line": 1}]}
except FileExistsError:
    pass
time.sleep(2 if reply["findings"] else SECONDS)
if reply["findings"]:
    log(ugly_at=time.time())
usage = {"input_tokens": TOKENS - 100, "output_tokens": 100}
wrapped = {"type": "result", "result": "```json\\n" + json.dumps(reply) + "\\n```"}
print(json.dumps({**(reply if "ORCHESTRATE_ROLE" in os.environ else wrapped), "usage": usage}))
"""


@frozen
class Trial:
    """A repository with a change, the fake reviewer, and the command that reviews one with the other."""

    folder: Path
    argv: list[str]

    def start(self, *flags: str) -> "subprocess.Popen[bytes]":
        env = {"PATH": f"{self.folder}/bin{os.pathsep}{os.defpath}", "HOME": str(self.folder / "home")}
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen([*self.argv, *flags], cwd=self.folder / "repo", env=env, **quiet)

    def log(self) -> list[dict]:
        return [json.loads(line) for line in (self.folder / "log" / "calls").read_text().splitlines()]


@contextlib.contextmanager
def trial(program: str, *, seconds: float, ugly: bool = False, files: dict[str, str] | None = None) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for part in ("bin", "home", "log"):
            (folder / part).mkdir()
        (log := folder / "log" / "calls").touch()
        git(make_repo(folder / "repo", {"app.py": "x = 1\n"}), "checkout", "-qb", "topic")
        commit(folder / "repo", files or {"app.py": "x = 2\n"})
        reviewer = folder / "bin" / "claude"
        constants = f"LOG, SECONDS, UGLY, TOKENS = {(str(log), seconds, ugly, TOKENS_A_CALL)}"
        reviewer.write_text(f"#!{os.path.realpath(sys.executable)} -IS\n{constants}\n{REVIEWER}")
        reviewer.chmod(0o755)
        argv = [program]
        if program == ORCHESTRATE:
            argv += ["panel", "--agent", "command", "--agent-command", str(reviewer), "--mount", f"{log.parent}:rw"]
        yield Trial(folder, [*argv, "--base", "main", "--max-epochs", "1"])


def one_epoch(program: str, *flags: str) -> Cost:
    with trial(program, seconds=2) as run:
        began = time.perf_counter()
        code = run.start(*flags).wait()
        if (code, len(run.log())) != (0, 7):
            sys.exit(f"{program} exited {code} after {len(run.log())} reviews, where 0 and 7 were expected")
        return Cost(time.perf_counter() - began)


def epoch_figures(kuang: str) -> Iterator[Figure]:
    """kuang has no default cap. Under ours, seven calls of unknown cost may not all start, so it takes two rounds."""
    cases = {
        "default": partial(one_epoch, ORCHESTRATE),
        "lifted": partial(one_epoch, ORCHESTRATE, "--token-budget", "none"),
        "kuang": partial(one_epoch, kuang),
    }
    default, lifted, theirs = by_turns(cases, ROUNDS).values()
    yield wall_ratio("Panel, one epoch of seven 2 s reviewers / kuang", default, theirs, at_most=1.15)
    yield wall_ratio("The same with the default cap lifted", lifted, theirs, at_most=1.15)


def ugly_to_exit(program: str) -> float:
    with trial(program, seconds=10, ugly=True) as run:
        run.start().wait()
        return time.time() - next(entry["ugly_at"] for entry in run.log() if "ugly_at" in entry)


def budget_overshoot(program: str) -> float:
    with trial(program, seconds=0.2) as run:
        run.start("--token-budget", str(TOKEN_BUDGET)).wait()
        return max(0, len(run.log()) * TOKENS_A_CALL - TOKEN_BUDGET)


def survivors(program: str) -> float:
    with trial(program, seconds=60) as run, run.start() as process:
        wait_until(run.log)
        time.sleep(2)
        process.kill()
        time.sleep(1)
        left = running(str(run.folder / "bin" / "claude"))
        for pid in left:
            os.kill(pid, signal.SIGKILL)
        return len(left)


def large_diff(program: str) -> tuple[int, str]:
    """How many of its files reached a reviewer, and how it went."""
    filler = "".join(f"value_{line:04} = {line:04} + {'1' * 29}\n" for line in range(200))
    files = {f"src/part_{number}.py": f"{filler}# END_OF_FILE_{number}\n" for number in range(LARGE_FILES)}
    with trial(program, seconds=0, files=files) as run:
        began = time.perf_counter()
        code = run.start().wait()
        seen = len({number for entry in run.log() for number in entry["files"]})
        return seen, f"exit {code}, {len(run.log())} calls, {time.perf_counter() - began:.1f} s"


@frozen
class Measure:
    name: str
    take: Callable[[str], float]
    unit: str = ""
    at_most: float = math.inf


MEASURES = (
    Measure("from an UGLY reply to exit, 8 s of reviews left", ugly_to_exit, unit=" s", at_most=1),
    Measure(f"tokens over a budget of {TOKEN_BUDGET:,}", budget_overshoot, at_most=TOKENS_A_CALL),
    Measure("reviewers alive 1 s after SIGKILL", survivors, at_most=0),
)


def figures(kuang: str) -> Iterator[Figure]:
    yield from epoch_figures(kuang)
    programs = (ORCHESTRATE, kuang)
    for measure in MEASURES:
        ours, theirs = map(measure.take, programs)
        basis = f"kuang: {round(theirs, 2):,g}{measure.unit}"
        yield Figure(f"Panel, {measure.name}", ours, measure.unit, basis, at_most=measure.at_most)
    (ours, our_way), (theirs, their_way) = map(large_diff, programs)
    basis = f"{our_way}; kuang: {theirs}, {their_way}"
    yield Figure("Panel, files of a 3 MB diff reviewed", ours, "", basis, at_least=LARGE_FILES)
