"""The gate between epochs, through a pseudo-terminal."""

import contextlib
import json
import os
import pty
import select
import signal
import subprocess

from tests.panel.samples import BLOCKER, PANEL, finding_once, prompts_of
from tests.support.processes import wait_until
from tests.support.programs import BIN


class Terminal:
    def __init__(self, process, master):
        self.process, self.master, self.screen = process, master, ""

    def read(self):
        with contextlib.suppress(OSError):
            while select.select([self.master], [], [], 0)[0] and (chunk := os.read(self.master, 65536)):
                self.screen += chunk.decode(errors="replace")
        return self.screen

    def answer(self, prompt, line):
        wait_until(lambda: self.read().endswith(prompt))
        self.screen += "\n"
        os.write(self.master, line.encode())

    def report(self):
        wait_until(lambda: self.read() and self.process.poll() is not None)
        return json.loads(self.process.stdout.read())


@contextlib.contextmanager
def on_a_terminal(repo, *args):
    master, slave = pty.openpty()
    argv, env = [BIN / "orchestrate", *args, "--format", "json"], os.environ | {"TERM": "xterm"}
    pipes = {"stdin": slave, "stderr": slave, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=repo, env=env, start_new_session=True, **pipes) as process:
        os.close(slave)
        try:
            yield Terminal(process, master)
        finally:
            process.kill()
            os.close(master)


def test_a_person_stops_and_on_resume_dismisses_and_guides(repo, agent):
    agent.script = finding_once()
    with on_a_terminal(repo, *PANEL, *agent.flags) as terminal:
        terminal.answer("gate> ", "show 1\n")
        terminal.answer("gate> ", "stop\n")
        assert (terminal.report()["halt_reason"], terminal.process.returncode) == ("ABORTED", 1)
        assert BLOCKER["evidence"] in terminal.screen
    with on_a_terminal(repo, "resume") as terminal:
        terminal.answer("gate> ", "dismiss 1\n")
        terminal.answer("reason> ", "only tests call it\n")
        terminal.answer("gate> ", "guide Mind the cache.\n")
        terminal.answer("gate> ", "\n")
        report = terminal.report()
    assert (report["halt_reason"], report["issues"][0]["ruling"]["reason"]) == ("CONVERGED", "only tests call it")
    assert ["Mind the cache." in prompt for prompt in prompts_of(agent)] == [False, True]


def test_a_signal_at_the_gate_leaves_a_run_that_no_input_finishes(repo, agent):
    agent.script = finding_once()
    with on_a_terminal(repo, *PANEL, *agent.flags) as terminal:
        terminal.answer("gate> ", "")
        terminal.process.send_signal(signal.SIGINT)
        assert (terminal.report()["verdict"], terminal.process.returncode) == ("INCOMPLETE", 130)
    with on_a_terminal(repo, "resume", "--no-input") as terminal:
        assert terminal.report()["halt_reason"] == "STALL"
