"""The state file: reading it, and changing it under a lock with the journal written first."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator.workflow import journal
from orchestrator.workflow.paths import LOCK_FILE, STATE_FILE
from orchestrator.workflow.record import BINDING_VERSION, Phase, parse_phase
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_regular, write_atomically


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """Held for one transition, never while a proof or a reviewer runs. The kernel frees it if the holder dies."""
    try:
        (root / LOCK_FILE).parent.mkdir(exist_ok=True)
        # Plain flock, because a hook takes this lock too and filelock imports asyncio.
        with (root / LOCK_FILE).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise UsageError(f"cannot use {error.filename or root}: {error.strerror}; check that path") from error


def load(root: Path) -> Phase | None:
    """The stored phase, open or not. None if there is no state file."""
    try:
        phase = parse_phase(json.loads(read_regular(root / STATE_FILE, 64 * MEBIBYTE)))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UsageError(
            f"{STATE_FILE} is corrupt ({cause}); run `orchestrate phase rebuild` "
            "to restore it from the journal, or `orchestrate phase reset`"
        ) from error
    if phase.binding_version > BINDING_VERSION:
        raise UsageError(f"{STATE_FILE} was written by a newer release; upgrade orchestrate")
    return phase


def load_open(root: Path) -> Phase:
    phase = load(root)
    if phase and phase.active:
        return phase
    if is_lost(root):
        raise UsageError(f"no phase is open in {root}, as {STATE_FILE} is gone; run `orchestrate phase rebuild`")
    raise UsageError(f"no phase is open in {root}; start one with `orchestrate phase init`")


def is_lost(root: Path) -> bool:
    """Whether the state file is gone although the journal ends in an open phase."""
    if (root / STATE_FILE).exists():
        return False
    journalled = journal.last_state(root)
    return journalled is not None and journalled.active


def save(root: Path, event_type: str, phase: Phase, **details: Any) -> None:
    journal.append(root, event_type, phase, **details)
    publish(root, phase)


def publish(root: Path, phase: Phase | None) -> None:
    """Make the state file say `phase`, whatever is in its place."""
    path = root / STATE_FILE
    if path.is_dir() and not path.is_symlink():
        import shutil

        shutil.rmtree(path)
    if phase is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, json.dumps(phase._asdict(), indent=2).encode() + b"\n")
