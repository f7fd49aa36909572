"""`reset` and `rebuild`: the two commands that work whatever the state file holds."""

import os
from pathlib import Path

from orchestrator.workflow import journal, machine, store
from orchestrator.workflow.paths import JOURNAL_FILE, STATE_FILE
from orchestrator.workflow.record import Phase
from sandbox.base.errors import UsageError


def reset(root: Path) -> None:
    """Abandon the phase. The project's files stay as they are."""
    if not any(os.path.lexists(root / name) for name in (STATE_FILE, JOURNAL_FILE)):
        return
    with store.locked(root):
        try:
            _journal_reset(root)
        finally:
            # The hooks obey the state file, so it goes even if the journal cannot be written.
            store.publish(root, None)


def rebuild(root: Path) -> Phase | None:
    """Restore the state from the journal alone. None if the journal ends in a reset."""
    if not (root / JOURNAL_FILE).is_file():
        raise UsageError(f"{root} has no {JOURNAL_FILE} to rebuild from; run `orchestrate phase reset` and `init`")
    with store.locked(root):
        phase = journal.last_state(root)
        if phase is None and not journal.has_reset(root):
            raise UsageError(f"{JOURNAL_FILE} has no intact snapshot; run `orchestrate phase reset` and `init`")
        store.publish(root, phase)
        return phase


def _journal_reset(root: Path) -> None:
    try:
        stored = store.load(root)
    except UsageError:
        stored = None
    if phase := stored or journal.last_state(root):
        journal.append(root, journal.RESET, machine.advance(phase, "reset", content=""))
    elif os.path.lexists(root / STATE_FILE):
        journal.append(root, journal.RESET, None)
