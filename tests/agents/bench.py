"""Runs one review in a real pool."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from workers.agents.contract import Agent, Request, Role
from workers.agents.jobs import review_job
from workers.agents.registry import make_agent
from workers.contract import Job
from workers.outcome import Outcome, Usage
from workers.pool import open_pool
from workers.workspace import Meter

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
        self.keepsakes = Path(tempfile.mkdtemp(dir=self.folder))
        places = {"stages": self.folder / "stages", "tool_cache": self.folder / "cache"}
        async with open_pool(**places, isolation=self.isolation, grants=self.grants) as pool:
            with allowance:
                return await pool.execute(job, keepsakes=self.keepsakes, timeout=timeout, meter=meter)


def _made(agent):
    return agent if isinstance(agent, Agent) else make_agent(agent)
