"""Audits, panels and batches, which are resumed after each kill.

Between some kills a file that holds the findings is swapped for a harmless one, at a random moment of the run, and put
back after the kill. A new run on the same cache must then end as the unbroken one too.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.chaos.trial import Scenario, Trial, ledger, require
from tests.audit.samples import INJECTION
from tests.faults.scenarios import FILES, script
from tests.support.repos import commit, make_repo, write_files
from tests.support.scripted_agent import CLEAN

_BLANK = b"#"
_BAD, _ANY_VERDICT = (1,), (0, 1, 3, 4)

_STEPS = "".join(f"def step_{number}(total):\n    return total + {number}\n\n\n" for number in range(90))
SWEPT = {"app.py": INJECTION, **{f"{name}/steps.py": f'"""{name}"""\n\n\n{_STEPS}' for name in ("a", "b", "c")}}
SWEEP = ("--only", "8,21,30", "--context-tokens", "8000")
"""With so small a context, those files make several units."""


class Resumed(Scenario):
    focus = "engine/"
    editable = "app.py"
    keeps_edits = False
    """A panel's epoch, or a batch's target, that began and ended on the edited file rightly stays in the report."""
    argv: list[object]

    def play(self, trial: Trial) -> object:
        self.agent.script = self._reply
        options = ["--no-cache"] * trial.sometimes(0.25) + ["--jobs", trial.chance.choice("124")] * trial.sometimes()
        start = [*self.argv, *options, *self.agent.flags, "--output", self.report]
        with_edits = trial.sometimes(1 / 3)
        while not trial.attempt(
            *self._next_command(trial, start),
            like="run",
            codes=_ANY_VERDICT if with_edits else _BAD,
            edit=self._edited if with_edits and trial.sometimes() else None,
        ):
            pass
        if not trial.was_edited:
            return self._ledgers()
        # The last command may have ended while the file was swapped.
        trial.finish("resume", *self._run_ids(), codes=_ANY_VERDICT)
        require(self.keeps_edits or self._ledgers() == self.expected, "an edit that was taken back changed the ledger")
        trial.check_payments()
        shutil.rmtree(self.state / "runs")
        trial.finish(*(each for each in start if each != "--no-cache"), codes=_BAD)
        return self._ledgers()

    def _next_command(self, trial: Trial, start: list[object]) -> list[object]:
        """Without an id, `resume` takes only a run that still owes its report."""
        if not (ids := self._run_ids()):
            return start
        return ["resume", *ids] if self.report.exists() or trial.sometimes() else ["resume"]

    def _run_ids(self) -> list[str]:
        return [path.name for path in self.state.glob("runs/run_*")]

    def _ledgers(self) -> object:
        return [ledger(file.read_text()) for file in (self.report, *sorted(self.folder.glob("targets/*.json")))]

    def _reply(self, role: str, worker: str, prompt: str) -> object:
        """The scripted reviewer looks at the file, so that a review of the edited one can be told from the others."""
        folders = [call.cwd for call in self.agent.calls if call.prompt is prompt]
        reply = script(role, worker, prompt)
        # The tree of a killed run may have gone.
        with contextlib.suppress(OSError):
            if any(Path(folder, "app.py").read_bytes().startswith(_BLANK * 2) for folder in folders):
                return CLEAN
        return reply

    @contextlib.contextmanager
    def _edited(self) -> Iterator[None]:
        """The size and the modification time stay as they were, so only the change time tells."""
        file = self.target / self.editable
        content, status = file.read_bytes(), file.stat()

        def write(data: bytes) -> None:
            file.write_bytes(data)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

        write(_BLANK * len(content))
        try:
            yield
        finally:
            write(content)


class Audit(Resumed):
    def prepare(self, trial: Trial) -> None:
        self.argv = ["run", make_repo(self.target, FILES), "--only", "1,7,21,24,30,57,58,65"]


class Sweep(Resumed):
    """The scanners' results are in the cache, so that the kills fall among the reviews and the rulings.

    The report goes into the target, where a draft of it that a kill has left would pass for a new file to review.
    """

    def prepare(self, trial: Trial) -> None:
        self.report = self.target / "report.json"
        self.argv = ["run", make_repo(self.target, SWEPT), *SWEEP]
        trial.finish(*self.argv, codes=_BAD)
        shutil.rmtree(self.state / "runs")

    def _reply(self, role: str, worker: str, prompt: str) -> object:
        """A unit's review stands while its own files do, so its reviewer looks at `app.py` only if it is one."""
        reply = super()._reply(role, worker, prompt)
        # A prompt that a kill has cut short may hold no code at all.
        folder = re.search(r'"""(\w)"""', prompt)
        if worker != "find-bugs" or not folder or "def ping" in prompt or _BLANK.decode() * 50 in prompt:
            return reply
        claim = {"title": "step_0 adds nothing", "severity": "BLOCKER", "file": f"{folder[1]}/steps.py", "line": 5}
        return {"verdict": "NO", "findings": [claim]}


class Panel(Resumed):
    def prepare(self, trial: Trial) -> None:
        commit(make_repo(self.target, {"README": "A service.\n"}), FILES)
        self.argv = ["panel", "--base", "HEAD^", "--max-epochs", "2", "--no-input"]


class WorkingTree(Resumed):
    keeps_edits = True

    def prepare(self, trial: Trial) -> None:
        write_files(make_repo(self.target, {"README": "A service.\n"}), FILES)
        self.argv = ["panel", "--working-tree", "--max-epochs", "1", "--no-input"]


class Batch(Resumed):
    editable = "plain/app.py"
    keeps_edits = True

    def prepare(self, trial: Trial) -> None:
        plain = write_files(self.target / "plain", FILES)
        cloned = make_repo(self.target / "cloned", {"app.py": INJECTION}).as_uri()
        self.argv = ["batch", plain, cloned, "--only", "7,24,30,57", "--report-dir", self.folder / "targets"]
