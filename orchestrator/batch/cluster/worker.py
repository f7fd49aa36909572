"""The Dask task: audits one target with this machine's own scanners, cache and credentials."""

import json
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread

from orchestrator import __version__
from orchestrator.audit.context import Shared
from orchestrator.batch.cluster.link import POLL_SECONDS, Link, RemoteBudget
from orchestrator.batch.cluster.snapshot import folder_digest, unpack
from orchestrator.batch.target_audit import Assignment, audit_target, scratch_folder
from orchestrator.batch.targets import BatchTarget
from orchestrator.engine import events, journal
from orchestrator.engine.run import hold_run
from orchestrator.engine.store import RunFolder, Store
from orchestrator.runs.session import Session, open_session
from workers.contract.exceptions import first_leaf
from workers.contract.pool import Pool
from workers.contract.records import converter


def audit_on_worker(name: str, assignment: str) -> bool:
    """Returns whether it gave the target up because the coordinator did not answer."""
    try:
        return anyio.run(_work, name, converter.structure(json.loads(assignment), Assignment), backend="trio")
    except ExceptionGroup as group:
        raise first_leaf(group) from group


async def _work(name: str, assignment: Assignment) -> bool:
    link = Link(name)
    try:
        with link.work:
            async with (
                open_session(Store.at(), assignment.settings, None) as session,
                scratch_folder(session) as scratch,
            ):
                await _audit(session, link, assignment, scratch)
    finally:
        link.close()
    return link.timed_out


async def _audit(session: Session, link: Link, assignment: Assignment, scratch: Path) -> None:
    budget, folder = RemoteBudget(link, link.ask("begin", __version__)), RunFolder(scratch / "run")
    await _fetch(link, folder.path)
    checkout = await _copy_unless_shared(link, assignment.target, scratch) if assignment.target.is_folder else None
    with hold_run(folder, partial(_send, link, folder)) as run:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_poll, link, session.pool)
            await audit_target(session, run, assignment, Shared(budget=budget), checkout)
            tasks.cancel_scope.cancel()


async def _fetch(link: Link, folder: Path) -> None:
    archive = folder.with_name(f"{folder.name}.tar")
    await link.download(archive)
    await anyio.to_thread.run_sync(unpack, archive, folder)


async def _copy_unless_shared(link: Link, target: BatchTarget, scratch: Path) -> Path | None:
    must_copy = link.ask("offer", await anyio.to_thread.run_sync(folder_digest, Path(target.place)))
    await anyio.lowlevel.checkpoint()
    if not must_copy:
        return None
    (scratch / "copy").mkdir()
    await _fetch(link, copy := scratch / "copy" / Path(target.place).name)
    return copy


async def _poll(link: Link, pool: Pool) -> None:
    """Learns of a stop, and has waiting jobs ask again, since room in the budget appears on other machines."""
    while True:
        await anyio.sleep(POLL_SECONDS)
        link.ask("poll")
        pool.announce_change()


def _send(link: Link, folder: RunFolder, event: events.Event) -> None:
    if isinstance(event, events.RunStarted):
        return
    if isinstance(event, events.JobFinished):
        for file in folder.job_folder(event.job).glob("*"):
            link.tell("file", event.job, file.name, file.read_bytes())
    link.tell("spend" if isinstance(event, events.Spent) else "event", journal.encode(event))
    if isinstance(event, events.Spent | events.JobFinished):
        link.ask("sync")
