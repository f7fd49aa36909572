"""Hands each target to Dask as one task, and serves that task until it ends."""

import contextlib
import logging
import math
import pkgutil
import uuid
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from attrs import define, field
from distributed import Client, Future, KilledWorker, Queue

from orchestrator.audit.context import Shared
from orchestrator.batch.cluster.service import TargetService, check_version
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

_CLIENT_LOG = logging.getLogger("distributed.client")
_CONNECT_SECONDS = 10
_WIND_DOWN_SECONDS = 15
_MOST_TRIES = 3
_LOST = "the Dask scheduler was lost; start it again"
_SILENCE = "its Dask worker stopped because this process, paused or cut off, did not answer in time"


@define
class Cluster:
    _client: Client
    threads: int
    _tell: Callable[[str], None]
    _is_lost: bool = field(default=False, init=False)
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
                await self._serve_until_done(service)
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

    async def _serve_until_done(self, service: TargetService) -> None:
        tries = 1
        while await self._serve(service) and not service.closing:
            if tries == _MOST_TRIES:
                raise UsageError(f"{_SILENCE}, {tries} times; check this machine's load and network")
            tries += 1
            service.holder = None
            self._tell(f"{service.assignment.target} is tried again from its journal: {_SILENCE}.")

    async def _serve(self, service: TargetService) -> bool:
        """Returns whether the worker gave up waiting for an answer."""
        name = f"orchestrate-{uuid.uuid4().hex}"
        inbox, task = await self._call(self._submit, name, service.assignment)
        outboxes: dict[str, Queue] = {}
        try:
            while message := await self._call(inbox.get):
                sender, updates, question = message
                if sender not in outboxes:
                    outboxes[sender] = await self._call(Queue, f"{name}-{sender}", self._client)
                await self._call(outboxes[sender].put, await _answer(service, sender, updates, question))
            return await self._call(_result, task)
        finally:
            with anyio.move_on_after(_CONNECT_SECONDS, shield=True), contextlib.suppress(UsageError):
                await self._call(_release, task, [inbox, *outboxes.values()])

    def _submit(self, name: str, assignment: Assignment) -> "tuple[Queue, Future[bool]]":
        inbox = Queue(name, self._client)
        task = self._client.submit(audit_on_worker, name, to_json(assignment), key=name, pure=False)
        task.add_done_callback(partial(_announce_end, inbox))
        return inbox, task

    async def _call(self, function: Callable[..., _Result], *args: Any) -> _Result:
        """Once the scheduler is lost, no further target waits for a connection to it."""
        if self._is_lost:
            raise UsageError(_LOST)
        try:
            return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True, limiter=self._limiter)
        except OSError as error:
            if not self._is_lost:
                self._is_lost = True
                self._tell(f"The Dask scheduler was lost ({described(error)}).")
            raise UsageError(_LOST) from error


async def _answer(service: TargetService, sender: str, updates: Any, question: Any) -> tuple[bool, Any]:
    """A target that cannot be sent is failed here, and its worker is told to stop."""
    with containing_failure(service.run):
        return await service.answer(sender, updates, question)
    service.holder = None
    return False, None


def _announce_end(inbox: Queue, _: "Future[bool]") -> None:
    """An empty message ends the loop that serves the task."""
    with contextlib.suppress(Exception):
        inbox.put("")


def _result(task: "Future[bool]") -> bool:
    try:
        return bool(task.result())
    except KilledWorker as error:
        raise UsageError("every Dask worker that took this target up died; see their logs") from error
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"its Dask task raised {described(error)}; see the worker's log") from error


def _release(task: "Future[bool]", queues: list[Queue]) -> None:
    if not task.done():
        task.cancel()
    for queue in queues:
        queue.close()


@contextlib.asynccontextmanager
async def open_cluster(
    extensions: Extensions, settings: Settings, tell: Callable[[str], None]
) -> AsyncIterator[Cluster]:
    if extensions.agent or extensions.scanners:
        raise UsageError("an agent or scanner object may hold a credential, so it is not sent; use an entry point")
    with anyio.CancelScope(shield=True):
        client, threads = await anyio.to_thread.run_sync(_connect, extensions.client, settings.scheduler)

    def has_no_traceback(record: logging.LogRecord) -> bool:
        """Dask logs its failed attempts to reconnect, which we report in one line."""
        return not record.exc_info

    _CLIENT_LOG.addFilter(has_no_traceback)
    try:
        await anyio.to_thread.run_sync(_check_workers, client, abandon_on_cancel=True)
        yield Cluster(client, threads, tell)
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(client.close)
        _CLIENT_LOG.removeFilter(has_no_traceback)


def _check_workers(client: Client) -> None:
    """The function is the standard library's, so that any worker can run it. One out of reach is checked later."""
    with contextlib.suppress(OSError):
        versions = client.run(pkgutil.resolve_name, "orchestrator:__version__", on_error="return")
        for address, version in versions.items():
            if not isinstance(version, OSError):
                check_version(f"the Dask worker {address}", version)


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
