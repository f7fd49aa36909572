"""Runs a library call for the command line: with progress, under signals, to a report and an exit code."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from orchestrator import kinds
from orchestrator.cli.interruptible import run_under_signals
from orchestrator.cli.output import Destination, Output
from orchestrator.cli.progress import say, showing_progress
from orchestrator.engine.run import Listener
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder, Store
from orchestrator.reports.model import Report
from orchestrator.session import Extensions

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


def drive_new(
    start: Callable[[Extensions, Mapping[str, object]], Awaitable[Report]],
    store: Store,
    destination: Destination,
    progress_mode: str | None,
) -> int:
    notes = delivery_note(destination)
    return drive(lambda listener: start(Extensions(on_event=listener), notes), store, destination, progress_mode)


def drive(
    call: Callable[[Listener], Awaitable[Report]], store: Store, destination: Destination, progress_mode: str | None
) -> int:
    with contextlib.ExitStack() as debts:
        with showing_progress(progress_mode) as (progress, listener):
            progress.on_start = lambda run_id: _owe_report(store.find(run_id), debts)
            ending = run_under_signals(call, listener)
        if ending.result:
            return destination.emit(ending.result)
        if progress.run_id:
            destination.emit(kinds.report_of(store.find(progress.run_id)))
            say(f"orchestrate: interrupted; continue with `orchestrate resume {progress.run_id}`")
        return 128 + ending.signal_number


def _owe_report(folder: RunFolder, debts: contextlib.ExitStack) -> None:
    with contextlib.suppress(OSError):
        folder.undelivered.touch()
        debts.callback(folder.undelivered.unlink, missing_ok=True)
