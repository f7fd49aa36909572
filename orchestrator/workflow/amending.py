"""`amend`: widens the scope of the open phase, which then needs approving again."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.workflow import journal
from orchestrator.workflow.declaration import parse_entries
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.record import Phase
from orchestrator.workflow.transaction import check_allowed, locked_project, save_transition


def amend(root: Path, files: Iterable[str], reason: str = "") -> Phase:
    entries = parse_entries(root, files)
    with locked_project(root) as project:
        allowed = project.phase.files_allowed
        if not (added := [entry for entry in entries if entry not in allowed]):
            raise RefusedError("amend refused: --files adds nothing to files_allowed; name a new file, folder or glob")
        details = {"added": added, "reason": reason.strip()}
        return save_transition(project, "amend", event_details=details, files_allowed=[*allowed, *added])


def withdraw(root: Path) -> Phase:
    """Back to the scope that was last approved, so that declining an amendment does not cost the phase."""
    with locked_project(root) as project:
        check_allowed(project, "withdraw")
        phase = project.phase
        files = journal.approved_scope(root, phase)
        if files is None or phase._replace(files_allowed=files).declaration_hash != phase.approved_hash:
            raise RefusedError("amend refused: no approved scope is there to go back to; approve the phase or reset it")
        return save_transition(project, "withdraw", files_allowed=files)
