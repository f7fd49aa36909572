import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import orchestrator
from orchestrator.engine import events
from orchestrator.engine.store import Store
from orchestrator.stored_runs import kinds
from tests.audit.samples import INJECTION, TOKEN, places
from tests.faults.scenarios import FILES, script
from tests.support.programs import orchestrate
from tests.support.repos import write_files
from tests.support.scripted_agent import scripted_agent

DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "flipped": lambda data: data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :],
}


@pytest.fixture
def target(tmp_path):
    return write_files(tmp_path / "app", FILES)


def kind_of(line):
    record = json.loads(line)
    return record["type"], record["event"].get("topic"), "jobs" in record["event"]


async def start(kind, target, agent):
    if kind == "panel":
        return await orchestrator.run_panel(target, paths=[target], max_epochs=2, quorum=1, **agent.keywords)
    if kind == "batch":
        await orchestrator.run_batch([target], only=[7], **agent.keywords)
        return kinds.report_of(Store.at().find(None))
    return await orchestrator.run_audit(target, only=[7, 57], **agent.keywords)


@pytest.mark.parametrize("kind", ["audit", "panel", "batch"])
async def test_no_damaged_line_of_a_journal_makes_a_run_good_and_resume_mends_it_or_says_why_not(target, kind):
    with scripted_agent(script) as agent:
        unbroken = await start(kind, target, agent)
        folder = Store.at().find(unbroken.run_id)
        lines = folder.journal.read_bytes().splitlines(keepends=True)
        last_of_its_kind, mended = {kind_of(line): number for number, line in enumerate(lines)}.values(), 0
        for number in range(len(lines)):
            folder.journal.write_bytes(b"".join([*lines[:number], b"#" + lines[number][1:], *lines[number + 1 :]]))
            try:
                assert kinds.report_of(folder).verdict in ("INCOMPLETE", "BAD" if kind == "batch" else None)
                resumed = await orchestrator.resume(folder.run_id) if number in last_of_its_kind else None
            except orchestrator.UsageError as error:
                assert "is damaged; start a new" in str(error)  # noqa: PT017 - either ending is right
                continue
            if resumed:
                assert (resumed.verdict, resumed.issues) == ("BAD", unbroken.issues), lines[number]
                mended += 1
    assert mended >= 4


async def test_a_journal_that_stops_at_any_line_is_never_final(target):
    folder = Store.at().find((await orchestrator.run_audit(target, only=[57])).run_id)
    lines = folder.journal.read_bytes().splitlines(keepends=True)
    for count in range(1 + folder.load().start.opening_notes, len(lines)):
        folder.journal.write_bytes(b"".join(lines[:count]))
        report = kinds.report_of(folder)
        assert (report.verdict, report.resumable) == ("INCOMPLETE", True)


@pytest.mark.parametrize("how", DAMAGE)
async def test_a_damaged_cache_changes_no_result(target, how, monkeypatch):
    monkeypatch.setattr("orchestrator.target.file_facts._SETTLED_NANOSECONDS", 0)
    first = await orchestrator.run_audit(target, only=[57, 58])
    entries = list(Store.at().cache.folder.iterdir())
    for entry in entries:
        entry.write_bytes(DAMAGE[how](entry.read_bytes()))
    second = await orchestrator.run_audit(target, only=[57, 58])
    assert any(entry.name.startswith("inventory-") for entry in entries)
    assert (second.issues, second.coverage) == (first.issues, first.coverage)
    assert not any(job.cached for job in second.jobs)


async def test_a_damaged_rule_cache_hides_no_secret(tmp_path, monkeypatch):
    target = write_files(tmp_path / "app", {"deploy.env": f"GITHUB={TOKEN}\n"})
    await orchestrator.run_audit(target, only=[23])
    own = shutil.copytree(Store.at().tool_cache() / "kingfisher", tmp_path / "tools" / "kingfisher")
    monkeypatch.setenv("ORCHESTRATE_TOOL_CACHE", str(own.parent))
    for file in filter(lambda path: path.is_file(), own.rglob("*")):
        file.write_bytes(DAMAGE["flipped"](file.read_bytes()))
    assert places(await orchestrator.run_audit(target, only=[23], no_cache=True), "kingfisher") == {("deploy.env", 1)}


@pytest.mark.parametrize("lose", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
async def test_lost_artifacts_are_made_again_for_the_jobs_that_read_them(tmp_path, lose):
    first = await orchestrator.run_audit(write_files(tmp_path, {"app.py": INJECTION}), only=[21], no_cache=True)
    folder = Store.at().find(first.run_id)
    lines = folder.journal.read_bytes().splitlines(keepends=True)
    folder.journal.write_bytes(b"".join(line for line in lines if b'"job":"21.flows.0"' not in line))
    for file in folder.path.glob("jobs/*/*"):
        lose(file)
    assert places(await orchestrator.resume(), "flows") == places(first, "flows") == {("app.py", 10)}


async def test_a_run_whose_stages_are_deleted_goes_on(target):
    def clean_up(event):
        if isinstance(event, events.JobFinished) and event.source == "sbom":
            shutil.rmtree(Store.at().stages)

    report = await orchestrator.run_audit(target, only=[57, 58], jobs=1, on_event=clean_up)
    assert report.verdict == "GOOD"


async def test_a_working_folder_that_is_gone_is_bad_usage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    with pytest.raises(orchestrator.UsageError, match="cannot open the target"):
        await orchestrator.run_audit()


def test_a_run_killed_just_before_its_report_was_written_is_still_the_one_to_resume(target, tmp_path):
    output = tmp_path / "report.json"
    orchestrate("run", target, "--only", "57", "--output", output)
    output.unlink()
    Store.at().find(None).undelivered.touch()
    assert (orchestrate("resume").returncode, output.exists()) == (0, True)
    assert "is unfinished" in orchestrate("resume").stderr


def test_two_runs_at_once_share_a_state_folder(target, tmp_path):
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda _: orchestrate("run", target, "--only", "21,57,58", "--format", "json"), "ab"))
    one, other = (json.loads(run.stdout) for run in runs)
    assert (one["verdict"], one["issues"]) == ("BAD", other["issues"])
    assert one["run_id"] != other["run_id"]
    assert list(Store.at().stages.iterdir()) == []
