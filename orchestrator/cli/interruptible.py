"""Running async work from a command so that a signal cancels it, and its cleanup still happens."""

import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import click

T = TypeVar("T")


def run_interruptibly(work: Callable[..., Awaitable[T]], *args: Any) -> T:
    """After a signal, exits with 128 plus its number."""
    import anyio

    received: list[int] = []

    async def cancel_at(signals: AsyncIterator[int], scope: anyio.CancelScope) -> None:
        async for number in signals:
            received.append(number)
            scope.cancel()

    async def supervised() -> T:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(cancel_at, signals, tasks.cancel_scope)
                result = await work(*args)
                tasks.cancel_scope.cancel()
                return result
        click.echo("orchestrate: interrupted", err=True)
        raise click.exceptions.Exit(128 + received[0])

    try:
        return anyio.run(supervised, backend="trio")
    except ExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        raise group.exceptions[0] from None
