"""Finding the processes that a test started, by a word that only their command lines hold."""

import contextlib
import time
import uuid
from pathlib import Path

from tests.support.programs import missing


def new_marker():
    """A number, so that `sleep` can carry it."""
    return f"600.{uuid.uuid4().int % 10**12}"


def running(marker):
    if not Path("/proc/self").exists():
        missing("/proc")
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in file.read_bytes():
                found.append(int(file.parent.name))
    return found


def sleeping(marker):
    """Those that have become the `sleep` itself, and not a shell or a sandbox that will start it."""
    found = []
    for pid in running(marker):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"sleep\0"):
                found.append(pid)
    return found


def wait_until(condition, seconds=60):
    """The deadline only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result
