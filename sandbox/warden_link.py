"""The supervisor's end of the line to one warden."""

import contextlib
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio

from sandbox.warden import tree, wire

_BOOT = "import sys; sys.path.append(sys.argv[1]); from sandbox.warden.serve import main; main()"
_EXIT_SECONDS = 1


class WardenLink:
    def __init__(self) -> None:
        self._line, theirs = socket.socketpair()
        self._line.setblocking(False)
        # After `socket.setdefaulttimeout`, a new socket does not block, and the warden would inherit that.
        theirs.setblocking(True)
        with theirs:
            # Its own session keeps a kill of our process group, or the terminal's Ctrl-C, away from it.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _BOOT, str(Path(__file__).parents[1])],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
                env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            )
        self._received = bytearray()
        self._worker: int | None = None
        self.idle = True
        """False while it has a worker, and for good once the line is broken."""

    async def start(self, request: dict[str, Any], descriptors: Sequence[int]) -> None:
        self.idle = False
        data = wire.frame(request)
        with contextlib.suppress(ConnectionError):
            sent = socket.send_fds(self._line, [data], descriptors)
            while sent < len(data):
                await anyio.wait_writable(self._line)
                with contextlib.suppress(BlockingIOError):
                    sent += self._line.send(data[sent:])

    def stop(self) -> None:
        with contextlib.suppress(ConnectionError, BlockingIOError):
            self._line.send(wire.frame(wire.STOP))

    async def wait(self) -> tuple[int, str]:
        """The worker's exit code and what went wrong around it, once none of its processes is left."""
        while message := await self._receive():
            if message[0] == wire.ENDED:
                self.idle, self._worker = True, None
                return message[1], message[2]
            self._worker = message[1]
        return -signal.SIGKILL, "its warden process was killed"

    async def _receive(self) -> Any:
        while len(self._received) < (end := wire.HEADER_BYTES + wire.body_size(self._received[: wire.HEADER_BYTES])):
            await anyio.wait_readable(self._line)
            try:
                more = self._line.recv(4096)
            except BlockingIOError:
                continue
            except ConnectionError:
                return None
            if not more:
                return None
            self._received += more
        message = marshal.loads(self._received[wire.HEADER_BYTES : end])
        del self._received[:end]
        return message

    def hang_up(self) -> None:
        if self._worker:
            tree.signal_group(self._worker, signal.SIGKILL)
        # Closing would not do, if the host has forked and so left a copy of our end open.
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._line.close()
        try:
            # Left to end by itself, the pair leaves no zombie behind in a container that has no init.
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            tree.signal_group(self._process.pid, signal.SIGKILL)
            self._process.wait()
