"""Kills audits, panels and batches at random moments, resumes them, and compares each with an unbroken run.

    python -m benchmarks.chaos --kills 200 --seed 1

Between some kills a file that holds the findings is swapped for a harmless one, at a random moment of the run, and put
back after the kill. A new run on the same cache must then end as the unbroken one too.

It needs Linux and the `dev` extra. The seed fixes the choices, but the machine's timing still moves each kill.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure
from sandbox.warden import linux, tree
from tests.faults.scenarios import KINDS, arguments, editable_file, script
from tests.support.programs import BIN
from tests.support.scripted_agent import CLEAN, ScriptedAgent, scripted_agent

_COMPARED = ("verdict", "halt_reason", "issues", "phases", "reviewers", "coverage")
_KILLS_PER_RUN = 4
_BLANK = b"#"
_ANY_VERDICT = (0, 1, 3)
_DYING_SECONDS = 10


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    longest_dying: float = 0.0


@dataclass
class Trial:
    """One run, in a state folder of its own."""

    kind: str
    argv: list[str]
    folder: Path
    tally: Tally
    working_seconds: float = 0.0
    was_edited: bool = False

    @property
    def run_ids(self) -> list[str]:
        return [path.name for path in self.folder.glob("state/runs/run_*")]

    @contextlib.contextmanager
    def attempt(self, *, by_id: bool = True) -> Iterator[subprocess.Popen[bytes]]:
        """Start the run, or resume it if it was begun. Afterwards, none of its processes may be left."""
        self.folder.mkdir(exist_ok=True)
        outputs = ["--output", self.folder / "report.json"]
        reports = ["--report-dir", self.folder / "targets"] if self.argv[0] == "batch" else []
        resume = ["resume", *self.run_ids] if by_id else ["resume"]
        argv = resume if self.run_ids else [*self.argv, *outputs, *reports]
        with subprocess.Popen(
            [BIN / "orchestrate", *argv, "--quiet", "--state-dir", self.folder / "state"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            yield process
            said = process.communicate()[1].decode()
        if process.returncode not in (1, -signal.SIGKILL, *(_ANY_VERDICT if self.was_edited else ())):
            self.fault(f"{argv[0]} exited with {process.returncode}: {said[-500:]}")
        self._await_orphans()

    @property
    def is_delivered(self) -> bool:
        return (self.folder / "report.json").exists()

    def finish(self, *, by_id: bool = True) -> None:
        with self.attempt(by_id=by_id) as process:
            process.stderr.readline()
            began = time.monotonic()
            process.wait()
            self.working_seconds = time.monotonic() - began

    def kill_once(self, chance: random.Random, span: float, *, edit: bool) -> bool:
        """False if the run ended first. One kill in eight does not wait for the run's id to be printed."""
        resuming = bool(self.run_ids)
        with contextlib.ExitStack() as until_dead, self.attempt() as process:
            if chance.random() > 1 / 8:
                process.stderr.readline()
            delay = chance.uniform(0, span)
            if edit:
                time.sleep(early := chance.uniform(0, delay))
                until_dead.enter_context(self._edited())
                delay -= early
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(delay)
                return False
            chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        self.tally.counts.update({"kills": 1, f"kills of {self.kind}": 1, "kills during a resume": int(resuming)})
        return True

    @contextlib.contextmanager
    def _edited(self) -> Iterator[None]:
        """The size and the modification time stay as they were, so only the change time tells."""
        file = editable_file(self.kind, self.folder.parent)
        content, status = file.read_bytes(), file.stat()

        def write(data: bytes) -> None:
            file.write_bytes(data)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

        self.was_edited = True
        self.tally.counts.update(["edits and reverts"])
        write(_BLANK * len(content))
        try:
            yield
        finally:
            write(content)

    def run_anew(self) -> None:
        """A new run, with nothing but the cache of this one."""
        shutil.rmtree(self.folder / "state/runs")
        self.finish()

    def ledgers(self) -> list[dict[str, Any]]:
        files = [*self.folder.glob("report.json"), *sorted(self.folder.glob("targets/*.json"))]
        return [{key: json.loads(file.read_text()).get(key) for key in _COMPARED} for file in files]

    def starts(self) -> Counter[str]:
        """How often each source's jobs were started. The journals are read here without the product's own code."""
        starts = Counter[str]()
        for journal in self.folder.glob("state/runs/run_*/**/journal.jsonl"):
            records, finished = [json.loads(line) for line in journal.read_text().splitlines()], set()
            if records[0]["event"]["kind"] == "batch":
                continue
            for record in records:
                if record["type"] == "job_finished":
                    finished.add(record["event"]["job"])
                elif record["type"] == "job_started":
                    starts[record["event"]["source"]] += 1
                    if record["event"]["job"] in finished and not self.was_edited:
                        self.fault(f"the finished job {record['event']['job']} was started again")
        return starts

    def fault(self, text: str) -> None:
        self.tally.faults.append(f"{self.folder.name}: {text}")

    def _await_orphans(self) -> None:
        began = time.monotonic()
        while tree.reap({}):
            if time.monotonic() - began > _DYING_SECONDS:
                self.fault(f"processes survived: {list(tree.descendants())}")
                for pid in tree.descendants():
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        self.tally.longest_dying = max(self.tally.longest_dying, time.monotonic() - began)


def kill_and_compare(trial: Trial, unbroken: Trial, agent: ScriptedAgent, chance: random.Random) -> None:
    agent.calls.clear()
    with_edits = chance.random() < 2 / 3
    for _ in range(_KILLS_PER_RUN):
        span = unbroken.working_seconds * chance.choice([0.3, 0.6, 1.0])
        if not trial.kill_once(chance, span, edit=with_edits and chance.random() < 0.75):
            break
    # Without an id, `resume` takes only a run that still owes its report.
    trial.finish(by_id=chance.random() < 0.5 or trial.is_delivered)
    starts = trial.starts()
    # A panel's epoch, or a batch's target, that began and ended on the edited file rightly stays in the report.
    may_differ = trial.was_edited and trial.kind in ("working-tree", "batch")
    if not may_differ and trial.ledgers() != unbroken.ledgers():
        trial.fault("its ledger differs from the unbroken run's")
    if unjournalled := Counter(call.worker for call in agent.calls) - starts:
        trial.fault(f"the agent was called more often than its jobs were started: {dict(unjournalled)}")
    if stages := list(trial.folder.glob("state/stages/*")):
        trial.fault(f"stages were left: {stages}")
    trial.tally.counts.update({"runs": 1, "jobs cut and started again": (starts - unbroken.starts()).total()})
    if trial.was_edited:
        trial.run_anew()
        if trial.ledgers() != unbroken.ledgers():
            trial.fault("a new run took a stale result from its cache")


def reply_by_content(agent: ScriptedAgent, role: str, worker: str, prompt: str) -> object:
    """The scripted reviewer looks at the file, so that a review of the edited one can be told from the others."""
    folders = [call.cwd for call in agent.calls if call.prompt is prompt]
    reply = script(role, worker, prompt)
    # The tree of a killed run may have gone.
    with contextlib.suppress(OSError):
        if any(Path(folder, "app.py").read_bytes().startswith(_BLANK * 2) for folder in folders):
            return CLEAN
    return reply


def run(folder: Path, kills: int, seed: int) -> Tally:
    # Whatever a killed run leaves behind then becomes a child of this process.
    linux.adopt_orphans()
    tally, chance = Tally(), random.Random(seed)
    with scripted_agent() as agent:
        agent.script = partial(reply_by_content, agent)
        unbroken = [Trial(kind, [*arguments(kind, folder), *agent.flags], folder / kind, tally) for kind in KINDS]
        for trial in unbroken:
            trial.finish()
        for number, model in enumerate(itertools.cycle(unbroken)):
            if tally.faults or (tally.counts["kills"] >= kills and number >= len(unbroken)):
                break
            options = chance.choice([[], ["--no-cache"]]) + chance.choice([[], ["--jobs", "1"], ["--jobs", "4"]])
            trial = Trial(model.kind, model.argv + options, folder / f"{number}-{model.folder.name}", tally)
            kill_and_compare(trial, model, agent, chance)
    return tally


def figures(kills: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        tally = run(Path(scratch).resolve(), kills, seed=1)
    basis = tally.faults[0] if tally.faults else f"{tally.counts['runs']} runs"
    yield Figure(f"Faults after {tally.counts['kills']} SIGKILLs and resumes", len(tally.faults), "", basis, at_most=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200, help="at least this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tally = run((options.keep or Path(scratch)).resolve(), options.kills, options.seed)
    outcome = {"slowest death of all processes (s)": round(tally.longest_dying, 3), "faults": tally.faults}
    print(json.dumps(dict(sorted(tally.counts.items())) | outcome, indent=2))
    return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
