import json
import os
import shutil

import pytest

import orchestrator
from orchestrator.engine.store import Store
from orchestrator.ledger.inputs import read_findings
from orchestrator.reports.formats import FORMATS, render
from orchestrator.stored_runs import kinds
from tests.compatibility.stored_runs import PLACE, Scripted, relocate, write_targets
from tests.support.programs import ROOT, orchestrate

STORED = ROOT / "tests/fixtures/v1/state"
VERDICTS = {("app.py", 10, "BLOCKER", "open"), ("app.py", 1, "BLOCKER", "refuted")}


@pytest.fixture
def store(tmp_path):
    write_targets(tmp_path)
    relocate(shutil.copytree(STORED, tmp_path / "state"), PLACE, tmp_path)
    return Store(tmp_path / "state")


def folder_of(store, kind):
    return next(folder for folder in store.runs() if folder.load().start.kind == kind)


def standing(report):
    return {(issue.file, issue.line, issue.severity.value, issue.state) for issue in report.issues}


def test_they_are_listed_without_their_targets(tmp_path):
    done = orchestrate("runs", "--state-dir", shutil.copytree(STORED, tmp_path / "state"), "--format", "json")
    rows = [(row["kind"], row["state"], row["verdict"]) for row in json.loads(done.stdout)]
    assert rows == [(kind, "unfinished", "INCOMPLETE") for kind in ("batch", "panel", "audit")]


@pytest.mark.parametrize("kind", ["audit", "panel", "batch"])
async def test_each_is_reported_and_resumed_with_its_findings_and_rulings(store, kind):
    folder = folder_of(store, kind)
    before = kinds.report_of(folder)
    assert (before.halt_reason, folder.load().is_intact) == ("BUDGET", True)
    assert all(render(before, name) for name in FORMATS)
    assert sum(each.open_issues for each in before.targets) == 2 if kind == "batch" else standing(before) >= VERDICTS
    after = await orchestrator.resume(folder.run_id, state_dir=store.root, agent=Scripted(), token_budget="none")
    assert (after.verdict, after.resumable) == ("BAD", False)
    assert after.usage.tokens > before.usage.tokens
    assert (
        [target.verdict for target in after.targets] == ["BAD"] * 2 if kind == "batch" else standing(after) >= VERDICTS
    )


@pytest.mark.parametrize("kind", ["audit", "panel"])
async def test_finished_reviews_are_not_paid_for_again_although_the_prompts_have_changed(store, kind):
    folder = folder_of(store, kind)
    paid = {job: result for job, result in folder.load().results.items() if result.usage.tokens}
    for _ in range(2):
        await orchestrator.resume(folder.run_id, state_dir=store.root, agent=Scripted(), token_budget="none")
    state = folder.load()
    counting = {result.job: result for step in state.steps for result in state.finished(step)}
    assert len(paid) > 1
    assert {job: counting.get(job) for job in paid} == paid


async def test_but_they_are_if_the_code_has_changed_too(store, tmp_path):
    folder = folder_of(store, "audit")
    before = folder.load().results["07.review.0"]
    (tmp_path / "app/new.py").write_text("x = 1\n")
    await orchestrator.resume(folder.run_id, state_dir=store.root, agent=Scripted(), token_budget="none")
    assert folder.load().results["07.review.0"].key != before.key


async def test_the_json_report_keeps_its_ids_and_serves_as_input_and_as_baseline(store, tmp_path):
    saved = json.loads((STORED / "report.json").read_text())
    rebuilt = kinds.report_of(folder_of(store, "audit"))
    assert {issue.id for issue in rebuilt.issues} == {issue["id"] for issue in saved["issues"]}
    assert len(read_findings(STORED / "report.json").findings) == sum(len(each["findings"]) for each in saved["issues"])
    report = await orchestrator.run_audit(tmp_path / "app", only=[21], baseline=STORED / "report.json")
    assert {issue.baseline for issue in report.issues if issue.line == 10} == {"persisting"}


def test_the_released_cache_is_not_trusted_and_is_pruned(store, tmp_path):
    released = store.root / "cache/v1"
    key = min(entry.name for entry in released.iterdir())
    assert store.cache.get(key, tmp_path / "kept") is None
    for entry in released.iterdir():
        os.utime(entry, (0, 0))
    orchestrate("prune", "--state-dir", store.root)
    assert list(released.iterdir()) == []


async def test_a_killed_run_does_again_what_may_have_met_an_edit(store):
    """Its files were written after it began, and it did not live to check them."""
    folder = folder_of(store, "audit")
    paid = {job for job, result in folder.load().results.items() if result.usage.tokens}
    *lines, _ended = folder.journal.read_bytes().splitlines(keepends=True)
    folder.journal.write_bytes(b"".join(lines))
    await orchestrator.resume(folder.run_id, state_dir=store.root, agent=Scripted(), token_budget="none")
    assert paid
    assert all(folder.load().results[job].verified for job in paid)
