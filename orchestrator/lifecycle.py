"""Starting and resuming a run of any kind. The library and the command line both come through here."""

import getpass
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from orchestrator import kinds, tally
from orchestrator.engine import events
from orchestrator.engine.run import Run, create_run, hold_run
from orchestrator.engine.store import RunFolder, Store
from orchestrator.reports.model import Report
from orchestrator.session import Extensions, Session, open_session
from orchestrator.settings.layers import from_flags
from orchestrator.settings.table import SPECS, Topic, flag_of
from sandbox.errors import UsageError
from workers.finding import Severity

CHANGEABLE = (Topic.LIMITS, Topic.SANDBOX)
"""The topics of the settings that `resume` takes anew. The others decide what the results mean."""


async def start(session: Session, *, kind: str, target: Path, notes: Mapping[str, object]) -> Report:
    folder = create_run(session.store, kind=kind, target=os.fspath(target), notes=notes)
    with hold_run(folder, session.extensions.on_event) as run:
        await kinds.advance(session, run)
        return kinds.report_of(folder, run.state)


async def resume(
    store: Store, folder: RunFolder, flags: Mapping[str, Any], acknowledge: Sequence[str], extensions: Extensions
) -> Report:
    changes = from_flags(flags)
    if fixed := [flag_of(name) for name in changes if SPECS[name].topic not in CHANGEABLE]:
        raise UsageError(f"{fixed[0]} cannot change when a run is resumed; start a new run")
    with hold_run(folder, extensions.on_event) as run:
        settings = evolve(tally.settings_of(run.state), **changes)
        decisions = [_acknowledgement(run, issue_id) for issue_id in acknowledge]
        target = Path(run.state.start.target)
        async with open_session(store, settings, target if target.is_absolute() else None, extensions) as session:
            run.note(tally.SETTINGS, settings)
            for decision in decisions:
                run.record(decision)
            await kinds.advance(session, run)
        return kinds.report_of(folder, run.state)


def run_to_resume(store: Store, run_id: str | None) -> RunFolder:
    """The run named, or the latest one with work left."""
    if run_id is not None:
        return store.find(run_id)
    for folder in store.runs():
        try:
            if kinds.report_of(folder).resumable:
                return folder
        except UsageError:
            continue
    raise UsageError(f"no run in {store.root} is unfinished; `orchestrate runs` lists them")


def _acknowledgement(run: Run, issue_id: str) -> events.Acknowledged:
    issues = kinds.report_of(run.folder, run.state).issues
    uglies = {issue.id: issue for issue in issues if issue.is_open and issue.severity is Severity.UGLY}
    if issue_id not in uglies:
        known = f"its open UGLY issues are {', '.join(uglies)}" if uglies else "it has none, so drop the flag"
        raise UsageError(f"--acknowledge {issue_id} is no open UGLY issue of {run.folder.run_id}; {known}")
    keys = tuple(member.key for member in uglies[issue_id].findings)
    return events.Acknowledged(issue=issue_id, findings=keys, by=user_name())


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
