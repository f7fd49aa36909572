"""Runs inside a command: logs its writes, and sends it SIGKILL at the chosen one.

A write is any call that changes a file or opens a connection. Its place is the whole stack of our own frames, and
only the first few writes from each place count, so that a rare one is hit about as often as one in a loop.
"""

import os
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import orchestrator

_SOURCE = f"{Path(orchestrator.__file__).parents[1]}/"
_OURS = tuple(f"{_SOURCE}{package}/" for package in ("orchestrator", "workers", "sandbox"))
_CHANGES = {f"os.{name}" for name in ("chmod", "link", "mkdir", "remove", "rename", "rmdir", "truncate", "utime")}
_WRITES = {*_CHANGES, "os.write", "os.fsync", "socket.connect"}
_FROM_ONE_PLACE = 3


class Aim(NamedTuple):
    number: int
    within: str
    """Only the writes count whose place holds this text."""
    after: bool


def lay(log: int, aim: Aim | None, kill: Callable[[int, int], None]) -> None:
    write, seen, passed = os.write, Counter[str](), 0

    def die_once_written(frame: FrameType, *_: object) -> None:
        if frame.f_code.co_filename != __file__:
            kill(os.getpid(), signal.SIGKILL)

    def watch(event: str, arguments: tuple) -> None:
        nonlocal passed
        if event not in _WRITES and not (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        seen[place := f"{event} {_stack()}"] += 1
        if seen[place] > _FROM_ONE_PLACE or (aim and passed > aim.number):
            return
        write(log, f"{place}\n".encode())
        if aim and aim.within in place and (passed := passed + 1) > aim.number:
            if not aim.after:
                kill(os.getpid(), signal.SIGKILL)
            sys.setprofile(die_once_written)

    sys.addaudithook(watch)
    os.write, os.fsync = _audited(os.write), _audited(os.fsync)


def _audited(function: Callable[..., object]) -> Callable[..., object]:
    """Python raises no audit event for it."""

    def call(*arguments: object) -> object:
        sys.audit(f"os.{function.__name__}")
        return function(*arguments)

    return call


def _stack() -> str:
    frames = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe()))
    return " ".join(f"{file.removeprefix(_SOURCE)}:{line}" for file, line in frames if file.startswith(_OURS))
