"""Lines for the person at the terminal. Stdout is kept for the report."""

import contextlib
import sys

from sandbox.text import printable


def say(line: str) -> None:
    """A reader of stderr that has gone away must not stop the run."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(printable(line) + "\n")
        sys.stderr.flush()


def complain(message: object) -> None:
    say(f"orchestrate: {message}")
