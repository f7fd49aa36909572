"""Starting a batch, and one attempt at it: a few targets are open at a time, and all draw on one budget.

In the batch's journal each target is one job, named by its number. It also has a run folder inside the batch's.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from attrs import evolve

from orchestrator.audit.context import Shared
from orchestrator.batch.auditors import Auditor, check_cluster, open_auditor
from orchestrator.batch.baselines import baseline_topic
from orchestrator.batch.opening import check_batch_options, opening_notes
from orchestrator.batch.report import batch_report, result_of, summarised, targets_of, write_target_reports
from orchestrator.batch.target_audit import Assignment, target_settings
from orchestrator.batch.targets import ParsedTargets
from orchestrator.engine import events
from orchestrator.engine.run import Run, create_run, hold_run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.store import RunFolder, Store
from orchestrator.ledger.baseline import Baseline
from orchestrator.reports.report import Report
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.notes import BASELINE, SETTINGS, settings_of
from orchestrator.runs.run_summary import with_summary_stored
from orchestrator.runs.session import Extensions, Notes, Session, open_session
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from sandbox.base.text import counted
from sandbox.stage import remove_tree
from workers.contract.outcome import Outcome
from workers.scanners.kingfisher import Kingfisher
from workers.scanners.shared_kingfisher import SharedKingfisher


async def start_batch(
    parsed: ParsedTargets, store: Store, flags: Mapping[str, Any], extensions: Extensions, notes: Notes
) -> Report:
    """Returns the batch's summary."""
    targets, settings = parsed.distinct, load_settings(flags)
    all_notes = {**opening_notes(store, targets, settings, extensions), **notes}
    async with open_session(store, settings, None, evolve(extensions, logins=parsed.logins)) as session:
        await check_cluster(session, settings)
        with session.new_run("batch", counted(len(targets), "target"), all_notes) as run:
            await advance(session, run)
            return with_summary_stored(run, batch_report(run.folder, run.state))


async def advance(session: Session, run: Run, only_part: RunFolder | None = None) -> None:
    settings = settings_of(run.state)
    check_batch_options(settings, session.extensions)
    agent = agent_for(settings, session.extensions)
    async with open_auditor(session, settings, run.tell) as auditor:
        try:
            with session.attempt(run, settings, budget_limits(settings, agent)) as engine:
                if agent:
                    run.tell(f"Agent {agent.name}, budget {engine.budget} for the whole batch.", lasting=False)
                if auditor.notice:
                    run.tell(auditor.notice, lasting=False)
                await _audit_all(session, engine, auditor, _assignments(run, settings, only_part))
        finally:
            # Not before the end, since the folder may lie in a target, which must not change under its audit.
            if settings.report_dir:
                folder, formats = Path(settings.report_dir), settings.report_format or ("json",)
                with anyio.CancelScope(shield=True):
                    await anyio.to_thread.run_sync(
                        write_target_reports, run.folder, run.state, folder, formats, session.store.cache
                    )


def _assignments(run: Run, settings: Settings, only_part: RunFolder | None) -> Iterator[Assignment]:
    """The one target that is being resumed, or else every target with work left."""
    own_settings = target_settings(settings)
    for number, target in enumerate(targets_of(run.state), 1):
        if only_part is None:
            is_due = result_of(run.folder, run.state, number, target).resumable
        else:
            is_due = only_part == run.folder.part(number)
        if is_due:
            yield Assignment(number=number, target=target, settings=own_settings)


async def _audit_all(session: Session, engine: Engine, auditor: Auditor, waiting: Iterator[Assignment]) -> None:
    shared = Shared(budget=engine.budget, scanners={Kingfisher: SharedKingfisher()})

    async def audit_in_turn() -> None:
        """Every task that runs this draws from the one iterator."""
        for assignment in waiting:
            try:
                await _audit_one(session, engine.run, auditor, assignment, shared)
            except UsageError as error:
                engine.run.tell(f"{assignment.target} was passed over: {error}.")
            if engine.budget.ran_out:
                engine.stop_for_budget()

    async with engine.task_group() as tasks:
        for _ in range(auditor.at_once):
            tasks.start_soon(audit_in_turn)


async def _audit_one(session: Session, batch: Run, auditor: Auditor, assignment: Assignment, shared: Shared) -> None:
    await anyio.lowlevel.checkpoint()
    job, name, began = str(assignment.number), str(assignment.target), batch.elapsed
    folder = batch.folder.part(assignment.number)
    if not folder.journal.exists():
        remove_tree(folder.path)
        notes = {SETTINGS: assignment.settings, BASELINE: batch.state.note(baseline_topic(assignment.number), Baseline)}
        create_run(session.store, kind="audit", target=name, notes=notes, folder=folder)
    batch.record(events.JobStarted(job=job, source=name))

    def count_spend(event: events.Event) -> None:
        if isinstance(event, events.Spent):
            batch.record(evolve(event, job=job))

    with hold_run(folder, count_spend) as run:
        try:
            await auditor.audit(session, run, assignment, shared)
        finally:
            outcome = Outcome().attach(summarised(folder, run.state))
            seconds = round(batch.elapsed - began, 3)
            batch.record(events.JobFinished(job=job, source=name, key="", outcome=outcome, seconds=seconds))
