"""Starts `orchestrate` commands that can be killed.

Most are forks of this process, which has imported the product already, so that no kill is spent on an interpreter's
start. They run the same `main` as the installed command.
"""

import contextlib
import gc
import importlib
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from benchmarks.chaos import tripwire
from benchmarks.timing import ORCHESTRATE
from orchestrator.cli.main import main

_PRELOADED = """cli.run cli.panel cli.batch cli.resume cli.task cli.fix cli.triage cli.publish cli.report
    audit.attempt audit.guided audit.report panel.attempt batch.attempt reports.json_report"""
_CALLERS_SETTINGS = ("ORCHESTRATE_", "GITHUB_", "GH_", "GITLAB_", "CI_")
_LOG = 3


def preload() -> None:
    for name in _PRELOADED.split():
        importlib.import_module(f"orchestrator.{name}")
    gc.freeze()


@dataclass
class Command:
    argv: list[str]
    folder: Path
    environment: Mapping[str, str]
    aim: tripwire.Aim | None = None
    kill: Callable[[int, int], None] = os.kill
    is_forked: bool = True
    """If not, it is the installed program, with a hash seed of its own and no tripwire."""

    pid: int = 0
    code: int = 0
    stdout: str = ""
    stderr: str = ""
    writes: tuple[str, ...] = ()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """It is waited for on the way out."""
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile("a+", errors="replace")) for _ in range(_LOG + 1)]
            if not (pid := os.fork()):
                self._become([file.fileno() for file in files])
            self.pid = pid
            # Before any kill of the group, and so not left to the child.
            with contextlib.suppress(PermissionError):
                os.setpgid(pid, pid)
            yield
            self.code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            _, self.stdout, self.stderr, log = (file.seek(0) or file.read() for file in files)
            self.writes = tuple(log.splitlines())

    def ends_within(self, seconds: float) -> bool:
        """It polls, because some builds of Python lack `os.pidfd_open`."""
        deadline = time.monotonic() + seconds
        while not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(left, 0.005))
        return True

    def _become(self, streams: list[int]) -> NoReturn:
        code = 1
        try:
            os.setpgid(0, 0)
            for number, descriptor in enumerate(streams):
                os.dup2(descriptor, number)
            os.closerange(_LOG + 1, os.sysconf("SC_OPEN_MAX"))
            os.chdir(self.folder)
            for name in list(os.environ):
                if name.startswith(_CALLERS_SETTINGS) and name != "ORCHESTRATE_TOOL_CACHE":
                    del os.environ[name]
            os.environ.update(self.environment)
            sys.argv = [ORCHESTRATE, *self.argv]
            if not self.is_forked:
                os.execv(ORCHESTRATE, sys.argv)
            tripwire.lay(_LOG, self.aim, self.kill)
            main()
        except SystemExit as ending:
            code = ending.code
            sys.stdout.flush()
        except BaseException:  # noqa: BLE001 - the fork must never return into the benchmark
            traceback.print_exc()
        finally:
            os._exit(code)
