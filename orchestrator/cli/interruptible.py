"""Runs async work from a command so that a signal cancels it, and its clean-up still happens."""

import signal
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import click

T = TypeVar("T")


class Ending(Generic[T]):
    result: T | None = None
    error: Exception | None = None
    signal_number: int = 0


def run_under_signals(work: Callable[..., Awaitable[T]], *args: Any) -> Ending[T]:
    """The work's result, or else the signal that cancelled it. Its error is raised."""
    import anyio

    ending = anyio.run(_under_signals, work, args, backend="trio")
    if ending.error:
        raise ending.error
    return ending


def run_interruptibly(work: Callable[..., Awaitable[T]], *args: Any) -> T:
    """For work that leaves nothing to resume: after a signal, exit with 128 plus its number."""
    ending = run_under_signals(work, *args)
    if ending.result is None:
        click.echo("orchestrate: interrupted", err=True)
        raise click.exceptions.Exit(128 + ending.signal_number)
    return ending.result


async def _under_signals(work: Callable[..., Awaitable[T]], args: tuple[Any, ...]) -> Ending[T]:
    """The receiver stays open until clean-up has ended, since a second signal would otherwise cut it short."""
    import anyio

    ending = Ending[T]()
    # Under nohup, SIGHUP stays ignored.
    hangup = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN else []
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hangup) as signals:
        async with anyio.create_task_group() as tasks:
            scope = anyio.CancelScope()

            async def watch() -> None:
                async for number in signals:
                    ending.signal_number = ending.signal_number or number
                    scope.cancel()

            tasks.start_soon(watch)
            try:
                with scope:
                    ending.result = await work(*args)
            except Exception as error:  # noqa: BLE001 - raised again outside the task group, which would wrap it
                ending.error = error
            tasks.cancel_scope.cancel()
    return ending
