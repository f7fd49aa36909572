"""The library. It installs no signal handler, configures no logging and prints nothing."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import anyio.to_thread
from attrs import evolve

from orchestrator import lifecycle
from orchestrator.engine.run import Listener
from orchestrator.engine.store import Store
from orchestrator.reports.model import Report
from orchestrator.session import Extensions, existing_folder, open_session
from orchestrator.settings.layers import load_settings
from orchestrator.shelter import sheltered
from sandbox.errors import UsageError
from sandbox.text import counted
from workers.scanners.contract import Scanner

if TYPE_CHECKING:
    from distributed import Client

    from orchestrator.panel.gate import Gate
    from workers.agents.contract import Agent

StrPath = str | os.PathLike[str]


@sheltered
async def run_audit(
    path: StrPath = ".",
    *,
    state_dir: StrPath | None = None,
    agent: "str | Agent | None" = None,
    scanners: Iterable[Scanner] = (),
    on_event: Listener | None = None,
    **options: Any,
) -> Report:
    """Audit the folder `path`. The keywords in `options` mirror the flags of `orchestrate run`.

    Bad input raises `UsageError`. Cancelling the call ends every child and leaves a run that `resume` can finish.
    """
    flags, extensions = split_agent(options, agent, scanners=tuple(scanners), on_event=on_event)
    return await start_audit(path, Store.at(state_dir), flags, extensions)


async def start_audit(
    path: StrPath, store: Store, flags: Mapping[str, Any], extensions: Extensions, notes: Mapping[str, object] = {}
) -> Report:
    from orchestrator.audit.attempt import opening_notes
    from orchestrator.audit.trust import with_trusted_file

    root = existing_folder(path)
    settings = load_settings(flags, root)
    async with open_session(store, settings, root, extensions) as session:
        opening = {**opening_notes(root, await with_trusted_file(settings, root, session.pool), extensions), **notes}
        return await lifecycle.start(session, kind="audit", target=root, notes=opening)


@sheltered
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
    name, gate = (gate, None) if isinstance(gate, str) else (None, gate)
    defaults, own = (scanners, ()) if isinstance(scanners, bool) else (None, tuple(scanners))
    flags, extensions = split_agent(
        {**options, "scanners": defaults, "gate": name}, agent, scanners=own, gate=gate, on_event=on_event
    )
    return await start_panel(repo, Store.at(state_dir), flags, extensions)


async def start_panel(
    repo: StrPath, store: Store, flags: Mapping[str, Any], extensions: Extensions, notes: Mapping[str, object] = {}
) -> Report:
    from orchestrator.panel.opening import open_panel

    async with open_panel(repo, store, flags, extensions) as opening:
        all_notes = {**opening.notes(), **notes}
        return await lifecycle.start(opening.session, kind="panel", target=opening.root, notes=all_notes)


@sheltered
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
    from orchestrator.batch.targets import parse_targets

    if isinstance(targets, str | os.PathLike):
        raise UsageError("run_batch takes a list of targets; for one folder, use run_audit")
    if not (given := list(targets)):
        return []
    options, client = _split_scheduler(options, client)
    flags, extensions = split_agent(options, agent, scanners=tuple(scanners), on_event=on_event, client=client)
    parsed = parse_targets(given)[0]
    summary = await start_batch(given, Store.at(state_dir), flags, extensions)
    reports = await anyio.to_thread.run_sync(list, summary.target_reports)
    by_target = dict(zip(dict.fromkeys(parsed), reports, strict=True))
    return [by_target[target] for target in parsed]


async def start_batch(
    given: Sequence[StrPath],
    store: Store,
    flags: Mapping[str, Any],
    extensions: Extensions,
    notes: Mapping[str, object] = {},
) -> Report:
    """The batch's summary. A target that is named twice is audited once."""
    from orchestrator.batch.attempt import check_cluster, opening_notes
    from orchestrator.batch.targets import parse_targets

    parsed, logins = parse_targets(given)
    targets, settings = list(dict.fromkeys(parsed)), load_settings(flags)
    opening = {**opening_notes(store, targets, settings, extensions), **notes}
    async with open_session(store, settings, None, evolve(extensions, logins=logins)) as session:
        await check_cluster(session, settings)
        return await lifecycle.start(session, kind="batch", target=counted(len(targets), "target"), notes=opening)


def _split_scheduler(options: dict[str, Any], client: "Client | None") -> "tuple[dict[str, Any], Client | None]":
    """`scheduler` takes a client too, as in Dask's own functions."""
    if hasattr(options.get("scheduler"), "submit"):
        return {**options, "scheduler": None}, options["scheduler"]
    return options, client


@sheltered
async def resume(
    run_id: str | None = None,
    *,
    state_dir: StrPath | None = None,
    acknowledge: Sequence[str] = (),
    gate: "Gate | None" = None,
    agent: "Agent | None" = None,
    scanners: Iterable[Scanner] = (),
    on_event: Listener | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> Report:
    """Continue a run, by default the latest unfinished one, with its original options. Limits may be given anew."""
    store = Store.at(state_dir)
    options, client = _split_scheduler(options, client)
    extensions = Extensions(agent=agent, client=client, gate=gate, scanners=tuple(scanners), on_event=on_event)
    ids = [acknowledge] if isinstance(acknowledge, str) else acknowledge
    return await lifecycle.resume(store, lifecycle.run_to_resume(store, run_id), options, ids, extensions)


def split_agent(
    options: Mapping[str, Any], agent: "str | Agent | None", **extensions: Any
) -> tuple[dict[str, Any], Extensions]:
    """An agent's name is a setting. An agent object is an extension, of which the journal keeps the name."""
    if agent is None or isinstance(agent, str):
        return {**options, "agent": agent}, Extensions(**extensions)
    return {**options, "agent": agent.name}, Extensions(agent=agent, **extensions)
