"""Hands each target to Dask as one task, and serves that task until it ends."""

import contextlib
import math
import uuid
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from attrs import field, frozen
from distributed import Client, Future, KilledWorker, Queue

from orchestrator.audit.context import Shared
from orchestrator.batch.cluster.service import TargetService
from orchestrator.batch.cluster.worker import audit_on_worker
from orchestrator.batch.target_audit import Assignment, containing_failure, scratch_folder
from orchestrator.engine.budget import Budget
from orchestrator.engine.run import Run
from orchestrator.engine.state import Stop
from orchestrator.runs.session import Extensions, Session
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from workers.contract.exceptions import described, first_leaf
from workers.contract.records import to_json

_Result = TypeVar("_Result")

_CONNECT_SECONDS = 10
_WIND_DOWN_SECONDS = 15


@frozen
class Cluster:
    _client: Client
    threads: int
    _limiter: anyio.CapacityLimiter = field(factory=lambda: anyio.CapacityLimiter(math.inf), init=False)
    """Each open target blocks a thread on its queue, so anyio's default limit would starve all other threaded work."""

    async def audit(self, session: Session, run: Run, assignment: Assignment, shared: Shared) -> None:
        async with scratch_folder(session) as scratch:
            budget = shared.budget or Budget()
            service = TargetService(run=run, assignment=assignment, budget=budget, pool=session.pool, scratch=scratch)
            try:
                with containing_failure(run):
                    await self._serve_to_the_end(service)
            except anyio.get_cancelled_exc_class():
                run.stop(Stop.INTERRUPTED, "the run was interrupted")
                raise
            finally:
                service.release_all()

    async def _serve_to_the_end(self, service: TargetService) -> None:
        """When cancelled, it serves a little longer, so that the worker can end its children and report that."""
        serving, served = anyio.CancelScope(shield=True), anyio.Event()

        async def serve() -> None:
            with serving:
                await self._serve(service)
            served.set()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(serve)
                try:
                    await served.wait()
                finally:
                    service.closing = True
                    serving.deadline = anyio.current_time() + (_WIND_DOWN_SECONDS if service.holder else 0)
        except ExceptionGroup as group:
            raise first_leaf(group) from group

    async def _serve(self, service: TargetService) -> None:
        name = f"orchestrate-{uuid.uuid4().hex}"
        inbox, task = await self._call(self._submit, name, service.assignment)
        outboxes: dict[str, Queue] = {}
        try:
            while message := await self._call(inbox.get):
                sender, updates, question = message
                if sender not in outboxes:
                    outboxes[sender] = await self._call(Queue, f"{name}-{sender}", self._client)
                await self._call(outboxes[sender].put, await _answer(service, sender, updates, question))
            await self._call(_raise_failure, task)
        finally:
            with anyio.move_on_after(_CONNECT_SECONDS, shield=True), contextlib.suppress(UsageError):
                await self._call(_release, task, [inbox, *outboxes.values()])

    def _submit(self, name: str, assignment: Assignment) -> "tuple[Queue, Future[None]]":
        inbox = Queue(name, self._client)
        task = self._client.submit(audit_on_worker, name, to_json(assignment), key=name, pure=False)
        task.add_done_callback(partial(_announce_end, inbox))
        return inbox, task

    async def _call(self, function: Callable[..., _Result], *args: Any) -> _Result:
        try:
            return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True, limiter=self._limiter)
        except OSError as error:
            raise UsageError(f"the Dask scheduler was lost ({described(error)}); start it again") from error


async def _answer(service: TargetService, sender: str, updates: Any, question: Any) -> tuple[bool, Any]:
    """A target that cannot be sent is failed here, and its worker is told to stop."""
    with containing_failure(service.run):
        return await service.answer(sender, updates, question)
    service.holder = None
    return False, None


def _announce_end(inbox: Queue, _: "Future[None]") -> None:
    """An empty message ends the loop that serves the task."""
    with contextlib.suppress(Exception):
        inbox.put("")


def _raise_failure(task: "Future[None]") -> None:
    try:
        task.result()
    except KilledWorker as error:
        raise UsageError("every Dask worker that took this target up died; see their logs") from error
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"its Dask task raised {described(error)}; see the worker's log") from error


def _release(task: "Future[None]", queues: list[Queue]) -> None:
    if not task.done():
        task.cancel()
    for queue in queues:
        queue.close()


@contextlib.asynccontextmanager
async def open_cluster(extensions: Extensions, settings: Settings) -> AsyncIterator[Cluster]:
    if extensions.agent or extensions.scanners:
        raise UsageError("an agent or scanner object may hold a credential, so it is not sent; use an entry point")
    with anyio.CancelScope(shield=True):
        client, threads = await anyio.to_thread.run_sync(_connect, extensions.client, settings.scheduler)
    try:
        yield Cluster(client, threads)
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(client.close)


def _connect(given: Client | None, address: str | None) -> tuple[Client, int]:
    """A client of our own, since the caller's may be an asynchronous one, and must stay open."""
    security = None
    if given:
        if given.status != "running" or given.scheduler is None:
            raise UsageError("the Dask client is not connected; pass one that is")
        address, security = given.scheduler.address, given.security
    try:
        client = Client(address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)
        return client, sum(client.nthreads().values())
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise UsageError(
            f"cannot reach the Dask scheduler {address} ({described(error)}); check --scheduler"
        ) from error
