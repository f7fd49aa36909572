"""Runs a library call for the command line: with progress, under signals, to a report and an exit code."""

import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
from attrs import define

from orchestrator import kinds
from orchestrator.cli.output import Destination, Output
from orchestrator.cli.progress import say, showing_progress
from orchestrator.engine.run import Listener
from orchestrator.engine.state import RunState
from orchestrator.engine.store import Store
from orchestrator.reports.model import Report

_DELIVERY = "delivery"


def delivery_note(destination: Destination) -> dict[str, object]:
    """Where the report goes is one of the options that `resume` remembers."""
    files = [[str(output.path.absolute()), output.format] for output in destination.files]
    return {_DELIVERY: {"stdout": destination.stdout_format, "files": files}}


def remembered_destination(state: RunState) -> Destination:
    delivery = state.notes.get(_DELIVERY) or {"stdout": "text", "files": []}
    # A descriptor or a device belonged to the process that stopped.
    files = [Output(Path(path), name) for path, name in delivery["files"] if not path.startswith(("/dev/", "/proc/"))]
    for path, name in files:
        Destination.checked(name, [path])
    return Destination(delivery["stdout"], tuple(files))


@define
class _Ending:
    report: Report | None = None
    error: Exception | None = None
    signal_number: int = 0


def drive(
    call: Callable[[Listener], Awaitable[Report]], store: Store, destination: Destination, progress_mode: str | None
) -> int:
    with showing_progress(progress_mode) as (progress, listener):
        ending = anyio.run(_under_signals, call, listener, backend="trio")
    if ending.error:
        raise ending.error
    if ending.report:
        return destination.emit(ending.report)
    if progress.run_id:
        destination.emit(kinds.report_of(store.find(progress.run_id)))
        say(f"orchestrate: interrupted; continue with `orchestrate resume {progress.run_id}`")
    return 128 + ending.signal_number


async def _under_signals(call: Callable[[Listener], Awaitable[Report]], listener: Listener) -> _Ending:
    """The receiver stays open until clean-up has ended, since a second signal would otherwise cut it short."""
    ending = _Ending()
    # Under nohup, SIGHUP stays ignored.
    hangup = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN else []
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hangup) as signals:
        async with anyio.create_task_group() as tasks:
            work = anyio.CancelScope()

            async def watch() -> None:
                async for number in signals:
                    ending.signal_number = ending.signal_number or number
                    work.cancel()

            tasks.start_soon(watch)
            try:
                with work:
                    ending.report = await call(listener)
            except Exception as error:  # noqa: BLE001 - raised again outside the task group, which would wrap it
                ending.error = error
            tasks.cancel_scope.cancel()
    return ending
