"""One pass through a scenario, with kills, and what must hold in every scenario."""

import contextlib
import json
import os
import random
import shutil
import signal
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.chaos.commands import Command
from benchmarks.chaos.tripwire import Aim
from sandbox.warden import tree
from tests.support.scripted_agent import ScriptedAgent

_COMPARED = ("verdict", "halt_reason", "issues", "phases", "reviewers", "coverage", "fixes")
_DYING_SECONDS = 10
_HANG_SECONDS = 200


class FaultError(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise FaultError(otherwise)


def ledger(report: str) -> dict[str, Any]:
    """Without the mention of an earlier report of the same run, which lies in the target."""
    whole = json.loads(report)
    omitted = whole["coverage"]["omitted"]
    omitted[:] = (each for each in omitted if each["file"] != "report.json")
    return {key: whole.get(key) for key in _COMPARED}


@dataclass
class Tally:
    kills: int = 0
    trials: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    places: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)
    longest_dying: float = 0.0
    cpu_seconds: float = 0.0

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        began = sum(os.times()[:4])
        yield
        self.cpu_seconds = sum(os.times()[:4]) - began

    def figures(self) -> dict[str, float]:
        return {
            "trials": self.trials,
            "kills": self.kills,
            **dict(sorted(self.counts.items())),
            "different writes": len(self.places),
            "slowest death of all processes (s)": round(self.longest_dying, 3),
            "CPU (s)": round(self.cpu_seconds, 1),
        }


class Sample(NamedTuple):
    """Of a command that ran to its end. The next kills are aimed by it."""

    seconds: float
    writes: tuple[str, ...]


class Scenario:
    """What a user does. Each trial finds `folder` as `prepare` left it, with our state in `state`."""

    focus = ""
    """Half of the aimed kills go to writes that are made from a file with this in its path."""

    def __init__(self, folder: Path, agent: ScriptedAgent) -> None:
        self.folder, self.agent = folder, agent
        self.target, self.state, self.report = folder / "target", folder / "state", folder / "report.json"
        self.template = folder.with_name("template")
        self.samples: dict[str, list[Sample]] = defaultdict(list)
        self.versions: dict[str, set[bytes]] = defaultdict(set)
        """What each of the user's files held between the commands of the unbroken trial."""

    def prepare(self, trial: "Trial") -> None:
        raise NotImplementedError

    def play(self, trial: "Trial") -> object:
        """Returns what must be the same in every trial."""
        raise NotImplementedError

    def set_up(self, chance: random.Random) -> None:
        self.folder.mkdir(parents=True)
        self.prepare(Trial(self, Tally(), chance))
        self.folder.rename(self.template)
        self.samples.clear()
        self.expected = Trial(self, Tally(), chance).outcome()

    def users_files(self) -> dict[str, bytes]:
        """All that lies outside the state folder and git's own."""
        files = {}
        for parent, folders, names in os.walk(self.folder):
            folders[:] = set(folders) - {"state", ".git"}
            files |= {os.path.relpath(file := Path(parent, name), self.folder): file.read_bytes() for name in names}
        return files


@dataclass
class Trial:
    scenario: Scenario
    tally: Tally
    chance: random.Random
    kills_left: int | None = None
    """None for the unbroken trial."""
    was_edited: bool = False
    history: list[str] = field(default_factory=list)

    @property
    def is_unbroken(self) -> bool:
        return self.kills_left is None

    def sometimes(self, share: float = 0.5) -> bool:
        return not self.is_unbroken and self.chance.random() < share

    def play(self) -> None:
        self.tally.trials += 1
        outcome, expected = self.outcome(), self.scenario.expected
        if outcome != expected:
            for name, each in (("outcome", outcome), ("expected", expected)):
                (self.scenario.folder / f"{name}.json").write_text(json.dumps(each, indent=1, default=repr))
            raise FaultError("it ended otherwise than the unbroken trial")

    def outcome(self) -> object:
        scenario = self.scenario
        shutil.rmtree(scenario.folder, ignore_errors=True)
        shutil.copytree(scenario.template, scenario.folder)
        scenario.agent.calls.clear()
        outcome = scenario.play(self)
        self.check_payments()
        require(not (left := scenario.users_files().keys() - scenario.versions.keys()), f"files were left: {left}")
        require(not (left := list(scenario.state.glob("stages/*"))), f"stages were left: {left}")
        return outcome

    def finish(self, *argv: object, codes: Collection[int] = (0,), env: Mapping[str, str] | None = None) -> Command:
        """A command that is not killed."""
        command = self._command(argv, env)
        command.is_forked = not self.sometimes(0.1)
        self._run(command, codes)
        return command

    def attempt(
        self,
        *argv: object,
        like: str,
        codes: Collection[int] = (0,),
        env: Mapping[str, str] | None = None,
        share: float = 1.0,
        edit: Callable[[], contextlib.AbstractContextManager[None]] | None = None,
    ) -> Command | None:
        """None if it was killed, which is tried in that `share` of cases. Commands of one `like` do similar work.

        An `edit` begins at a random moment before the kill, and ends after it.
        """
        command, samples, delay = self._command(argv, env), self.scenario.samples[like], None
        if self.kills_left and self.sometimes(share):
            # A command that takes up another's work has less to do.
            sample, part = self.chance.choice(samples), self.chance.choice([0.3, 0.6, 1.0, 1.0])
            command.kill = self.chance.choice([os.kill, os.killpg])
            within = self.chance.choice(["", self.scenario.focus])
            if (writes := sum(within in place for place in sample.writes)) and not edit and self.sometimes():
                command.aim = Aim(
                    int(self.chance.uniform(0, writes * (1 if within else part))), within, self.sometimes()
                )
            else:
                delay = self.chance.uniform(0, sample.seconds * part)
        elif not self.kills_left:
            command.is_forked = not self.sometimes(0.25)
        began = time.monotonic()
        self._run(command, codes, delay, edit)
        if command.code != -signal.SIGKILL:
            if self.is_unbroken:
                samples.append(Sample(time.monotonic() - began, command.writes))
            return command
        self._count_kill(command)
        return None

    def persist(self, *argv: object, **options: Any) -> Command:
        """The same command, until it is not killed."""
        while not (done := self.attempt(*argv, **options)):
            pass
        return done

    def check_payments(self) -> None:
        """The journals are read here without the product's own code."""
        starts = Counter[str]()
        for journal in self.scenario.state.glob("runs/run_*/**/journal.jsonl"):
            records, finished = [json.loads(line) for line in journal.read_text().splitlines()], set()
            for record in records if records[0]["event"]["kind"] != "batch" else ():
                if record["type"] == "job_finished":
                    finished.add(record["event"]["job"])
                elif record["type"] == "job_started":
                    starts[record["event"]["source"]] += 1
                    job = record["event"]["job"]
                    require(job not in finished or self.was_edited, f"the finished job {job} was started again")
        unjournalled = Counter(call.worker for call in self.scenario.agent.calls) - starts
        require(not unjournalled, f"the agent was called more often than its jobs were started: {dict(unjournalled)}")
        self.scenario.agent.calls.clear()

    def _command(self, argv: tuple[object, ...], env: Mapping[str, str] | None) -> Command:
        environment = {"ORCHESTRATE_STATE_DIR": str(self.scenario.state), **(env or {})}
        return Command(list(map(str, argv)), self.scenario.target, environment)

    def _run(
        self,
        command: Command,
        codes: Collection[int],
        delay: float | None = None,
        edit: Callable[[], contextlib.AbstractContextManager[None]] | None = None,
    ) -> None:
        self._check_files()
        with contextlib.ExitStack() as until_dead, command.running():
            if delay and edit:
                time.sleep(early := self.chance.uniform(0, delay))
                until_dead.enter_context(edit())
                delay, self.was_edited = delay - early, True
                self.tally.counts["edits and reverts"] += 1
            if not (has_ended := command.ends_within(delay or _HANG_SECONDS)):
                command.kill(command.pid, signal.SIGKILL)
        name = " ".join(command.argv[:2])
        self.history.append(f"`{name}` ({command.code})")
        self._await_orphans()
        require(has_ended or delay, f"`{name}` hung")
        was_meant = command.code == -signal.SIGKILL and (delay or command.aim)
        require(was_meant or command.code in codes, f"`{name}` exited with {command.code}: {command.stderr[-500:]}")
        self._check_files()

    def _count_kill(self, command: Command) -> None:
        self.kills_left -= 1
        self.tally.kills += 1
        self.tally.counts[f"kills of {' '.join(command.argv[: 2 if command.argv[0] == 'task' else 1])}"] += 1
        if command.aim:
            self.tally.counts["kills at a write"] += 1
            self.tally.places.add(place := command.writes[-1])
            self.history[-1] += f" {'after' if command.aim.after else 'before'} {' '.join(place.split()[:4])}"

    def _check_files(self) -> None:
        """A draft has a hidden name of its own, so it may be incomplete; it must be gone when the trial ends."""
        versions = self.scenario.versions
        for name, content in self.scenario.users_files().items():
            if self.is_unbroken:
                versions[name].add(content)
            elif name in versions and name.endswith(".json"):
                # A report holds times, so no two are the same.
                try:
                    json.loads(content)
                except ValueError as error:
                    raise FaultError(f"{name} is half written") from error
            elif name in versions:
                require(content in versions[name], f"{name} is half written")

    def _await_orphans(self) -> None:
        began, survivors = time.monotonic(), []
        while tree.reap({}):
            if time.monotonic() - began > _DYING_SECONDS:
                for pid in (survivors := list(tree.descendants()) or survivors):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        self.tally.longest_dying = max(self.tally.longest_dying, time.monotonic() - began)
        require(not survivors, f"processes survived: {survivors}")
