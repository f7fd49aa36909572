import json

import pytest
from attrs import evolve

from orchestrator import __version__
from orchestrator.engine.events import RunStarted, StepPlanned
from orchestrator.engine.state import RunState
from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.ledger import baseline_of
from orchestrator.reports.formats import render
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.notes import BASELINE
from tests.ledger.builders import CODE, finding, ids, issues_of
from tests.reports import samples
from workers.contract.finding import TraceStep
from workers.contract.outcome import Outcome
from workers.contract.records import converter

UNTRACED = finding(line=4, severity="NOTE", evidence="Why.\na.py:1: comes from request.args\na.py:4: reaches execute")


def traced(severity, source):
    step = TraceStep(file="a.py", line=2, message=f"comes from {source}")
    return evolve(finding(line=4, severity=severity), trace=(step,))


def standings(ledger):
    return [(issue.file, issue.line, issue.baseline) for issue in ledger.issues]


@pytest.mark.parametrize(("quote", "standing"), [("run(", "persisting"), ("run(other, shell=True)", "new")])
def test_without_a_source_tree_the_quote_tells_a_reformatted_fault_from_another(quote, standing):
    before = Baseline(issues=issues_of(finding(line=3, claim_class="R", quote="run(command, shell=True)")))
    assert issues_of(finding(line=70, claim_class="R", quote=quote), baseline=before)[0].baseline == standing


def test_a_copy_of_an_old_fault_is_new(scan):
    before = scan({"m.py": CODE})
    after = scan({"a.py": CODE, "m.py": CODE + CODE.replace("load", "save")}, baseline=Baseline(issues=before.issues))
    assert standings(after) == [("a.py", 2, "new"), ("m.py", 2, "persisting"), ("m.py", 4, "new")]
    assert ids(after)[1] == ids(before)[0]
    assert len(set(ids(after))) == 3


def test_twins_that_move_together_keep_their_own_ids(scan):
    before = scan({"a.py": "eval(x)\neval(x)\n"})
    assert ids(scan({"a.py": "\neval(x)\neval(x)\n"}, baseline=Baseline(issues=before.issues))) == ids(before)


def test_a_different_fault_on_the_line_of_a_fixed_one_is_new(scan):
    after = scan({"a.py": "eval(y)\n"}, baseline=Baseline(issues=scan({"a.py": "eval(x)\n"}).issues))
    assert (standings(after), len(after.vanished)) == ([("a.py", 1, "new")], 1)


def test_a_reworded_issue_persists_and_one_that_grew_worse_is_new():
    before = Baseline(issues=issues_of(finding("The cache key omits the tenant", line=4, severity="low")))
    for severity, expected in (("low", "persisting"), ("high", "new")):
        (issue,) = issues_of(finding("Tenant is not in the cache key", line=5, severity=severity), baseline=before)
        assert (issue.id, issue.baseline) == (before.issues[0].id, expected)


@pytest.mark.parametrize(
    ("version", "severity", "source", "expected"),
    [
        ("0.1.0", "BLOCKER", "request.args", "persisting"),
        ("0.1.0", "NON_BLOCKING", "request.form", "persisting"),
        ("0.1.0", "BLOCKER", "request.form", "new"),
        ("0.2.0", "BLOCKER", "request.args", "new"),
    ],
)
@pytest.mark.parametrize("kind", ["json", "sarif"])
def test_a_fault_that_the_first_release_ranked_lower_is_not_thereby_new(kind, version, severity, source, expected):
    text = render(samples.report(*issues_of(UNTRACED)), kind).replace(f'"{__version__}"', f'"{version}"')
    assert issues_of(traced(severity, source), baseline=baseline_of(json.loads(text)))[0].baseline == expected


def test_a_stored_run_that_only_flagged_such_a_baseline_keeps_the_allowance():
    state = RunState(RunStarted(run_id="r", kind="audit", target="", started_at="2026-01-01", version="0.2.0"))
    state.apply(StepPlanned(step="scan", outcome=Outcome(findings=(traced("BLOCKER", "request.args"),))))
    for flag, expected in ((True, "persisting"), (False, "new")):
        state.notes[BASELINE] = converter.unstructure(Baseline(issues=issues_of(UNTRACED))) | {"has_old_ranks": flag}
        assert ledger_of(state, ["scan"]).issues[0].baseline == expected


def test_a_vanished_issue_is_resolved_only_where_its_source_looked(scan):
    stored = converter.dumps(Baseline(issues=scan({"a.py": CODE, "b.py": CODE}).issues))
    ledger = scan({}, baseline=converter.loads(stored, Baseline), looked_at=lambda *job: job == ("alpha", "a.py"))
    assert {issue.file: issue.baseline for issue in ledger.vanished} == {"a.py": "resolved", "b.py": "unknown"}
