"""Jobs that wait for a reply from outside the run, as files that any process may hand out and answer.

Only the holder of a run writes its journal. So a reply is published whole beside its task, and the next attempt takes
it in like any other result. The files of a task give its state, and each step is one rename, link or unlink:

    prompt.md               open; with a fresh `lease`, a reviewer has it
    prompt.md, reply.txt    answered
    neither                 its result is in the journal. Both go, since they may quote the target's secrets.
"""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.engine.store import RunFolder
from sandbox.base.errors import UsageError
from sandbox.base.files import write_atomically
from workers.contract.job import Job
from workers.contract.outcome import Outcome
from workers.contract.records import converter, digest, to_json
from workers.contract.workspace import Workspace

WAITING = "waiting_tasks"
"""The topic of the note that lists the ids of the tasks that the last attempt left, most urgent first."""

_VERSION = 1
_ID_DIGITS = 12


@frozen(kw_only=True)
class TaskRecord:
    version: int
    role: str
    worker: str
    model: str | None = None
    folder: str
    """Where the code under review is."""


@frozen
class TaskFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.path.parents[1])

    @property
    def prompt(self) -> Path:
        return self.path / "prompt.md"

    @property
    def is_answered(self) -> bool:
        return self._reply.exists()

    @property
    def is_open(self) -> bool:
        # In this order, since `close` removes the reply last.
        return not self.is_answered and self.prompt.exists()

    @property
    def _reply(self) -> Path:
        return self.path / "reply.txt"

    @property
    def _lease(self) -> Path:
        return self.path / "lease"

    def record(self) -> TaskRecord:
        try:
            record = converter.loads((self.path / "task.json").read_bytes(), TaskRecord)
        except (OSError, ValueError, ExceptionGroup) as error:
            raise UsageError(f"task {self.id} is damaged; `orchestrate resume {self.run.run_id}` mends it") from error
        if record.version > _VERSION:
            raise UsageError(f"task {self.id} was written by a later version; upgrade orchestrate")
        return record

    def post(self, job: Job, scratch: Path) -> None:
        """A tree under `scratch` would go with this process, so the run keeps a copy for the reviewer."""
        assert job.handout
        self.path.mkdir(parents=True, exist_ok=True)
        folder = _kept_copy(job.target, self.run.tasks / "trees") if job.target.is_relative_to(scratch) else job.target
        record = TaskRecord(
            version=_VERSION, role=job.handout.role, worker=job.source, model=job.handout.model, folder=str(folder)
        )
        _publish(self.path / "task.json", to_json(record).encode())
        _publish(self.prompt, job.handout.prompt.encode(errors="backslashreplace"))

    def lease(self, seconds: float) -> bool:
        """Take it, unless it was taken less than that long ago."""
        with self._locked():
            if not self.is_open or (self._lease.exists() and time.time() - self._lease.stat().st_mtime < seconds):
                return False
            self._lease.touch()
            return True

    def answer(self, reply: str) -> bool:
        """Store the reply durably, unless another came first."""
        with self._locked():
            if is_open := self.is_open:
                write_atomically(self._reply, reply.encode(errors="backslashreplace"))
            return is_open

    def with_reply(self, job: Job) -> Job:
        """The job as it can now run."""

        async def work(workspace: Workspace) -> Outcome:
            workspace.submitted_reply = self._reply.read_text(encoding="utf-8", errors="replace")
            return await job.work(workspace)

        assert job.handout
        taken = next(file for file in (self._lease, self.prompt, self._reply) if file.exists())
        return evolve(job, work=work, handout=evolve(job.handout, taken_at=taken.stat().st_mtime_ns))

    def close(self) -> None:
        with self._locked():
            for file in (self.prompt, self._lease, self._reply):
                file.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def task_of(run: RunFolder, job: Job) -> TaskFolder:
    """Its id follows the job's key, so a reply about code that has since changed is never taken for a current one."""
    return TaskFolder(run.tasks / digest(run.run_id, job.id, job.key)[:_ID_DIGITS])


def _publish(file: Path, content: bytes) -> None:
    """Every attempt posts each waiting task again, which also mends what a loss of power left."""
    if not file.exists() or file.read_bytes() != content:
        write_atomically(file, content, durable=False)


def _kept_copy(tree: Path, parent: Path) -> Path:
    """The names of such trees are hashes of their content."""
    copy, draft = parent / tree.name, parent / ".draft"
    if not copy.exists():
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(tree, draft, symlinks=True)
        draft.rename(copy)
    return copy
