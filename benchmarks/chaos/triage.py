"""`triage`, which writes both the repository's file and the stored run. A killed command is typed again."""

import json

from benchmarks.chaos.trial import Scenario, Trial, ledger, require
from tests.support.repos import make_repo
from tests.triage.conftest import WEB

_FILE = "orchestrate.toml"


class Triage(Scenario):
    focus = "stored_runs/triage.py"

    def prepare(self, trial: Trial) -> None:
        make_repo(self.target, {"web.py": WEB, _FILE: '# The team\'s own words.\nexclude = ["vendor/"]\n'})
        audit = trial.finish("run", "--only", "21", "--format", "json", codes=(1,))
        self.ids = [issue["id"] for issue in json.loads(audit.stdout)["issues"]]

    def play(self, trial: Trial) -> object:
        first, second = self.ids
        decisions = [
            [first, "--as", "false-positive", "--reason", "The host comes from a list."],
            [first, second, "--as", "accepted", "--reason", "Only staff can reach it."],
            [second, "--as", "open"],
            [first, "--as", "open"],
        ]
        ends = []
        for decision in decisions:
            while not trial.attempt("triage", *decision, like="triage", share=0.8):
                self._stored(trial)
            ends.append((self._stored(trial), (self.target / _FILE).read_text()))
        return ends

    def _stored(self, trial: Trial) -> object:
        report = ledger(trial.finish("report", "--format", "json", codes=(0, 1)).stdout)
        written = (self.target / _FILE).read_text()
        closed = [issue["id"] for issue in report["issues"] if issue["state"] != "open"]
        require(all(each in written for each in closed), "the stored report closes an issue that the file does not")
        return report
