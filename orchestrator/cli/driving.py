"""Runs a library call for the command line: with progress, under signals, to a report and an exit code."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.cli.forecast import show_forecast
from orchestrator.cli.interruptible import SignalledError, run_under_signals
from orchestrator.cli.output import Destination, Output
from orchestrator.cli.progress import showing_progress
from orchestrator.cli.stderr import complain
from orchestrator.engine.run import Listener
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder, Store
from orchestrator.reports.report import Report
from orchestrator.review.forecast import Forecast
from orchestrator.runs.session import Extensions
from orchestrator.stored_runs import kinds

if TYPE_CHECKING:
    from orchestrator.panel.gate import Gate

Start = Callable[[Store, Mapping[str, Any], Extensions, Mapping[str, object]], Awaitable[Report]]
"""One of the library's `start_*` functions, with its target filled in."""

_DELIVERY = "delivery"


def delivery_note(destination: Destination) -> dict[str, object]:
    """Where the report goes is one of the options that `resume` remembers."""
    files = [[str(output.path.absolute()), output.format] for output in destination.files]
    return {_DELIVERY: {"stdout": destination.stdout_format, "files": files}}


def remembered_destination(state: RunState) -> Destination:
    delivery = state.notes.get(_DELIVERY) or {"stdout": "text", "files": []}
    # A descriptor or a device belonged to the process that stopped.
    files = [Output(Path(path), name) for path, name in delivery["files"] if not path.startswith(("/dev/", "/proc/"))]
    # Refuses, before any work, a file that can no longer be written.
    for output in files:
        Destination.checked(output.format, [output.path])
    return Destination(delivery["stdout"], tuple(files))


def launch(
    start: Start,
    forecast: Callable[[Store, Mapping[str, Any]], Awaitable[Forecast]],
    gate_for: "Callable[[Listener], Gate | None]" = lambda _: None,
    *,
    output_format: str | None,
    outputs: tuple[Path, ...],
    dry_run: bool,
    state_dir: Path | None,
    progress: str | None,
    **flags: Any,
) -> int:
    """Start a new run, or with --dry-run print its forecast. The keywords are the command's options."""
    store, destination = Store.at(state_dir), Destination.checked(output_format, outputs)
    if dry_run:
        return show_forecast(lambda: forecast(store, flags), destination)

    def call(listener: Listener) -> Awaitable[Report]:
        extensions = Extensions(on_event=listener, gate=gate_for(listener), outputs=destination.paths)
        return start(store, flags, extensions, delivery_note(destination))

    return drive(call, store, destination, progress)


def drive(
    call: Callable[[Listener], Awaitable[Report]], store: Store, destination: Destination, progress_mode: str | None
) -> int:
    """After a signal, the report so far is written all the same."""
    with contextlib.ExitStack() as until_delivered:
        try:
            with showing_progress(progress_mode) as (progress, listener):
                progress.on_start = lambda run_id: _mark_undelivered(store.find(run_id), until_delivered)
                report = run_under_signals(call, listener)
        except SignalledError as signalled:
            if progress.run_id:
                destination.emit(kinds.report_of(store.find(progress.run_id)), store.root)
                complain(f"interrupted; continue with `orchestrate resume {progress.run_id}`")
            return signalled.exit_code
        return destination.emit(report, store.root)


def _mark_undelivered(folder: RunFolder, until: contextlib.ExitStack) -> None:
    """If the process is killed between its last job and its report, the mark makes a plain `resume` find the run."""
    with contextlib.suppress(OSError):
        folder.undelivered.touch()
        until.callback(folder.undelivered.unlink, missing_ok=True)
