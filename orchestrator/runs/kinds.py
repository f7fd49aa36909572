"""The kinds of run that a journal can hold, and where each one's code is."""

import importlib
from collections.abc import Awaitable, Callable
from typing import Any

from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.reports.model import Report
from orchestrator.runs.session import Session
from sandbox.errors import UsageError

# kind: (the function that makes one attempt at the run, the function that reports on its state)
_KINDS = {
    "panel": ("orchestrator.panel.attempt:advance", "orchestrator.panel.report:panel_report"),
    "audit": ("orchestrator.audit.attempt:advance", "orchestrator.audit.report:audit_report"),
    "batch": ("orchestrator.batch.attempt:advance", "orchestrator.batch.report:batch_report"),
}


async def advance(session: Session, run: Run) -> None:
    attempt: Callable[[Session, Run], Awaitable[None]] = _load(run.state, 0)
    await attempt(session, run)


def report_of(folder: RunFolder, state: RunState | None = None) -> Report:
    state = state or folder.load()
    report: Callable[[RunFolder, RunState], Report] = _load(state, 1)
    return report(folder, state)


def _load(state: RunState, role: int) -> Any:
    if state.start.kind not in _KINDS:
        raise UsageError(f"{state.start.run_id} is a {state.start.kind}, which this version lacks; upgrade orchestrate")
    module, _, name = _KINDS[state.start.kind][role].partition(":")
    return getattr(importlib.import_module(module), name)
