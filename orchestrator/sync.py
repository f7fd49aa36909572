"""Blocking twins of the library's functions. They are safe inside a running loop, as in a notebook."""

import contextlib
import contextvars
import functools
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

import anyio

from orchestrator import api
from workers.mishaps import first_leaf

__all__ = ["resume", "run_audit", "run_batch", "run_panel"]

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")
_LOOK_SECONDS = 0.1


def _blocking(function: Callable[_Params, Awaitable[_Result]]) -> Callable[_Params, _Result]:
    @functools.wraps(function)
    def twin(*args: _Params.args, **keywords: _Params.kwargs) -> _Result:
        return _in_own_thread(functools.partial(function, *args, **keywords))

    return twin


def _in_own_thread(work: Callable[[], Awaitable[_Result]]) -> _Result:
    """The thread gets an empty context, or anyio would find the caller's loop in it and refuse to start another."""
    outcome, ended = Future[_Result](), threading.Event()
    ours, theirs = socket.socketpair()

    def host() -> None:
        try:
            anyio.run(_until_closed, theirs, work, outcome, backend="trio")
        except BaseException as error:  # noqa: BLE001 - raised in the caller's thread
            outcome.set_exception(first_leaf(error))
        finally:
            theirs.close()
            ended.set()

    thread = threading.Thread(target=contextvars.Context().run, args=(host,), name="orchestrate")
    try:
        thread.start()
        _wait(ended)
    finally:
        ours.close()
        # A second Ctrl-C must not leave the children half ended.
        while thread.is_alive():
            with contextlib.suppress(KeyboardInterrupt):
                ended.wait()
                thread.join()
    return outcome.result()


async def _until_closed(line: socket.socket, work: Callable[[], Awaitable[_Result]], outcome: Future[_Result]) -> None:
    async with anyio.create_task_group() as tasks:

        async def watch() -> None:
            await anyio.wait_readable(line)
            tasks.cancel_scope.cancel()

        tasks.start_soon(watch)
        outcome.set_result(await work())
        tasks.cancel_scope.cancel()


def _wait(ended: threading.Event) -> None:
    """`asyncio.run` turns Ctrl-C into the cancellation of its task, which is blocked here and would not notice."""
    asyncio, task = sys.modules.get("asyncio"), None
    with contextlib.suppress(RuntimeError):
        task = asyncio.current_task() if asyncio else None
    earlier = task.cancelling() if task else 0
    while not ended.wait(_LOOK_SECONDS):
        if asyncio and task and task.cancelling() > earlier:
            raise asyncio.CancelledError


run_audit = _blocking(api.run_audit)
run_batch = _blocking(api.run_batch)
run_panel = _blocking(api.run_panel)
resume = _blocking(api.resume)
