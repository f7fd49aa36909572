"""The state file: reading it, and changing it under a lock with the journal written first."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator.workflow import journal
from orchestrator.workflow.glance import LOCK_FILE, STATE_FILE
from orchestrator.workflow.record import BINDING_VERSION, Phase, parse_phase
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_regular, write_atomically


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
    try:
        phase = parse_phase(json.loads(read_regular(root / STATE_FILE, 64 * MEBIBYTE)))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(
            f"{STATE_FILE} is corrupt ({getattr(error, 'strerror', error)}); run `orchestrate phase rebuild` "
            "to restore it from the journal, or `orchestrate phase reset`"
        ) from error
    if phase.binding_version > BINDING_VERSION:
        raise UsageError(f"{STATE_FILE} was written by a newer release; upgrade orchestrate")
    return phase


def load_open(root: Path) -> Phase:
    phase = load(root)
    if phase is None or not phase.active:
        raise UsageError(f"no phase is open in {root}; start one with `orchestrate phase init`")
    return phase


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
