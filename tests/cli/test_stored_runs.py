"""`runs`, `status`, `report` and `prune`."""

import os
import shutil

import pytest

import orchestrator
from orchestrator.engine.events import AttemptStarted
from orchestrator.engine.run import hold_run
from orchestrator.engine.store import RunFolder, Store
from orchestrator.runs import run_summary
from orchestrator.stored_runs import kinds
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


@pytest.fixture
def replayed(monkeypatch):
    """The id of each run whose journal is read."""
    ids, load = [], RunFolder.load
    monkeypatch.setattr(RunFolder, "load", lambda folder: ids.append(folder.run_id) or load(folder))
    return ids


async def test_a_summary_spares_reading_the_journal_only_while_it_is_whole_and_current(target, replayed, monkeypatch):
    write_files(target, {"a.py": PICKLE})
    await orchestrator.run_audit(target, only=[1])
    folder = Store.at().find(None)
    file, finished = folder.summary, folder.journal.read_bytes()
    stored = file.read_bytes()

    def is_resumable_and_reads():
        replayed.clear()
        return [kinds.has_work_left(folder), kinds.has_work_left(folder)], len(replayed)

    assert is_resumable_and_reads() == ([False, False], 0)
    os.utime(folder.journal, (1, 1))
    assert is_resumable_and_reads() == ([False, False], 0)
    lie, newer = stored.replace(b"false", b"true"), stored.replace(b'"v": 1', b'"v": 2')
    for damaged in (b"", stored[:-9], b"[]", b"\xff", b"[" * 100_000, lie, newer):
        file.write_bytes(damaged)
        assert is_resumable_and_reads() == ([False, False], 1)
    file.unlink()
    assert is_resumable_and_reads() == ([False, False], 1)
    monkeypatch.setattr(run_summary, "__version__", "9.0")
    assert is_resumable_and_reads() == ([False, False], 1)

    # A damaged line, in a journal of the same size and date.
    before = folder.journal.stat()
    folder.journal.write_bytes(finished.replace(b"step_planned", b"step_plannex", 1))
    os.utime(folder.journal, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert is_resumable_and_reads() == ([True, True], 1)
    await orchestrator.resume()
    assert is_resumable_and_reads() == ([False, False], 0)

    # What a kill at the start of another attempt leaves.
    with hold_run(folder) as run:
        run.record(AttemptStarted())
    assert is_resumable_and_reads() == ([True, True], 1)

    file.unlink()
    file.mkdir()
    assert is_resumable_and_reads() == ([True, True], 2)


async def test_the_summary_of_a_batch_follows_the_folders_of_its_targets(target):
    write_files(target, {"a.py": PICKLE})
    await orchestrator.run_batch([target], only=[1])
    batch = Store.at().find(None)
    assert not kinds.has_work_left(batch)
    shutil.rmtree(batch.part(1).path)
    assert kinds.has_work_left(batch)
