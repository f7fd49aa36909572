"""Resuming a run of any kind. The library and the command line both come through here."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from orchestrator.engine import events
from orchestrator.engine.run import hold_run
from orchestrator.engine.store import RunFolder, Store
from orchestrator.ledger.issue import Issue
from orchestrator.reports.model import Verdict
from orchestrator.reports.report import Report
from orchestrator.runs.notes import SETTINGS, settings_of
from orchestrator.runs.run_summary import with_summary_stored
from orchestrator.runs.session import Extensions, open_session, user_name
from orchestrator.settings.layers import from_flags
from orchestrator.settings.table import CHANGEABLE, SPECS, flag_of
from orchestrator.stored_runs import kinds
from sandbox.base.errors import UsageError
from workers.contract.finding import Severity


async def resume(
    store: Store, folder: RunFolder, flags: Mapping[str, Any], acknowledge: Sequence[str], extensions: Extensions
) -> Report:
    """A target of a batch is resumed through its batch, whose budget it draws on."""
    changes, part = from_flags(flags), folder if folder.batch else None
    if fixed := [flag_of(name) for name in changes if SPECS[name].topic not in CHANGEABLE]:
        raise UsageError(f"{fixed[0]} cannot change when a run is resumed; start a new run")
    with hold_run(folder.batch or folder, extensions.on_event) as run:
        settings = evolve(settings_of(run.state), **changes)
        decisions = _acknowledgements(folder, acknowledge)
        target = Path(run.state.start.target)
        async with open_session(store, settings, target if target.is_absolute() else None, extensions) as session:
            run.note(SETTINGS, settings)
            for holder, decision in decisions:
                with contextlib.nullcontext(run) if holder == run.folder else hold_run(holder) as held:
                    held.record(decision)
            await kinds.advance(session, run, part)
        return kinds.report_of(part) if part else with_summary_stored(run, kinds.report_of(folder, run.state))


def run_to_resume(store: Store, run_id: str | None) -> RunFolder:
    """The run named, or the latest one with work left."""
    if run_id is not None:
        return store.find(run_id)
    for folder in store.runs():
        try:
            if kinds.has_work_left(folder):
                return folder
        except UsageError:
            continue
    raise UsageError(f"no run in {store.root} is unfinished; `orchestrate runs` lists them")


def _acknowledgements(folder: RunFolder, issue_ids: Sequence[str]) -> list[tuple[RunFolder, events.Acknowledged]]:
    uglies = list(_open_uglies(folder)) if issue_ids else []
    ids = dict.fromkeys(issue.id for _, issue in uglies)
    if unknown := [issue_id for issue_id in issue_ids if issue_id not in ids]:
        known = f"its open UGLY issues are {', '.join(ids)}" if ids else "it has none, so drop the flag"
        raise UsageError(f"--acknowledge {unknown[0]} is no open UGLY issue of {folder.run_id}; {known}")
    return [
        (holder, events.Acknowledged(issue=issue.id, findings=tuple(m.key for m in issue.findings), by=user_name()))
        for holder, issue in uglies
        if issue.id in issue_ids
    ]


def _open_uglies(folder: RunFolder) -> Iterator[tuple[RunFolder, Issue]]:
    """Each with the run that holds it, which in a batch is its target's."""
    report = kinds.report_of(folder)
    yield from ((folder, issue) for issue in report.issues if issue.is_open and issue.severity is Severity.UGLY)
    for number, target in enumerate(report.targets, 1):
        if target.verdict is Verdict.UGLY:
            yield from _open_uglies(folder.part(number))
