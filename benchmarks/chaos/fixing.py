"""`fix`, which pays for patches and must leave the tree alone, and `fix --apply`, which writes all of them or none."""

import json
import shutil
import time

from benchmarks.chaos.trial import Scenario, Trial, ledger, require
from tests.audit.samples import INJECTION
from tests.fix.test_patches import block, contents
from tests.support.repos import make_repo
from tests.support.scripted_agent import CLEAN, ids_in

_SHARE = "def share(total):\n    return total / 0\n"
_BY_ZERO = {"title": "share divides by zero", "severity": "BLOCKER", "file": "pay.py", "line": 2}
_PING = '    os.system("ping " + request.args["host"])\n'
_PING_PATCH = block("app.py", _PING, '    app.logger.info("pinged")\n')
_SHARE_PATCH = block("pay.py", "    return total / 0\n", "    return total / 2\n") + block(
    "docs/pay.md", "", "Halves.\n"
)
_ONLY_CODE_SCAN_AND_REVIEW = "1-6,8-20,22-71"


def _reply(role: str, worker: str, prompt: str) -> object:
    """A scanner proves the patch for `ping`, whose first try is rejected. The one for `share` needs a ruling."""
    time.sleep(0.1)
    if worker == "code-review":
        return {"verdict": "NO", "findings": [_BY_ZERO]}
    # A kill may have cut the prompt short.
    issue = "".join(ids_in(prompt))
    if role == "adjudicator":
        return CLEAN | {"rulings": [{"id": issue, "ruling": "resolved", "reason": "Line 2 divides by two."}]}
    ping = _PING_PATCH if "Why it was rejected" in prompt else block("app.py", "no such line\n", "")
    return CLEAN | {"fixes": [{"id": issue, "fix": _SHARE_PATCH if _BY_ZERO["title"] in prompt else ping}]}


class Fix(Scenario):
    focus = "orchestrator/fix/"

    def prepare(self, trial: Trial) -> None:
        self.agent.script = _reply
        make_repo(self.target, {"app.py": INJECTION, "pay.py": _SHARE})
        trial.finish("run", "--skip", _ONLY_CODE_SCAN_AND_REVIEW, *self.agent.flags, codes=(1,))
        [self.audit] = (path.name for path in self.state.glob("runs/*"))

    def play(self, trial: Trial) -> object:
        argv = start = ["fix", *self.agent.flags, "--output", self.report]
        while not trial.attempt(*argv, like="fix"):
            begun = [path.name for path in self.state.glob("runs/run_*") if path.name != self.audit]
            argv = ["resume", *begun[: self.report.exists()]] if begun else start
        audit = trial.finish("report", self.audit, "--format", "json", codes=(0, 1))
        return ledger(self.report.read_text()), ledger(audit.stdout), contents(self.target)


class Apply(Fix):
    focus = "orchestrator/fix/apply.py"

    def prepare(self, trial: Trial) -> None:
        """It is applied once and taken back, which leaves the check of both patches together in the cache."""
        super().prepare(trial)
        trial.finish("fix", *self.agent.flags)
        shutil.copytree(self.folder, self.template, ignore=shutil.ignore_patterns("cache"))
        trial.finish("fix", "--apply")
        self.trees = [contents(self.template / "target"), contents(self.target)]
        (self.state / "cache").rename(self.template / "state/cache")
        shutil.rmtree(self.folder)
        self.template.rename(self.folder)

    def play(self, trial: Trial) -> object:
        """The user goes on with `resume`, or types the same command again."""
        argv = start = ["fix", "--apply", *self.agent.flags, "--output", self.report]
        while not trial.attempt(*argv, like="apply") and not self.report.exists():
            stored = json.loads(trial.finish("report", "--format", "json", codes=(0, 4)).stdout)
            is_whole = contents(self.target) == self.trees[stored["fixes"][0]["applied"]]
            require(
                is_whole or stored["resumable"], "the tree is not as the report says, and there is nothing to resume"
            )
            argv = ["resume"] if stored["resumable"] and trial.sometimes() else start
        require(not self.agent.calls, "patches that were paid for were asked for again")
        require(not list(self.state.glob("runs/*/applying")), "the old files were left in the run's folder")
        return ledger(self.report.read_text()), contents(self.target)
