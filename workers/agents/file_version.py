"""Tells cheaply whether a program or data file that affects replies has changed, for cache keys."""

import hashlib
from pathlib import Path

from sandbox.base.files import MEBIBYTE


def file_version(file: Path) -> str:
    """A hash of the content, or the size and time of a file too large to hash on every run. Empty if unreadable."""
    try:
        status = file.stat()
        if status.st_size > MEBIBYTE:
            return f"{status.st_size}:{status.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""
