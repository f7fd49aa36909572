"""The library. It installs no signal handler, configures no logging and prints nothing."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from orchestrator import lifecycle
from orchestrator.engine.run import Listener
from orchestrator.engine.store import Store
from orchestrator.reports.model import Report
from orchestrator.session import Extensions, existing_folder, open_session
from orchestrator.settings.layers import load_settings
from workers.scanners.contract import Scanner

if TYPE_CHECKING:
    from workers.agents.contract import Agent

StrPath = str | os.PathLike[str]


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

    root = existing_folder(path)
    settings = load_settings(flags, root)
    opening = {**opening_notes(root, settings, extensions), **notes}
    async with open_session(store, settings, root, extensions) as session:
        return await lifecycle.start(session, kind="audit", target=root, notes=opening)


async def resume(
    run_id: str | None = None,
    *,
    state_dir: StrPath | None = None,
    acknowledge: Sequence[str] = (),
    agent: "Agent | None" = None,
    scanners: Iterable[Scanner] = (),
    on_event: Listener | None = None,
    **options: Any,
) -> Report:
    """Continue a run, by default the latest unfinished one, with its original options. Limits may be given anew."""
    store = Store.at(state_dir)
    extensions = Extensions(agent=agent, scanners=tuple(scanners), on_event=on_event)
    ids = [acknowledge] if isinstance(acknowledge, str) else acknowledge
    return await lifecycle.resume(store, lifecycle.run_to_resume(store, run_id), options, ids, extensions)


def split_agent(
    options: Mapping[str, Any], agent: "str | Agent | None", **extensions: Any
) -> tuple[dict[str, Any], Extensions]:
    """An agent's name is a setting. An agent object is an extension, of which the journal keeps the name."""
    if agent is None or isinstance(agent, str):
        return {**options, "agent": agent}, Extensions(**extensions)
    return {**options, "agent": agent.name}, Extensions(agent=agent, **extensions)
