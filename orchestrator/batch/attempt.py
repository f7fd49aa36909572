"""Starting a batch, and one attempt at it: a few targets are open at a time, and all draw on one budget."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import evolve

from orchestrator import tally
from orchestrator.audit import attempt as audit
from orchestrator.batch.member import Assignment, audit_target, target_settings
from orchestrator.batch.report import TARGETS, batch_report, result_of, summarised, targets_of, write_target_reports
from orchestrator.batch.targets import BatchTarget
from orchestrator.engine import events
from orchestrator.engine.run import Run, create_run, hold_run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import Stop
from orchestrator.engine.store import Store
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.session import Extensions, Session, grants_for
from orchestrator.settings.table import Settings
from sandbox.errors import UsageError
from sandbox.stage import remove_tree
from workers.mishaps import first_leaf
from workers.outcome import Outcome
from workers.pool import cpu_count
from workers.records import converter
from workers.scanners.carpool import CarpoolKingfisher
from workers.scanners.kingfisher import Kingfisher

Auditor = Callable[[Session, Run, Assignment], Awaitable[None]]

_FEWEST_OPEN, _MOST_OPEN = 10, 32


def opening_notes(
    store: Store, targets: Sequence[BatchTarget], settings: Settings, extensions: Extensions
) -> dict[str, object]:
    """Refuse now whatever would go wrong for every target alike."""
    if settings.baseline or settings.imports:
        raise UsageError("--baseline and --import belong to one target; use them with `orchestrate run`")
    for root in (Path(target.place) for target in targets if target.is_folder):
        if store.root.is_relative_to(root):
            store.prepare(root)
        grants_for(settings, root)
    notes = audit.opening_notes(Path(), settings, extensions)
    _check_options(settings, extensions)
    return {tally.SETTINGS: notes[tally.SETTINGS], TARGETS: targets}


def _check_options(settings: Settings, extensions: Extensions) -> None:
    budget_limits(target_settings(settings), agent_for(settings, extensions))
    if settings.report_format and not settings.report_dir:
        raise UsageError("--report-format is for the reports of the targets; add --report-dir")
    if settings.report_dir:
        try:
            Path(settings.report_dir).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=settings.report_dir).close()
        except OSError as error:
            raise UsageError(
                f"cannot write to --report-dir {settings.report_dir}: {error.strerror}; name another"
            ) from error


async def check_cluster(session: Session, settings: Settings) -> None:
    """Before a run exists, so that a mistyped address leaves nothing to resume."""
    async with _auditors(session, settings):
        pass


async def advance(session: Session, run: Run) -> None:
    settings, targets = tally.settings_of(run.state), targets_of(run.state)
    _check_options(settings, session.extensions)
    agent = agent_for(settings, session.extensions)
    async with _auditors(session, settings) as (auditor, at_once):
        try:
            with session.attempt(run, settings, budget_limits(settings, agent)) as engine:
                if agent:
                    run.tell(f"Agent {agent.name}, budget {engine.budget} for the whole batch.", lasting=False)
                shared = evolve(session, shared_budget=engine.budget, shared_scanners={Kingfisher: CarpoolKingfisher()})
                await _audit_all(shared, engine, auditor, at_once, _assignments(session, run, settings, targets))
        finally:
            # Not before the end, since the folder may lie in a target, which must not change under its audit.
            if settings.report_dir:
                report, formats = batch_report(run.folder, run.state), settings.report_format or ("json",)
                with anyio.CancelScope(shield=True):
                    folder = Path(settings.report_dir)
                    await anyio.to_thread.run_sync(write_target_reports, report, folder, formats, targets)


@contextlib.asynccontextmanager
async def _auditors(session: Session, settings: Settings) -> AsyncIterator[tuple[Auditor, int]]:
    """Who audits a target, and how many may be open at once: enough to keep the pool busy, and no more."""
    if session.extensions.client is None and (settings.scheduler or "none").lower() == "none":
        yield audit_target, min(max(_FEWEST_OPEN, settings.jobs or 2 * cpu_count()), _MOST_OPEN)
        return
    try:
        from orchestrator.batch.cluster.coordinator import open_cluster
    except ModuleNotFoundError as error:
        raise UsageError("--scheduler needs Dask; install orchestrate-audit[dask]") from error
    async with open_cluster(session.extensions, settings) as cluster:
        yield cluster.audit, cluster.slots


def _assignments(
    session: Session, run: Run, settings: Settings, targets: Sequence[BatchTarget]
) -> Iterator[Assignment]:
    own = target_settings(settings)
    for number, target in enumerate(targets, 1):
        named = session.only_part == run.folder.part(number)
        if named or (session.only_part is None and result_of(run.folder, run.state, number, target).resumable):
            yield Assignment(number=number, target=target, settings=own)


async def _audit_all(
    session: Session, engine: Engine, auditor: Auditor, at_once: int, waiting: Iterator[Assignment]
) -> None:
    run = engine.run

    async def take_turns() -> None:
        for assignment in waiting:
            try:
                await _audit_one(session, run, auditor, assignment)
            except UsageError as error:
                run.tell(f"{assignment.target} was passed over: {error}.")
            if engine.budget.ran_out:
                run.stop(Stop.BUDGET, f"its budget of {engine.budget} does not cover every call")

    try:
        with anyio.move_on_after(engine.time_budget - run.elapsed) as deadline:
            async with anyio.create_task_group() as tasks:
                for _ in range(at_once):
                    tasks.start_soon(take_turns)
    except anyio.get_cancelled_exc_class():
        run.stop(Stop.INTERRUPTED, "it was interrupted")
        raise
    except ExceptionGroup as group:
        raise first_leaf(group) from group
    if deadline.cancelled_caught:
        run.stop(Stop.BUDGET, f"its time budget of {engine.time_budget:g} s ran out")


async def _audit_one(session: Session, batch: Run, auditor: Auditor, assignment: Assignment) -> None:
    await anyio.lowlevel.checkpoint()
    job, name, began = str(assignment.number), str(assignment.target), batch.elapsed
    folder = batch.folder.part(assignment.number)
    if not folder.journal.exists():
        remove_tree(folder.path)
        notes = {tally.SETTINGS: assignment.settings}
        create_run(session.store, kind="audit", target=name, notes=notes, folder=folder)
    batch.record(events.JobStarted(job=job, source=name))

    def count_spend(event: events.Event) -> None:
        if isinstance(event, events.Spent):
            batch.record(evolve(event, job=job))

    with hold_run(folder, count_spend) as run:
        try:
            await auditor(session, run, assignment)
        finally:
            outcome = Outcome(data=converter.unstructure(summarised(folder, run.state)))
            seconds = round(batch.elapsed - began, 3)
            batch.record(events.JobFinished(job=job, source=name, key="", outcome=outcome, seconds=seconds))
