"""A real scheduler and two worker processes on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import anyio
import pytest
from distributed import Client, LocalCluster

import orchestrator
from orchestrator.batch.cluster.snapshot import pack_target, unpack
from orchestrator.engine.store import Store
from orchestrator.runs.session import open_session
from orchestrator.settings.table import Settings
from orchestrator.stored_runs.kinds import report_of
from tests.batch.fleet import PAID, REVIEWS, repos, target_of
from tests.support.processes import running, wait_until
from tests.support.programs import BIN, orchestrate, require
from tests.support.repos import git, make_repo, write_files
from tests.support.scripted_agent import scripted_agent

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """The workers cannot see `hidden`, which holds the coordinator's state and some of its targets."""

    def __init__(self, root, stack):
        self._root, self._stack, self.workers = root, stack, {}
        self.hidden = root / "hidden"
        self.hidden.mkdir()
        self._file = root / "scheduler.json"
        self.scheduler = self._start("scheduler", [], "scheduler", "--port", "0", "--scheduler-file", self._file)
        wait_until(lambda: self._file.exists() and self._file.read_text().endswith("}"))
        self.address = json.loads(self._file.read_text())["address"]
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    def fill(self):
        while sum(process.poll() is None for process in self.workers.values()) < 2:
            name = f"worker{len(self.workers)}"
            hide = [require("bwrap"), "--dev-bind", "/", "/", "--tmpfs", self.hidden, "--die-with-parent"]
            options = ["--no-nanny", "--nthreads", "1", "--name", name, "--local-directory", self._root / name]
            self.workers[name] = self._start(name, hide, "worker", self.address, *options)
        self.client.wait_for_workers(2, timeout=120)
        return self

    def _start(self, name, prefix, role, *args):
        (home := self._root / name).mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "MODEL_KEY": f"key-of-{name}"}
        argv = [*prefix, sys.executable, "-m", f"distributed.cli.dask_{role}", *args, *LOOPBACK]
        log = self._stack.enter_context((home / "log").open("w"))
        process = self._stack.enter_context(subprocess.Popen(argv, env=env, cwd=home, stdout=log, stderr=log))
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def cluster(shared_cluster, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_STATE_DIR", str(shared_cluster.hidden / "state"))
    monkeypatch.setenv("MODEL_KEY", "key-of-the-coordinator")
    return shared_cluster.fill()


async def test_targets_reach_workers_that_share_no_disk_and_credentials_do_not(cluster, tmp_path):
    [unseen], (seen, remote) = repos(cluster.hidden, "unseen"), repos(tmp_path, "seen", "remote")
    write_files(unseen, {"run.py": "import pickle, flask\npickle.loads(flask.request.data)\n"})
    targets = [unseen, seen, remote.as_uri(), tmp_path / "absent"]
    with scripted_agent(lambda *_: PAID) as agent:
        options = {"only": [21, "find-bugs"], "pass_env": "MODEL_KEY", **agent.keywords}
        reports = await orchestrator.run_batch(targets, client=cluster.client, **options)
    assert [report.verdict for report in reports] == ["BAD", "GOOD", "GOOD", "INCOMPLETE"]
    assert reports[0].issues[0].file == "run.py"
    assert all(Path(artifact).exists() for job in reports[0].jobs for artifact in job.artifacts)
    assert {call.env["MODEL_KEY"] for call in agent.calls} <= {f"key-of-{name}" for name in cluster.workers}
    assert str(seen) in {call.env["ORCHESTRATE_TARGET"] for call in agent.calls}


async def test_the_coordinator_holds_one_budget_for_all_workers(cluster, tmp_path):
    with scripted_agent(lambda *_: PAID) as agent:
        targets, options = repos(tmp_path, "one", "two"), {"only": REVIEWS, "cost_budget": 4.5, **agent.keywords}
        reports = await orchestrator.run_batch(targets, scheduler=cluster.address, **options)
        assert len(agent.calls) == sum(report.usage.cost_usd for report in reports) == 4
        summary = await orchestrator.resume(cost_budget=10)
    assert (summary.verdict, summary.usage.cost_usd, len(agent.calls)) == ("GOOD", 6, 6)


async def test_cancelling_ends_the_children_on_the_workers(cluster, tmp_path):
    with scripted_agent(lambda *_: agent.closing.wait(60) and PAID) as agent:
        async with anyio.create_task_group() as tasks:
            options = {"only": "code-review", "client": cluster.client, **agent.keywords}
            tasks.start_soon(lambda: orchestrator.run_batch(repos(tmp_path, "slow"), **options))
            await anyio.to_thread.run_sync(wait_until, lambda: agent.calls)
            tasks.cancel_scope.cancel()
        assert not running(f"sys.exit(c)\0{agent.server_address[1]}")
        agent.script = lambda *_: PAID
        assert (await orchestrator.resume(client=cluster.client)).verdict == "GOOD"


def test_a_killed_workers_target_is_retried_and_counted_once(cluster, tmp_path):
    once = threading.Lock()

    def script(role, worker, prompt):
        calls = [call for call in agent.calls if target_of(call) == "a"]
        if len(calls) == 2 and calls[1].end is None and calls[1].worker == worker and once.acquire(blocking=False):
            victim = cluster.workers[calls[1].env["MODEL_KEY"].removeprefix("key-of-")]
            victim.kill()
            victim.wait()
            wait_until(lambda: sum(target_of(call) == "a" for call in agent.calls) > 2)
        return PAID

    with scripted_agent(script) as agent:
        flags = ["--only", ",".join(REVIEWS), "--jobs", 1, "--pass-env", "MODEL_KEY", "--format", "json", *agent.flags]
        done = orchestrate("batch", *repos(tmp_path, "a", "b", "c"), "--scheduler", cluster.address, *flags)
    summary = json.loads(done.stdout)
    assert done.returncode == 0
    assert [(Path(each["target"]).name, each["usage"]["cost_usd"]) for each in summary["targets"]] == [
        (name, 3) for name in "abc"
    ]
    assert summary["usage"]["cost_usd"] == 9
    assert Counter(map(target_of, agent.calls)) == {"a": 4, "b": 3, "c": 3}


async def test_a_worker_of_another_version_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.batch.cluster.service.__version__", "99.0")
    targets, runs = repos(tmp_path, "a"), Store.at().runs()
    with pytest.raises(orchestrator.UsageError, match=r"worker tcp://127.* has orchestrate \d.*==99.0"):
        await orchestrator.run_batch(targets, only=1, client=cluster.client)
    assert Store.at().runs() == runs
    # As if it had joined after the check.
    monkeypatch.setattr("orchestrator.batch.cluster.coordinator._check_workers", lambda _: None)
    [report] = await orchestrator.run_batch(targets, only=1, client=cluster.client)
    assert (report.verdict, report.jobs, "==99.0" in report.incomplete[0]) == ("INCOMPLETE", (), True)


async def test_a_target_is_tried_again_after_the_coordinator_pauses(cluster, tmp_path):
    once = threading.Lock()

    def be_patient_for(seconds):
        cluster.client.run(exec, f"import orchestrator.batch.cluster.link as link; link._ANSWER_SECONDS = {seconds}")

    def pause(event):
        """Blocks the coordinator's loop, just after a paid call, until the worker has given up."""
        if isinstance(event, orchestrator.events.Spent) and once.acquire(blocking=False):
            wait_until(lambda: not any(cluster.client.processing().values()))
            be_patient_for(20)

    with scripted_agent(lambda *_: be_patient_for(2) or PAID) as agent:
        options = {"only": "code-review", "client": cluster.client, "on_event": pause, **agent.keywords}
        [report] = await orchestrator.run_batch(repos(tmp_path, "paused"), **options)
    assert (report.verdict, report.usage.cost_usd, len(agent.calls)) == ("GOOD", 1, 1)
    assert "did not answer in time" in report_of(Store.at().find(report.run_id).batch).notices[0]


def test_a_lost_scheduler_is_one_line(tmp_path):
    with contextlib.ExitStack() as stack:
        empty = Cluster(tmp_path, stack)
        empty.client.close()
        argv = [BIN / "orchestrate", "batch", *repos(tmp_path, "a", "b"), "--scheduler", empty.address]
        batch = stack.enter_context(subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        stack.callback(batch.kill)
        next(line for line in batch.stderr if "has no worker" in line)
        empty.scheduler.kill()
        said = batch.stderr.read()
        assert (batch.wait(), said.count("scheduler was lost"), "Traceback" in said) == (4, 1, False), said


async def test_an_unreachable_scheduler_leaves_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.batch.cluster.coordinator._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(orchestrator.UsageError, match="cannot reach the Dask scheduler"):
            await orchestrator.run_batch([tmp_path], scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert Store.at().runs() == []


async def test_a_cluster_without_workers_says_what_the_batch_waits_for(tmp_path):
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(**options) as empty, anyio.CancelScope() as scope:

        def stop_when_told(event):
            if isinstance(event, orchestrator.events.Notice) and "has no worker" in event.text:
                scope.cancel()

        await orchestrator.run_batch(repos(tmp_path, "a"), scheduler=empty.scheduler_address, on_event=stop_when_told)
    assert scope.cancelled_caught


async def test_a_copy_holds_the_history_but_nothing_ignored_and_no_git_settings(tmp_path):
    root = make_repo(tmp_path / "app", {"app.py": "x = 1\n", ".gitignore": ".env\n"})
    write_files(root, {".env": "KEY=stays-here\n", "new.py": "y = 2\n"})
    write_files(tmp_path, {"outside/key": "stays-here"})
    (root / "link").symlink_to(tmp_path / "outside")
    (root / ".git/objects/link").symlink_to(tmp_path / "outside")
    git(root, "remote", "add", "origin", "https://user:" + "stays-here@example.invalid/app")
    async with open_session(Store.at(tmp_path / "state"), Settings(), root) as session:
        await pack_target(root, session.pool, tmp_path / "copy.tar")
    assert b"stays-here" not in (tmp_path / "copy.tar").read_bytes()
    unpack(tmp_path / "copy.tar", tmp_path / "copy")
    assert git(tmp_path / "copy", "rev-parse", "HEAD") == git(root, "rev-parse", "HEAD")
    assert git(tmp_path / "copy", "status", "--short") == git(root, "status", "--short")
