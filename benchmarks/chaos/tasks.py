"""`--agent host`: the user's own agent takes tasks and hands in replies, and any of its commands may be killed."""

import json
import shutil
import tempfile
from typing import Any

from benchmarks.chaos.runs import SWEEP, SWEPT
from benchmarks.chaos.trial import Scenario, Trial, ledger, require
from tests.faults.scenarios import FILES, reply_to
from tests.support.repos import commit, make_repo

_WAITS = (4,)
_SHARE = 0.5
"""A trial has many commands, and the last ones must get their kills too."""


class Tasks(Scenario):
    focus = "engine/tasks.py"
    argv: list[object]

    def play(self, trial: Trial) -> object:
        start = [*self.argv, "--agent", "host", "--output", self.report]
        while not trial.attempt(*start, like="start", codes=_WAITS, share=_SHARE):
            if list(self.state.glob("runs/run_*")):
                break
        answered, may_be_lost = set(), False
        while (offer := self._take(trial, again=may_be_lost))["state"] != "done":
            require(offer["tasks"], "the run waits for tasks that nobody has")
            may_be_lost = False
            for task in offer["tasks"]:
                require(task["prompt"] not in answered, f"a task of {task['worker']} was handed out after its reply")
                if self._submit(trial, task):
                    answered.add(task["prompt"])
                else:
                    may_be_lost = True
        left = [
            file.name for file in self.state.glob("runs/*/tasks/*/*") if file.is_file() and file.name != "task.json"
        ]
        require(not left, f"prompts or replies, which may quote secrets, were left: {left}")
        return ledger(self.report.read_text())

    def _take(self, trial: Trial, *, again: bool) -> dict[str, Any]:
        """A command that was killed may have taken tasks that it never printed."""
        argv = ["task", "next", "--count", "9", "--format", "json"]
        while not (done := trial.attempt(*argv, *["--again"] * again, like="next", share=_SHARE)):
            again = True
        return json.loads(done.stdout)

    def _submit(self, trial: Trial, task: dict[str, Any]) -> bool:
        """After a kill, the reviewer either sends its reply again or is gone."""
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(reply_to(task["role"], task["worker"], task["prompt"]), file)
            file.flush()
            while not trial.attempt("task", "submit", task["id"], file.name, like="submit", share=_SHARE):
                if trial.sometimes():
                    return False
        return True


class AuditTasks(Tasks):
    def prepare(self, trial: Trial) -> None:
        self.argv = ["run", make_repo(self.target, SWEPT), *SWEEP]
        trial.finish(*self.argv, codes=(1,))
        shutil.rmtree(self.state / "runs")


class PanelTasks(Tasks):
    """The reviewers of a commit read a copy of it, which the run keeps."""

    def prepare(self, trial: Trial) -> None:
        commit(make_repo(self.target, {"README": "A service.\n"}), FILES)
        self.argv = ["panel", "--base", "HEAD^", "--max-epochs", "1", "--no-input", "--personas", "correctness"]
