"""Runs the command on a pseudo-terminal."""

import contextlib
import io
import os
import pty
import subprocess

from tests.support.programs import BIN


def on_terminal(*args, stdout=None, env=None):
    """What the terminal was sent. It gets stdout too, unless that is given."""
    ours, theirs = pty.openpty()
    env, shown = os.environ | {"TERM": "xterm"} | (env or {}), b""
    with (
        subprocess.Popen([BIN / "orchestrate", *args], stdout=stdout or theirs, stderr=theirs, env=env),
        io.FileIO(ours) as terminal,
    ):
        os.close(theirs)
        # Linux signals the end with EIO.
        with contextlib.suppress(OSError):
            while chunk := terminal.read(65536):
                shown += chunk
    return shown
