"""Runs commands so that nothing of them outlives the call, whatever happens to the caller."""

import contextlib
import io
import math
import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

import anyio
from attrs import field, frozen

from sandbox import pipes
from sandbox.base.files import MEBIBYTE
from sandbox.isolation import Confinement, Isolation
from sandbox.pipes import Capture
from sandbox.warden_link import WardenLink

_TEARDOWN_SECONDS = 7.0
# Where orphans cannot be adopted, one that escaped may hold a pipe open for ever.
_DRAIN_SECONDS = 1.0
# Of the end of a failed command's output.
_BYTES_READ, _LINES_SHOWN, _BYTES_SHOWN = 2000, 3, 400


@frozen(kw_only=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str] = field(factory=lambda: dict(os.environ))
    stdin: bytes = b""
    confinement: Confinement | None = None
    """None runs it supervised but unconfined."""
    timeout: float = math.inf
    memory_limit: int = 0
    """Resident bytes of the whole process tree; 0 sets no limit."""
    output_to: int | None = None
    """A descriptor that gets both outputs as they come, instead of their being captured."""


@frozen(kw_only=True)
class Completed:
    exit_code: int
    stdout: bytes
    stderr: bytes
    problem: str = ""
    """Set when we ended it or could not start it; the exit code then means nothing."""
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.problem

    def explain(self) -> str:
        """How it ended, in one line. The text comes from the child and is not yet redacted."""
        if self.problem:
            return self.problem
        lines = (self.stderr.strip() or self.stdout.strip())[-_BYTES_READ:].splitlines()
        said = b" ".join(line.strip() for line in lines[-_LINES_SHOWN:])
        if len(said) > _BYTES_SHOWN:
            # From one byte earlier, so that a word which begins just at the cut is kept.
            said = pipes.without_first_word(said[-_BYTES_SHOWN - 1 :]).lstrip()
        last_words = " ".join(said.decode(errors="replace").splitlines())
        ending = f"exited with {self.exit_code}" if self.exit_code >= 0 else f"died of signal {-self.exit_code}"
        return f"{ending}: {last_words}" if last_words else ending


class Supervisor:
    """A context manager that keeps one warden for each command running at the same time, and reuses them."""

    def __init__(self) -> None:
        self._idle: list[WardenLink] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # All first, so that they end side by side.
        for warden in self._idle:
            warden.hang_up()
        while self._idle:
            self._idle.pop().close()

    async def run(self, command: Command, stdout: Capture | None = None, stderr: Capture | None = None) -> Completed:
        """Run it to its end. On cancellation the tree gets SIGTERM, then SIGKILL, and is gone before this returns."""
        stdout, stderr = stdout or Capture(64 * MEBIBYTE, essential=True), stderr or Capture()
        warden = self._idle.pop() if self._idle else WardenLink()
        exit_code, problem = -signal.SIGKILL.value, ""
        try:
            with anyio.move_on_after(command.timeout) as deadline:
                exit_code, problem = await _run_under(warden, command, stdout, stderr)
        finally:
            await self._release(warden)
        if deadline.cancelled_caught:
            problem = f"timed out after {command.timeout:g} s"
        elif stdout.essential and stdout.overflowed:
            problem = f"printed more than {stdout.limit / MEBIBYTE:g} MiB"
        return Completed(
            exit_code=exit_code,
            stdout=stdout.data,
            stderr=stderr.data,
            problem=problem,
            timed_out=deadline.cancelled_caught,
        )

    async def _release(self, warden: WardenLink) -> None:
        if not warden.idle:
            warden.stop()
            with anyio.move_on_after(_TEARDOWN_SECONDS, shield=True):
                await warden.wait()
        if warden.idle:
            self._idle.append(warden)
        else:
            warden.close()


async def _run_under(warden: WardenLink, command: Command, stdout: Capture, stderr: Capture) -> tuple[int, str]:
    with contextlib.ExitStack() as stack:
        (child_in, our_in), (our_out, child_out), (our_err, child_err) = (_pipe(stack) for _ in range(3))
        outputs = [end.fileno() if command.output_to is None else command.output_to for end in (child_out, child_err)]
        # Half a request would leave the line unusable.
        with anyio.CancelScope(shield=True):
            await warden.start(_request(command), [child_in.fileno(), *outputs])
        for end in (child_in, child_out, child_err):
            end.close()
        async with anyio.create_task_group() as tasks:
            stop = anyio.CancelScope()
            tasks.start_soon(_feed_and_close, our_in, command.stdin)
            tasks.start_soon(pipes.drain, our_out.fileno(), stdout, stop.cancel)
            tasks.start_soon(pipes.drain, our_err.fileno(), stderr, stop.cancel)
            ending = (-signal.SIGKILL.value, "")
            with stop:
                ending = await warden.wait()
            tasks.cancel_scope.deadline = anyio.current_time() + (0 if stop.cancelled_caught else _DRAIN_SECONDS)
        return ending


def _pipe(stack: contextlib.ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return stack.enter_context(io.FileIO(reading, "r")), stack.enter_context(io.FileIO(writing, "w"))


async def _feed_and_close(pipe: IO[bytes], data: bytes) -> None:
    await pipes.feed(pipe.fileno(), data)
    pipe.close()


def _request(command: Command) -> dict[str, Any]:
    argv, confinement = [os.fspath(part) for part in command.argv], command.confinement
    if confinement:
        argv = confinement.wrap(argv, command.cwd)
    # Bytes, since the warden's locale need not be ours.
    return {
        "argv": [os.fsencode(part) for part in argv],
        "cwd": os.fsencode(command.cwd),
        "env": {os.fsencode(name): os.fsencode(value) for name, value in command.env.items()},
        "landlock": confinement.landlock_rules() if confinement else None,
        # Bubblewrap enters the working folder, and dies with its parent, without help.
        "sets_itself_up": confinement is not None and confinement.isolation is Isolation.BUBBLEWRAP,
        "memory_limit": command.memory_limit,
    }
