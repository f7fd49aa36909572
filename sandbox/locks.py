"""Locks on folders, which the kernel drops when their holder dies.

The folder itself is locked, not a file in it: a lock file would go with the folder when a sweep or `prune` removes it.
"""

import contextlib
import fcntl
import os
from pathlib import Path


def try_lock(folder: Path) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another has it or the folder is gone."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return None
    with contextlib.suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            return descriptor
    os.close(descriptor)
    return None


def is_locked(folder: Path) -> bool:
    if (descriptor := try_lock(folder)) is None:
        return folder.is_dir()
    os.close(descriptor)
    return False
