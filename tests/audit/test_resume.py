import contextlib
import json
import signal
import subprocess
from collections import Counter

import pytest

import orchestrator
from tests.audit.samples import CLEAN, PICKLE, places, run_json
from tests.support.processes import new_marker, running, sleeping, wait_until
from tests.support.programs import BIN, orchestrate
from tests.support.repos import make_repo, write_files
from tests.support.scripted_agent import CLEAN as CLEAN_REPLY
from tests.support.scripted_agent import Crash, scripted_agent


@contextlib.contextmanager
def started(*args):
    argv = [BIN / "orchestrate", *map(str, args)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stderr.readline().partition(":")[0]
        finally:
            process.kill()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_worker_survives_a_signal_and_the_next_run_sweeps_the_stage(tmp_path, number, code):
    target, marker, state = write_files(tmp_path / "app", CLEAN), new_marker(), tmp_path / "state"
    agent = write_files(tmp_path, {"agent": f"(setsid sleep {marker} &); trap '' TERM; sleep {marker}"}) / "agent"
    flags = ["--only", "7", "--agent", "command", "--agent-command", f"sh {agent}", "--state-dir", state]
    with started("run", target, *flags) as (process, run_id):
        wait_until(lambda: len(sleeping(marker)) == 2)
        refused = orchestrate("resume", run_id, "--state-dir", state)
        assert (refused.returncode, "in use by another process" in refused.stderr) == (2, True)
        assert run_json("status", "--state-dir", state)[1]["running"] == ["07.review.0"]
        process.send_signal(number)
        assert process.wait() == code
        if number is not signal.SIGKILL:
            assert running(marker) == []
            assert f"orchestrate resume {run_id}" in process.stderr.read()
    assert wait_until(lambda: not running(marker))
    assert bool(list((state / "stages").iterdir())) is (number is signal.SIGKILL)
    orchestrate("run", target, "--only", "7", "--state-dir", state)
    assert list((state / "stages").iterdir()) == []


def test_resume_after_sigkill_keeps_the_options_and_repeats_no_finished_job(tmp_path):
    target, output = write_files(tmp_path / "app", {"a.py": PICKLE}), tmp_path / "report.json"

    def script(role, worker, prompt):
        if worker == "security-review" and hang:
            agent.closing.wait(600)
        return {"verdict": "NO", "findings": [{"title": worker, "severity": "NON_BLOCKING"}]}

    with scripted_agent(script) as agent:
        flags = [*agent.flags, "--only", "7,8,21,24,25", "--jobs", "1", "--fail-on", "NON_BLOCKING", "--no-cache"]
        hang = True
        with started("run", target, *flags, "--output", output) as (_, run_id):
            wait_until(lambda: len(agent.calls) == 3)
        assert not output.exists()
        hang = False
        assert orchestrate("resume").returncode == 1
        calls = Counter(call.worker for call in agent.calls)
        _, unbroken = run_json("run", target, *flags)
    resumed = json.loads(output.read_text())
    assert calls == {"code-review": 1, "find-bugs": 1, "security-review": 2, "audit-securite": 1}
    assert (resumed["run_id"], resumed["issues"], resumed["phases"]) == (run_id, unbroken["issues"], unbroken["phases"])


async def test_when_the_target_changed_stale_jobs_run_again_and_the_user_is_told(tmp_path):
    write_files(tmp_path, {"a.py": PICKLE})
    with scripted_agent(lambda *_: CLEAN_REPLY) as agent:
        first = await orchestrator.run_audit(tmp_path, only=[21, 24], token_budget=1, **agent.keywords)
        write_files(tmp_path, {"a.py": "\n" + PICKLE})
        resumed = await orchestrator.resume(token_budget="none")
    assert (first.verdict, places(first)) == ("INCOMPLETE", {("a.py", 5)})
    assert (resumed.verdict, places(resumed), resumed.resumable) == ("GOOD", {("a.py", 6)}, False)
    assert "The target changed" in resumed.notices[0]


async def test_resume_refuses_what_would_change_the_meaning_of_the_results(tmp_path):
    report = await orchestrator.run_audit(write_files(tmp_path, CLEAN), only=[7])
    with pytest.raises(orchestrator.UsageError, match="--only cannot change"):
        await orchestrator.resume(report.run_id, only=[8])
    with pytest.raises(orchestrator.UsageError, match="is unfinished"):
        await orchestrator.resume()


def failing_once(failing, replies):
    """A script whose first call for the phase `failing` crashes."""
    crashes = [Crash()]

    def script(role, worker, prompt):
        if worker == failing and crashes:
            return crashes.pop()
        return replies.get(worker) or {**CLEAN_REPLY, "summary": f"Learnt by {worker}."}

    return script


async def test_making_up_for_a_failed_phase_repeats_only_the_phases_that_work_on_its_issues(tmp_path):
    write_files(tmp_path, {"a.py": PICKLE})
    found = {"verdict": "NO", "summary": "Layers.", "findings": [{"title": "No layers", "severity": "BLOCKER"}]}
    with scripted_agent(failing_once("architecture-review", {"architecture-review": found})) as agent:
        first = await orchestrator.run_audit(tmp_path, only=[2, 6, 7, 21, 24, 30], **agent.keywords)
        agent.calls.clear()
        resumed = await orchestrator.resume()
        assert [call.worker for call in agent.calls] == ["architecture-review", "fp-check"]
    assert (first.verdict, resumed.verdict) == ("INCOMPLETE", "BAD")


async def test_the_cache_keeps_a_review_for_each_background_that_it_was_given(tmp_path):
    write_files(tmp_path, CLEAN)
    with scripted_agent(failing_once(None, {})) as agent:
        for only in ([2, 7], [7], [2, 7], [7]):
            await orchestrator.run_audit(tmp_path, only=only, **agent.keywords)
    assert [call.worker for call in agent.calls] == ["architecture-review", "code-review", "code-review"]


@pytest.mark.parametrize("confirm_ugly", [False, True])
async def test_an_ugly_stops_a_resume_before_an_earlier_failure_is_retried(tmp_path, confirm_ugly):
    write_files(tmp_path, CLEAN)
    ugly = {"verdict": "NO", "findings": [{"title": "Drops tables", "severity": "UGLY", "file": "add.py", "line": 1}]}
    with scripted_agent(failing_once("code-review", {"second-opinion": ugly})) as agent:
        first = await orchestrator.run_audit(tmp_path, only=[7, 71], confirm_ugly=confirm_ugly, **agent.keywords)
        agent.calls.clear()
        resumed = await orchestrator.resume()
        assert (agent.calls, resumed.halt_reason, resumed.issues) == ([], "ESCALATE_UGLY", first.issues)
        await orchestrator.resume(acknowledge=[first.issues[0].id])
        assert agent.calls[0].worker == "code-review"


async def test_resume_makes_up_for_a_file_that_was_changed_and_changed_back(tmp_path):
    target = make_repo(tmp_path / "app", {"a.py": PICKLE})

    def script(role, worker, prompt):
        if len(agent.calls) == 1:
            (target / "a.py").write_text("hidden = 1\n")
        return CLEAN_REPLY

    with scripted_agent(script) as agent:
        await orchestrator.run_audit(target, only=[7, 21], jobs=1, isolation="advisory", **agent.keywords)
        write_files(target, {"a.py": PICKLE})
        resumed = await orchestrator.resume()
    assert (places(resumed), len(agent.calls)) == ({("a.py", 5)}, 2)
    assert any("modified during the run (a.py)" in notice for notice in resumed.notices)
