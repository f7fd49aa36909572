"""Runs async work from a command so that a signal cancels it, and its clean-up still happens."""

import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import click

from orchestrator.cli.stderr import complain

_Result = TypeVar("_Result")


class SignalledError(Exception):
    """A signal cancelled the work, which has cleaned up after itself."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.exit_code = 128 + number
        """As a shell reports a process that the signal ended."""


def run_under_signals(work: Callable[..., Awaitable[_Result]], *args: Any) -> _Result:
    """The work's result. It raises the work's error, or SignalledError."""
    import anyio

    return anyio.run(_under_signals, partial(work, *args), backend="trio")


def run_interruptibly(work: Callable[..., Awaitable[_Result]], *args: Any) -> _Result:
    """For work that leaves nothing to resume: after a signal, the command exits."""
    try:
        return run_under_signals(work, *args)
    except SignalledError as signalled:
        complain("interrupted")
        raise click.exceptions.Exit(signalled.exit_code) from None


async def _under_signals(work: Callable[[], Awaitable[_Result]]) -> _Result:
    """The receiver stays open until clean-up has ended, since a second signal would otherwise cut it short."""
    import anyio

    working = anyio.CancelScope()
    received: list[int] = []
    failure: Exception | None = None

    async def cancel_on(signals: AsyncIterator[int]) -> None:
        async for number in signals:
            received.append(number)
            working.cancel()

    with anyio.open_signal_receiver(*_stopping_signals()) as signals:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel_on, signals)
            try:
                with working:
                    return await work()
            except Exception as error:  # noqa: BLE001 - raised again outside the task group, which would wrap it
                failure = error
            finally:
                tasks.cancel_scope.cancel()
    raise failure or SignalledError(received[0])


def _stopping_signals() -> list[signal.Signals]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, SIGHUP stays ignored.
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers
