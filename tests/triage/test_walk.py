"""The walk, on a pseudo-terminal that delivers Ctrl-C as a real one does."""

import contextlib
import os
import pty
import signal
import subprocess
import termios

from tests.support.programs import BIN
from tests.triage.test_triage import audit, entries


@contextlib.contextmanager
def walk(exit_code=0):
    """Yields a function that waits for a prompt, presses keys, and returns what was shown before the prompt."""
    ours, theirs = pty.openpty()
    modes, unread = termios.tcgetattr(theirs)[3], b""

    def answer(prompt, keys=""):
        nonlocal unread
        while prompt.encode() not in unread:
            unread += os.read(ours, 65536)
        shown, _, unread = unread.partition(prompt.encode())
        os.write(ours, keys.encode())
        return shown.decode()

    def take_terminal():
        # A suite that a shell started in the background ignores SIGINT, and its children would too.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.login_tty(theirs)

    command = [BIN / "orchestrate", "triage", "--owner", "kim"]
    with subprocess.Popen(command, preexec_fn=take_terminal) as process:  # noqa: PLW1509
        os.close(theirs)
        try:
            yield answer
            assert process.wait(120) == exit_code
            assert termios.tcgetattr(ours)[3] == modes
        finally:
            process.kill()
            os.close(ours)


def test_each_key_decides_and_ctrl_c_loses_nothing(project):
    audit()
    with walk() as answer:
        shown = answer("[q]uit > ", "f")
        assert 'os.system("ping " + host)' in shown
        assert "comes from request.args" in shown
        answer("Enter to cancel): ", "\n")
        answer("[q]uit > ", "a")
        answer("Enter to cancel): ", "Admins only.\n")
        assert "eval(" in answer("[q]uit > ", "b")
        assert "decided as accepted" in answer("[q]uit > ", "o")
        assert "eval(" in answer("[q]uit > ", "a")
        answer("- to cancel): ", "\n")
        answer("1 decision saved")
    assert [(each["at"], each["reason"], each["owner"]) for each in entries()] == [("web.py:15", "Admins only.", "kim")]

    (project / "orchestrate.toml").unlink()
    audit()
    with walk(exit_code=130) as answer:
        answer("[q]uit > ", "l")
        answer("Enter to cancel): ", "Next sprint.\n")
        answer("[q]uit > ", "\x03")
        answer("1 decision saved")
    assert [(each["at"], each["as"]) for each in entries()] == [("web.py:10", "later")]

    with walk() as answer:
        assert "1 issue to decide on" in answer("[q]uit > ", "q")
