"""Random command sequences on a real repository, beside an oracle that knows no hash and no table."""

import shutil
import tempfile
from pathlib import Path

import anyio
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from orchestrator.workflow import reviewing
from orchestrator.workflow.paths import STATE_FILE
from orchestrator.workflow.reviewers.contract import Review, Reviewer
from orchestrator.workflow.verdicts import Verdict
from sandbox.base.errors import UsageError
from tests.support.repos import make_repo
from tests.workflow.driver import FILES, Driver

LEVELS = st.sampled_from([3, 1, 0, 2])
REPORTS = st.sampled_from(["REFUS", "PASS"])


class Scripted(Reviewer):
    name = "scripted"

    async def examine(self, project):
        return Review(verdict=Verdict(self.options["verdict"]))


class Phases(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.phase = Driver(make_repo(Path(tempfile.mkdtemp()).resolve(), FILES))
        self.files, self.committed = dict(FILES), dict(FILES)
        self.level = None

    def teardown(self):
        try:
            self.close(None)
        finally:
            shutil.rmtree(self.phase.root)

    def did(self, *args):
        return self.phase.attempt(*args)[0] == 0

    def holds(self, evidence):
        return self.seen.get(evidence) == self.files

    def may_close(self, with_sha):
        uncommitted = not with_sha and self.committed["src/app.py"] == self.app_at_base
        return self.gates_are_met() and (uncommitted or self.committed["src/app.py"] == self.files["src/app.py"])

    def gates_are_met(self):
        reviewed = self.holds("review")
        return (
            self.level is not None
            and self.holds("proof")
            and not self.refusals
            and (reviewed or not self.review_ran)
            and (reviewed or self.holds("audit") or self.level == 0)
            and (self.level < 3 or (self.holds("runtime") and self.holds("human")))
            and self.files["other.py"] == self.other_at_init
            and not self.committed_a_stray
        )

    def judged(self, evidence, passed):
        if passed:
            self.seen[evidence] = dict(self.files)
            self.refusals.discard(evidence)
        else:
            self.seen[evidence] = None
            self.refusals.add(evidence)

    @initialize(level=LEVELS)
    def start(self, level):
        self.begin_again(level)
        self.do_everything_right()
        assert self.may_close(None)

    @rule(level=LEVELS)
    def begin_again(self, level):
        self.phase.ok("reset")
        assert self.phase.init(level=level)[0] == 0
        self.level, self.approved, self.seen, self.refusals = level, False, {}, set()
        self.review_ran = self.committed_a_stray = False
        self.other_at_init, self.app_at_base = self.files["other.py"], self.committed["src/app.py"]

    @rule()
    def do_everything_right(self):
        """Without this, few sequences would come near a close."""
        self.approve()
        self.prove()
        self.report("audit", "PASS")
        self.report("runtime", "PASS")
        self.human_approve()

    @rule()
    def approve(self):
        self.approved |= self.did("approve")

    @rule()
    def prove(self):
        passed = self.did("prove")
        assert passed == (self.level is not None and self.approved and "3" not in self.files["src/app.py"])
        self.seen = {"proof": dict(self.files)} if passed else {}

    @rule(kind=st.sampled_from(["audit", "runtime"]), verdict=REPORTS)
    def report(self, kind, verdict):
        passed = self.did(kind, "--report", self.phase.report(verdict))
        assert passed == (self.holds("proof") and verdict == "PASS")
        if self.holds("proof"):
            self.judged(kind, passed)
            if kind == "runtime":
                self.seen.pop("human", None)

    @rule(verdict=st.sampled_from(["REVIEW_UNAVAILABLE", "PASS", "REFUS"]))
    def review(self, verdict):
        try:
            passed = anyio.run(reviewing.review, self.phase.root, Scripted(verdict=verdict)).passed
        except UsageError:
            assert self.level is None or not self.approved
            return
        self.review_ran = True
        self.judged("review", passed)
        if passed:
            self.refusals.discard("audit")

    @rule()
    def human_approve(self):
        if self.did("human-approve", "--validator", "owner"):
            assert self.holds("runtime")
            self.seen["human"] = dict(self.files)

    @rule(name=st.sampled_from(["src/app.py", "other.py"]), value=st.sampled_from([2, 1, 3]), commit=st.booleans())
    def edit(self, name, value, commit):
        self.files[name] = f"{FILES[name].split()[0]} = {value}\n"
        self.phase.write(self.files)
        if commit:
            self.phase.commit()
            self.committed_a_stray |= self.committed["other.py"] != self.files["other.py"]
            self.committed = dict(self.files)

    @rule()
    def corrupt_and_rebuild(self):
        self.phase.write({STATE_FILE: "{"})
        self.phase.ok("rebuild")

    @rule(sha=st.sampled_from([None, "HEAD"]))
    def close(self, sha):
        code, said = self.phase.close(sha)
        assert (code == 0) == self.may_close(sha), said
        if code == 0:
            self.level, self.seen = None, {}

    @invariant()
    def status_agrees(self):
        assert (self.phase.status()["next_step"] == "close") == self.gates_are_met()


def test_a_phase_closes_exactly_when_every_gate_is_met():
    run_state_machine_as_test(Phases, settings=settings(max_examples=12, stateful_step_count=10))
