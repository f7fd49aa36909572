"""Lines for the person at the terminal. Stdout is kept for the report."""

import contextlib
import os
import sys

from sandbox.base.text import printable, without_runner_commands


def say(line: str) -> None:
    """A reader of stderr that has gone away must not stop the run."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(without_runner_commands(printable(line)) + "\n")
        sys.stderr.flush()


def complain(message: object) -> None:
    say(f"orchestrate: {message}")


def forget_if_closed() -> None:
    """Python flushes stderr at exit, and if that fails, replaces our exit code with 120."""
    try:
        if sys.stderr:
            sys.stderr.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
