import contextlib
import io
import json
import os
import pty
import subprocess

import pytest

import orchestrator
from orchestrator.engine.store import Store
from tests.audit.samples import CLEAN, PICKLE, run_json
from tests.support.programs import BIN, orchestrate
from tests.support.repos import write_files


@pytest.fixture
def target(tmp_path):
    return write_files(tmp_path / "app", CLEAN)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "No such file"),
        (["app/add.py"], "is a file"),
        (["app", "--output", "no/such/r.json"], "create its folder"),
        (["app", "--state-dir", "app/state"], "inside the target"),
        (["app", "--state-dir", "file/state"], "cannot write to the state folder"),
        (["app", "--only", "shanon"], "did you mean shannon"),
        (["app", "--jobs", "0"], "--jobs takes a whole number above 0"),
        (["app", "--mount", "app:rw"], "would let workers change the target"),
        (["app", "--baseline", "file"], "file"),
        (["app", "--agent", "command"], "--agent-command"),
        (["app", "--frobnicate"], "No such option"),
    ],
)
def test_bad_input_is_one_line_and_no_run(target, tmp_path, arguments, cause):
    (tmp_path / "file").write_text("not findings")
    done = orchestrate("run", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert Store.at().runs() == []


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


def test_doctor_runs_each_part_and_fails_only_for_what_was_asked_for(tmp_path):
    code, checks = run_json(
        "doctor", "--agent", "command", "--agent-command", "no-such-agent", env={"PATH": os.defpath}
    )
    results = {check["check"]: check["result"] for check in checks}
    assert {results[f"scanner {name}"] for name in ("ruff", "ast-grep", "kingfisher", "zizmor")} == {"ok"}
    assert (code, [name for name, result in results.items() if result == "FAILED"]) == (1, ["agent command"])


def test_a_terminal_gets_a_live_view_and_stdout_only_the_report(target):
    ours, theirs = pty.openpty()
    argv = [BIN / "orchestrate", "run", target, "--only", "21", "--format", "json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with io.FileIO(ours) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
        report = json.load(process.stdout)
    assert report["run_id"].encode() in shown
    assert b"running" in shown


def test_verbose_logs_each_event_as_json(target):
    done = orchestrate("run", target, "--only", "21", "--verbose")
    names = [json.loads(line)["event"] for line in done.stderr.splitlines()]
    assert (names[0], "JobFinished" in names, names[-1]) == ("RunStarted", True, "AttemptEnded")
