"""Runs one review in a real pool."""

import contextlib
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from workers.agents.contract import Agent, Request, Role
from workers.agents.jobs import review_job
from workers.agents.registry import make_agent
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Usage
from workers.contract.pool import open_pool
from workers.contract.workspace import Meter

SOURCE = 'import db\n\n\ndef find(name):\n    return db.query("SELECT * FROM t WHERE n = " + name)\n'
INJECTION = {"title": "SQL injection", "severity": "BLOCKER", "file": "app.py", "line": 5, "quote": "db.query("}
FOUND = {"verdict": "NO", "findings": [INJECTION]}


@dataclass
class Bench:
    folder: Path
    target: Path
    isolation: object = None
    grants: object = None
    token_budget: float = float("inf")
    charges: list = field(default_factory=list)

    @property
    def spent(self):
        return sum(self.charges, Usage())

    def job(self, agent, *, role=Role.PERSONA, task="Review app.py.", request=None, **options):
        request = Request(role, "critic", "Think like a critic.", task, **(request or {}))
        return review_job(_made(agent), request, **{"id": "j", "target": self.target, "content_key": "c", **options})

    async def review(self, agent, *, timeout=60, **options):
        """The outcome, or None if the budget cut the job."""
        return await self.execute(self.job(agent, **options), timeout)

    async def diagnose(self, agent):
        async def work(workspace):
            return Outcome(detail=await _made(agent).diagnose(workspace) or "")

        return (await self.execute(Job(id="d", source="d", key="d", work=work, target=self.target), 60)).detail

    async def execute(self, job, timeout):
        allowance = anyio.CancelScope()
        meter = Meter(
            charge=self.charges.append,
            stop_if_over_budget=lambda: allowance.cancel() if self.spent.tokens > self.token_budget else None,
        )
        self.job_folder = Path(tempfile.mkdtemp(dir=self.folder))
        places = {"stages": self.folder / "stages", "tool_cache": self.folder / "cache"}
        async with open_pool(**places, isolation=self.isolation, grants=self.grants) as pool:
            with allowance:
                return await pool.execute(job, job_folder=self.job_folder, timeout=timeout, meter=meter)


def _made(agent):
    return agent if isinstance(agent, Agent) else make_agent(agent)


class Saying(Agent):
    """An agent in this process that gives its answers in turn, and repeats the last. An exception is raised."""

    name = "saying"

    def __init__(self, *answers):
        self.answers, self.requests = answers, []

    async def ask(self, request, workspace):
        self.requests.append(request)
        answer = self.answers[min(len(self.requests), len(self.answers)) - 1]
        if isinstance(answer, Exception):
            raise answer
        return answer


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def keep_on_loopback(monkeypatch, mock):
    """Whatever a real agent might send elsewhere goes to the mock, which is no proxy and turns it down."""
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        for spelling in (name, name.lower()):
            monkeypatch.setenv(spelling, f"http://127.0.0.1:{mock.server_port}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")


async def cancel_when(condition, work):
    """Run `work` until `condition` holds. Returns whether it was still running then."""
    async with anyio.create_task_group() as tasks:

        async def watch():
            while not condition():  # noqa: ASYNC110 - it is another thread or process that changes it
                await anyio.sleep(0.02)
            tasks.cancel_scope.cancel()

        tasks.start_soon(watch)
        await work()
        tasks.cancel_scope.cancel()
        return False
    return True


def survivors(bench):
    """The processes whose HOME is one of the bench's stages."""

    def is_staged(process):
        with contextlib.suppress(OSError):
            return f"HOME={bench.folder}/".encode() in (process / "environ").read_bytes()

    return list(filter(is_staged, Path("/proc").glob("[0-9]*")))


def hostile_repository(target, marker):
    """Git's own configuration runs a program that would leave `marker`."""
    hook = executable(target / "hook.sh", f"#!/bin/sh\ntouch {marker}\n")
    subprocess.run(["git", "init", "-q", target], check=True)
    subprocess.run(["git", "-C", target, "config", "core.fsmonitor", hook], check=True)
    return hook
