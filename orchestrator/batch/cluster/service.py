"""The coordinator's side of one target: it keeps the journal, holds the budget, and answers whichever worker has it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio.to_thread
from attrs import define, field

from orchestrator import __version__
from orchestrator.batch.cluster.snapshot import folder_digest, pack_folder, pack_target
from orchestrator.batch.target_audit import Assignment
from orchestrator.engine import journal
from orchestrator.engine.budget import Admission, Budget
from orchestrator.engine.run import Run
from orchestrator.runs.session import existing_folder
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, write_atomically
from workers.contract.outcome import Usage
from workers.contract.pool import Pool
from workers.contract.records import converter

_CHUNK_BYTES = 4 * MEBIBYTE


def check_version(worker: str, version: object) -> None:
    """Another version has other rules and messages, and its results would pass for this one's."""
    if version != __version__:
        has = f"orchestrate {version}" if isinstance(version, str) else "no orchestrate that it can import"
        raise UsageError(f"{worker} has {has}; install orchestrate-audit[dask]=={__version__} on every worker")


@define(kw_only=True)
class TargetService:
    run: Run
    assignment: Assignment
    budget: Budget
    pool: Pool
    scratch: Path
    holder: str | None = None
    """The sender that has the target now. An earlier one may still be alive, cut off from the scheduler for a while."""
    closing: bool = False
    """Whether the batch is stopping, so that the holder is told to stop too."""
    _tickets: set[tuple[str, int]] = field(factory=set)

    async def answer(self, sender: str, updates: Sequence[Sequence[Any]], question: Sequence[Any]) -> tuple[bool, Any]:
        """Whether the sender may go on, and the answer to its question."""
        if question[0] == "begin":
            # A worker may have joined since the cluster was checked. The first release names no version.
            check_version("the Dask worker that took this target", question[1] if question[1:] else "0.1.0 or older")
            self._hand_over(sender)
        for kind, *details in updates:
            self._apply(sender, kind, details)
        if sender != self.holder or self.closing:
            return False, None
        return True, await self._reply(sender, question[0], question[1:])

    def release_all(self) -> None:
        while self._tickets:
            self.budget.release(self._tickets.pop())

    def _hand_over(self, sender: str) -> None:
        if self.holder:
            self.run.tell("A worker was lost during this audit; another took it up from the journal.")
        self.holder = sender
        self.release_all()

    def _apply(self, sender: str, kind: str, details: Sequence[Any]) -> None:
        """Money is counted whoever spent it. Results count only from the holder."""
        match kind, details:
            case "charge", [ticket, usage]:
                self.budget.charge((sender, ticket), converter.structure(usage, Usage))
            case "release", [ticket]:
                self.budget.release((sender, ticket))
            case "learn", [usage]:
                self.budget.learn([converter.structure(usage, Usage)])
            case "spend", [line] if event := journal.decode(line):
                self.run.record(event)
            case "event", [line] if sender == self.holder and (event := journal.decode(line)):
                self.run.record(event)
            case "file", [job, name, data] if sender == self.holder:
                self.run.folder.job_folder(job).mkdir(parents=True, exist_ok=True)
                write_atomically(self.run.folder.job_folder(job) / Path(name).name, data, durable=False)

    async def _reply(self, sender: str, kind: str, details: Sequence[Any]) -> object:
        match kind, details:
            case "begin", _:
                await anyio.to_thread.run_sync(pack_folder, self.run.folder.path, self._archive)
                return str(self.budget)
            case "offer", [theirs]:
                return await self._pack_unless_shared(theirs)
            case "read", [offset]:
                with self._archive.open("rb") as archive:
                    archive.seek(offset)
                    return archive.read(_CHUNK_BYTES)
            case "admit", [ticket, estimate]:
                return int(self._admit((sender, ticket), converter.structure(estimate, Usage)))
            case "go on", [ticket]:
                return self.budget.lets_go_on((sender, ticket))
            case "sync", _:
                await self.run.journal.sync()
        return None

    @property
    def _archive(self) -> Path:
        return self.scratch / "archive.tar"

    async def _pack_unless_shared(self, theirs: str) -> bool:
        root = existing_folder(self.assignment.target.place)
        if theirs == await anyio.to_thread.run_sync(folder_digest, root):
            return False
        runs_tests = self.assignment.settings.allow_local_test_execution
        await pack_target(root, self.pool, self._archive, with_node_modules=runs_tests)
        return True

    def _admit(self, ticket: tuple[str, int], estimate: Usage) -> Admission:
        if (admission := self.budget.admit(estimate)) is Admission.GO:
            self.budget.reserve(ticket, estimate)
            self._tickets.add(ticket)
        return admission
