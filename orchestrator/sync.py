"""Blocking twins of the library's functions. They are safe inside a running loop, as in a notebook."""

import contextlib
import contextvars
import functools
import select
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

import anyio

from orchestrator import api
from workers.contract.exceptions import first_leaf

__all__ = ["resume", "run_audit", "run_batch", "run_panel"]

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")
_POLL_SECONDS = 0.1


def _blocking(function: Callable[_Params, Awaitable[_Result]]) -> Callable[_Params, _Result]:
    @functools.wraps(function)
    def twin(*args: _Params.args, **keywords: _Params.kwargs) -> _Result:
        return _in_own_thread(functools.partial(function, *args, **keywords))

    # Pickle finds a function by its module and name, as when a twin is handed to a process pool.
    twin.__module__ = __name__
    return twin


def _in_own_thread(work: Callable[[], Awaitable[_Result]]) -> _Result:
    """Run `work` in a new loop. If the caller is interrupted, it closes its end of a socket, which cancels the work."""
    outcome, ended = Future[_Result](), threading.Event()
    caller_end, loop_end = socket.socketpair()

    def run_loop() -> None:
        try:
            anyio.run(_work_until_closed, loop_end, work, outcome, backend=_backend())
        except BaseException as error:  # noqa: BLE001 - raised in the caller's thread
            outcome.set_exception(first_leaf(error))
        finally:
            loop_end.close()
            ended.set()

    # The context is empty, or anyio would find the caller's loop in it and refuse to start another.
    thread = threading.Thread(target=contextvars.Context().run, args=(run_loop,), name="orchestrate")
    try:
        thread.start()
        _wait_interruptibly(ended)
    finally:
        caller_end.close()
        # A second Ctrl-C must not leave the children half ended.
        while thread.is_alive():
            with contextlib.suppress(KeyboardInterrupt):
                ended.wait()
                thread.join()
    return outcome.result()


def _backend() -> str:
    """gevent and eventlet patch away the system's pollers, which trio cannot do without."""
    return "trio" if hasattr(select, "epoll") or hasattr(select, "kqueue") else "asyncio"


async def _work_until_closed(
    loop_end: socket.socket, work: Callable[[], Awaitable[_Result]], outcome: Future[_Result]
) -> None:
    async with anyio.create_task_group() as tasks:

        async def cancel_when_closed() -> None:
            await anyio.wait_readable(loop_end)
            tasks.cancel_scope.cancel()

        tasks.start_soon(cancel_when_closed)
        outcome.set_result(await work())
        tasks.cancel_scope.cancel()


def _wait_interruptibly(ended: threading.Event) -> None:
    """`asyncio.run` turns Ctrl-C into the cancellation of its task, which is blocked here and would not notice."""
    earlier = _asyncio_cancellations()
    while not ended.wait(_POLL_SECONDS):
        if _asyncio_cancellations() > earlier:
            import asyncio

            raise asyncio.CancelledError


def _asyncio_cancellations() -> int:
    """How often the calling asyncio task has been cancelled; 0 outside one."""
    if asyncio := sys.modules.get("asyncio"):
        with contextlib.suppress(RuntimeError):
            if task := asyncio.current_task():
                return int(task.cancelling())
    return 0


run_audit = _blocking(api.run_audit)
run_batch = _blocking(api.run_batch)
run_panel = _blocking(api.run_panel)
resume = _blocking(api.resume)
