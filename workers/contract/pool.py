"""The bounded pool: how many jobs may run at once, and the life of one job's stage."""

import contextlib
import os
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import define, evolve, field

from sandbox.isolation import Isolation
from sandbox.probe import choose_isolation
from sandbox.stage import ScratchFolder
from sandbox.supervisor import Supervisor
from workers.contract.exceptions import described, is_storage_error
from workers.contract.job import Job, Lane
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.workspace import Grants, Meter, PreviousResult, Workspace

AGENT_SLOTS = 8


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@define(kw_only=True)
class Pool:
    """Several runs may share one pool, as those of a batch do."""

    supervisor: Supervisor
    scratch: ScratchFolder
    isolation: Isolation
    tool_cache: Path
    jobs: int | None = None
    """One limit for all jobs together. Without it, each lane has its own."""
    grants: Grants = field(factory=Grants)
    memory_limit: int = 0
    _taken: Counter[Lane] = field(factory=Counter, init=False)
    _changed: anyio.Event = field(factory=anyio.Event, init=False)

    def lanes_with_room(self) -> list[Lane]:
        if self.jobs:
            return list(Lane) if self._taken.total() < self.jobs else []
        slots = {Lane.CPU: cpu_count(), Lane.AGENT: AGENT_SLOTS}
        return [lane for lane in Lane if self._taken[lane] < slots[lane]]

    def take(self, lane: Lane) -> None:
        self._taken[lane] += 1

    def release(self, lane: Lane) -> None:
        self._taken[lane] -= 1
        self.announce_change()

    def next_change(self) -> anyio.Event:
        """Set when any job of any run in this pool next ends, so that all who wait for room look again."""
        return self._changed

    def announce_change(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()

    async def execute(
        self,
        job: Job,
        *,
        job_folder: Path,
        timeout: float,
        meter: Meter | None = None,
        previous: PreviousResult | None = None,
        store: Callable[[Outcome, Collection[str] | None], Awaitable[None]] | None = None,
    ) -> Outcome:
        """Do the job in a new stage, which is gone when this returns or is cancelled.

        `store` gets the outcome and `files_read` before the stage is removed, so that no result waits for that.
        """
        stage = self.scratch.new_stage()
        workspace = Workspace(
            target=job.target,
            stage=stage,
            supervisor=self.supervisor,
            isolation=self.isolation,
            grants=self.grants,
            memory_limit=self.memory_limit,
            meter=meter or Meter(),
            job_folder=job_folder,
            tool_cache=self.tool_cache,
            precedent=previous,
        )
        try:
            outcome = _as_recorded(await _work(job, workspace, job.timeout or timeout), job, workspace)
            if store:
                with anyio.CancelScope(shield=True):
                    await store(outcome, workspace.files_read)
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(_clear_up, workspace, self.scratch)
        return outcome


def _as_recorded(outcome: Outcome, job: Job, workspace: Workspace) -> Outcome:
    outcome = evolve(outcome, detail=workspace.redacted(outcome.detail), artifacts=tuple(workspace.artifacts))
    outcome = evolve(outcome, notices=(*outcome.notices, *sorted(workspace.notices)))
    return job.on_failure(outcome) if job.on_failure and outcome.status is Status.FAILED else outcome


async def _work(job: Job, workspace: Workspace, seconds: float) -> Outcome:
    with anyio.move_on_after(seconds):
        try:
            workspace.skill_file = job.skill.install(workspace.stage) if job.skill else None
            return await job.work(workspace)
        except Exception as error:
            if is_storage_error(error):
                raise
            return Outcome.failed(f"it raised {described(error)}")
    return Outcome.failed(f"timed out after {seconds:g} s; raise --timeout if it needs longer", Reason.TIMEOUT)


def _clear_up(workspace: Workspace, scratch: ScratchFolder) -> None:
    try:
        workspace.save_log()
    finally:
        scratch.replace(workspace.stage)


@contextlib.asynccontextmanager
async def open_pool(
    *,
    stages: Path,
    tool_cache: Path,
    isolation: Isolation | None = None,
    jobs: int | None = None,
    grants: Grants | None = None,
    memory_limit: int = 0,
) -> AsyncIterator[Pool]:
    """Sweep what a crash left under `stages`, and find the strongest isolation, or the one demanded."""
    with ScratchFolder(stages) as scratch, Supervisor() as supervisor:
        yield Pool(
            supervisor=supervisor,
            scratch=scratch,
            isolation=await choose_isolation(supervisor, isolation, scratch.root),
            tool_cache=tool_cache,
            jobs=jobs,
            grants=grants or Grants(),
            memory_limit=memory_limit,
        )
