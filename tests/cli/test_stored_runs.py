"""`runs`, `status`, `report` and `prune`."""

import orchestrator
from orchestrator.engine.store import Store
from tests.audit.samples import PICKLE, run_json
from tests.support.programs import orchestrate
from tests.support.repos import write_files


async def test_stored_runs_are_listed_reported_and_pruned(target):
    write_files(target, {"a.py": PICKLE})
    finished = await orchestrator.run_audit(target, only=[21])
    unfinished = await orchestrator.run_audit(target, only=[7], agent="command", agent_command="false")
    listed = [(row["run_id"], row["state"], row["verdict"]) for row in run_json("runs")[1]]
    assert listed == [(unfinished.run_id, "unfinished", "INCOMPLETE"), (finished.run_id, "finished", "GOOD")]
    assert run_json("report", finished.run_id)[1] == finished.to_dict()
    assert f"orchestrate resume {unfinished.run_id}" in orchestrate("status").stdout

    assert "Deleted 0 runs" in orchestrate("prune").stdout
    assert "Kept 1 unfinished run" in orchestrate("prune", "--older-than", "0").stdout
    assert [folder.run_id for folder in Store.at().runs()] == [unfinished.run_id]
    orchestrate("prune", "--all")
    assert "there is no run" in orchestrate("status").stderr


async def test_prune_deletes_nothing_on_a_dry_run_or_a_bad_age_and_keeps_an_undelivered_report(target):
    store = Store.at()
    for _ in range(2):
        await orchestrator.run_audit(target, only=[1])
    undelivered, _ = store.runs()
    undelivered.undelivered.touch()
    (store.stages / "left").mkdir()
    assert orchestrate("prune", "--older-than", "nan").returncode == 2
    forecast = orchestrate("prune", "--keep", "0", "--dry-run").stdout
    assert "Would delete 1 run, 0 cached files and 1 leftover stage" in forecast
    assert orchestrate("prune", "--keep", "0").stdout == forecast.replace("Would delete", "Deleted")
    assert store.runs() == [undelivered]
