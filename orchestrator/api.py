"""The library's four functions. They install no signal handler, configure no logging and print nothing."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from orchestrator.batch.targets import parse_targets
from orchestrator.engine.host import in_own_task
from orchestrator.engine.run import Listener
from orchestrator.engine.store import Store
from orchestrator.reports.report import Report
from orchestrator.runs import keywords
from orchestrator.runs.notes import settings_of
from orchestrator.settings.table import AUDIT_TOPICS, PANEL_TOPICS, Topic
from orchestrator.stored_runs import resuming
from sandbox.base.errors import UsageError
from workers.scanners.contract import Scanner

if TYPE_CHECKING:
    from distributed import Client

    from orchestrator.panel.gate import Gate
    from workers.agents.contract import Agent

StrPath = str | os.PathLike[str]


@in_own_task
async def run_audit(
    path: StrPath = ".",
    *,
    state_dir: StrPath | None = None,
    agent: "str | Agent | None" = None,
    scanners: Iterable[Scanner] = (),
    on_event: Listener | None = None,
    **options: Any,
) -> Report:
    """Audit the folder or file `path`. The keywords in `options` mirror the flags of `orchestrate run`.

    With `base`, a ref, or `staged`, only what the change brings can fail it. A `Path` as `base` is a folder.

    Bad input raises `UsageError`. Cancelling the call ends every child and leaves a run that `resume` can finish.
    """
    from orchestrator.audit.attempt import start_audit

    flags, extensions = keywords.divide(options, agent=agent, scanners=scanners, on_event=on_event)
    keywords.refuse_other_topics(flags, AUDIT_TOPICS, "run_audit")
    return await start_audit(path, Store.at(state_dir), flags, extensions, {})


@in_own_task
async def run_panel(
    repo: StrPath = ".",
    *,
    state_dir: StrPath | None = None,
    agent: "str | Agent | None" = None,
    scanners: bool | Iterable[Scanner] = (),
    gate: "str | Gate | None" = None,
    on_event: Listener | None = None,
    **options: Any,
) -> Report:
    """Convene a panel on one of `base`, `staged`, `working_tree` and `paths`. Keywords mirror `orchestrate panel`.

    `scanners` is True for the default ones, or your own. `gate` is asked between epochs; without one, nothing waits.
    """
    from orchestrator.panel.attempt import start_panel

    flags, extensions = keywords.divide(options, agent=agent, scanners=scanners, on_event=on_event, gate=gate)
    keywords.refuse_other_topics(flags, PANEL_TOPICS, "run_panel")
    return await start_panel(repo, Store.at(state_dir), flags, extensions, {})


@in_own_task
async def run_batch(
    targets: Iterable[StrPath],
    *,
    state_dir: StrPath | None = None,
    agent: "str | Agent | None" = None,
    scanners: Iterable[Scanner] = (),
    on_event: Listener | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> list[Report]:
    """Audit folders and git URLs with one pool and one budget, here or on the workers of a Dask `client`.

    There is one report for each target, in order. That of a target which could not be audited is INCOMPLETE.
    """
    from orchestrator.batch.attempt import start_batch

    if isinstance(targets, str | os.PathLike):
        raise UsageError("run_batch takes a list of targets; for one folder, use run_audit")
    flags, extensions = keywords.divide(options, agent=agent, scanners=scanners, on_event=on_event, client=client)
    keywords.refuse_other_topics(flags, (*AUDIT_TOPICS, Topic.BATCH), "run_batch")
    parsed = parse_targets(targets)
    if not parsed.as_given:
        return []
    summary = await start_batch(parsed, Store.at(state_dir), flags, extensions, {})
    reports = await anyio.to_thread.run_sync(list, summary.target_reports)
    by_target = dict(zip(parsed.distinct, reports, strict=True))
    return [by_target[target] for target in parsed.as_given]


@in_own_task
async def resume(
    run_id: str | None = None,
    *,
    state_dir: StrPath | None = None,
    acknowledge: Sequence[str] = (),
    gate: "str | Gate | None" = None,
    agent: "str | Agent | None" = None,
    scanners: bool | Iterable[Scanner] = (),
    on_event: Listener | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> Report:
    """Continue a run, by default the latest unfinished one, with its original options.

    Limits may be given anew. Any other setting may only be repeated unchanged.
    """
    if options.pop("no_input", False):
        gate = None
    flags, extensions = keywords.divide(
        options, agent=agent, scanners=scanners, on_event=on_event, gate=gate, client=client
    )
    store = Store.at(state_dir)
    folder = resuming.run_to_resume(store, run_id)
    changes = keywords.without_repeats(flags, settings_of(folder.load()))
    issue_ids = [acknowledge] if isinstance(acknowledge, str) else acknowledge
    return await resuming.resume(store, folder, changes, issue_ids, extensions)
