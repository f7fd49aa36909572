"""Progress on stderr: a live view on a terminal, plain lines elsewhere, or a structured log of every event."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import click

from orchestrator.cli.stderr import say
from orchestrator.engine import events
from orchestrator.engine.run import Listener
from orchestrator.reports.model import TargetResult
from sandbox.base.text import counted, dollars, json_without_runner_commands, printable, without_runner_commands
from workers.contract.outcome import Status, Usage

_Command = TypeVar("_Command", bound=Callable[..., Any])
_RUNNING_SHOWN = 10
_TOO_BULKY_TO_LOG = ("value", "jobs", "key")


def progress_options(command: _Command) -> _Command:
    quiet = click.option(
        "-q", "--quiet", "progress", flag_value="quiet", help="Print the run id and notices, but no jobs."
    )
    verbose = click.option("-v", "--verbose", "progress", flag_value="log", help="Log every event of the run.")
    return quiet(verbose(command))


class _Running(NamedTuple):
    label: str
    since: float


class Progress:
    """Follows the events, and says what is worth a line."""

    def __init__(self, write: Callable[[str], None], *, each_job: bool) -> None:
        self.run_id: str | None = None
        self.paused: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
        """Frees the terminal, for as long as a person is being asked something."""
        self.on_start: Callable[[str], None] = lambda run_id: None
        self._write = write
        self._each_job = each_job
        self._is_batch = False
        self._running: dict[str, _Running] = {}
        self._finished = 0
        self._findings = 0
        self._usage = Usage()

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self.run_id, self._is_batch = event.run_id, event.kind == "batch"
                self.on_start(event.run_id)
                self._write(f"{event.run_id}: {event.kind} of {event.target}")
            case events.Notice():
                self._write(event.text)
            case events.Stopping(reason="UGLY"):
                self._write(f"Stopping: UGLY: {event.detail}")
            case events.Stopping():
                self._write(f"Stopping: {event.detail}")
            case events.JobStarted():
                self._running[event.job] = _Running(_label(event.job, event.source), time.monotonic())
            case events.JobCut():
                self._running.pop(event.job, None)
            case events.Spent():
                self._usage += event.usage
            case events.JobFinished():
                self._job_finished(event)

    def _job_finished(self, event: events.JobFinished) -> None:
        outcome, label = event.outcome, _label(event.job, event.source)
        self._running.pop(event.job, None)
        self._finished += 1
        self._findings += len(outcome.findings)
        if outcome.status is Status.FAILED:
            self._write(f"  {label}: failed: {outcome.detail}")
        elif self._each_job and not event.cached:
            found = counted(len(outcome.findings), "finding")
            result = outcome.attached(TargetResult).verdict if self._is_batch else found
            self._write(f"  {label}: {result}, {event.seconds:.1f} s")

    def view(self) -> str:
        """Called from the drawing thread, hence the copy."""
        running, now = list(self._running.copy().values()), time.monotonic()
        totals = [f"{counted(self._finished, 'target' if self._is_batch else 'job')} done", f"{len(running)} running"]
        if not self._is_batch:
            totals.append(counted(self._findings, "finding"))
        if self._usage.tokens:
            totals.append(counted(self._usage.tokens, "token"))
        if self._usage.cost_usd:
            totals.append(dollars(self._usage.cost_usd))
        jobs = [f"  {_safe(job.label)}  {now - job.since:.0f} s" for job in running[:_RUNNING_SHOWN]]
        return "\n".join([", ".join(totals), *jobs])


def _safe(line: str) -> str:
    """Some CI runners give a job a terminal."""
    return without_runner_commands(printable(line))


def _label(job: str, source: str) -> str:
    """A job's id begins with its phase, its epoch, or its target's number."""
    return f"{job.partition('.')[0]} {source}"


@contextlib.contextmanager
def showing_progress(mode: str | None) -> Iterator[tuple[Progress, Listener]]:
    """`mode` is what `progress_options` gave: quiet, log or None. The listener feeds the `Progress`."""
    if mode == "log":
        progress = Progress(lambda _: None, each_job=False)
        yield progress, _logging(progress)
    elif mode is None and sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        with _live_view() as progress:
            yield progress, progress
    else:
        progress = Progress(say, each_job=mode is None)
        yield progress, progress


@contextlib.contextmanager
def _live_view() -> Iterator[Progress]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True, highlight=False), Spinner("dots")
    progress = Progress(lambda line: console.print(Text(_safe(line)), soft_wrap=True), each_job=False)

    def current() -> Spinner:
        spinner.update(text=Text(progress.view()))
        return spinner

    live = Live(get_renderable=current, console=console, transient=True, redirect_stdout=False, refresh_per_second=8)

    @contextlib.contextmanager
    def paused() -> Iterator[None]:
        live.stop()
        yield
        live.start()

    progress.paused = paused
    with live:
        yield progress


def _logging(progress: Progress) -> Listener:
    import structlog

    from workers.contract.records import converter

    renderer = (
        structlog.dev.ConsoleRenderer(colors=False) if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    disarm = without_runner_commands if sys.stderr.isatty() else json_without_runner_commands
    processors: list[Any] = [structlog.processors.TimeStamper(fmt="iso"), renderer, lambda _, __, line: disarm(line)]
    log = structlog.wrap_logger(structlog.PrintLogger(sys.stderr), processors=processors)

    def listen(event: events.Event) -> None:
        progress(event)
        fields = converter.unstructure(event)
        outcome = fields.pop("outcome", None) or {}
        fields |= {name: outcome[name] for name in ("status", "reason", "detail") if name in outcome}
        shown = {
            name: printable(value) if isinstance(value, str) else value
            for name, value in fields.items()
            if name not in _TOO_BULKY_TO_LOG
        }
        log.info(type(event).__name__, **shown)

    return listen
