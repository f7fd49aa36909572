"""How a command changes the open phase: take the lock, look at the project, check the table, save."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from orchestrator.workflow import machine, store
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.record import Phase
from orchestrator.workflow.repository import keep_out_of_git


@contextlib.contextmanager
def locked_project(root: Path) -> Iterator[ProjectState]:
    """The project of the open phase, under the lock."""
    # Checked before locking too, because taking the lock would leave a file in a folder that has no phase.
    store.load_open(root)
    with store.locked(root):
        yield ProjectState(root, store.load_open(root))


@contextlib.contextmanager
def relocked_project(earlier: ProjectState, command: str) -> Iterator[ProjectState]:
    """The project again, after slow work that ran without the lock. Refused unless the same phase is still open."""
    with store.locked(earlier.root):
        phase = store.load(earlier.root)
        project = ProjectState(earlier.root, phase) if phase and phase.active else None
        if project is None or project.phase.declaration_hash != earlier.phase.declaration_hash:
            raise RefusedError(f"the phase was reset, closed or redeclared during {command}; nothing was recorded")
        yield project


def check_allowed(project: ProjectState, command: str) -> None:
    machine.check(project.phase, command, project.content)


def save_transition(
    project: ProjectState, command: str, *, event_details: Mapping[str, Any] | None = None, **fields: Any
) -> Phase:
    """Set `fields` of the phase, if the table allows the command now. `event_details` go into the journal only."""
    phase = machine.advance(project.phase, command, project.content, **fields)
    if project.repository:
        keep_out_of_git(project.repository)
    store.save(project.root, machine.TRANSITIONS[command].event_type, phase, **(event_details or {}))
    return phase
