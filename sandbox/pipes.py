"""Feeding and draining a child's pipes without ever blocking on them."""

import contextlib
import os
import re
from collections.abc import Callable

import anyio
import anyio.lowlevel

from sandbox.base.files import MEBIBYTE

_CHUNK_BYTES = 1 << 16
# A run of more than 300 bytes is taken for data, not for a word.
_LEADING_WORD = re.compile(rb"""\A[^\x00-\x20"',]{1,300}(?=[\x00-\x20"',])""")


def without_first_word(data: bytes) -> bytes:
    """For text that begins at a cut. Redaction would not recognise the half of a secret that the cut has left."""
    return _LEADING_WORD.sub(b"", data)


class Capture:
    """Keeps the beginning and the end of one stream, within a limit, and can pass each whole line on."""

    def __init__(
        self, limit: int = MEBIBYTE, *, essential: bool = False, on_line: Callable[[bytes], None] | None = None
    ) -> None:
        self.limit = limit
        self.essential = essential
        """The stream is the result, so past the limit the worker is stopped instead of having its output dropped."""
        self.size = 0
        self._on_line = on_line
        self._head = bytearray()
        self._tail = bytearray()
        self._line = bytearray()

    @property
    def overflowed(self) -> bool:
        return self.size > self.limit

    @property
    def data(self) -> bytes:
        if not self.overflowed:
            return b"".join((self._head, self._tail))
        head = without_first_word(bytes(self._head[::-1]))[::-1]
        return b"".join((head, b"\n[output cut]\n", without_first_word(bytes(self._tail))))

    def feed(self, chunk: bytes) -> None:
        """Take the next chunk; an empty one ends the stream."""
        self.size += len(chunk)
        tail_limit = min(self.limit // 2, _CHUNK_BYTES)
        room = self.limit - tail_limit - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-tail_limit]
        if self._on_line:
            self._pass_lines(chunk, self._on_line)

    def _pass_lines(self, chunk: bytes, on_line: Callable[[bytes], None]) -> None:
        *ended, rest = (chunk or b"\n").split(b"\n")
        for part in ended:
            line, self._line = bytes(self._line + part), bytearray()
            if line:
                on_line(line)
        if len(self._line) < self.limit:
            self._line += rest


async def drain(descriptor: int, capture: Capture, on_overflow: Callable[[], None]) -> None:
    os.set_blocking(descriptor, False)
    while True:
        await anyio.wait_readable(descriptor)
        with contextlib.suppress(BlockingIOError):
            chunk = os.read(descriptor, _CHUNK_BYTES)
            capture.feed(chunk)
            if not chunk:
                return
            if capture.essential and capture.overflowed:
                on_overflow()


async def feed(descriptor: int, data: bytes) -> None:
    """Write all of `data`, unless the child stops reading, which is its right."""
    os.set_blocking(descriptor, False)
    rest = memoryview(data)
    with contextlib.suppress(BrokenPipeError):
        while rest:
            await anyio.wait_writable(descriptor)
            with contextlib.suppress(BlockingIOError):
                rest = rest[os.write(descriptor, rest[:_CHUNK_BYTES]) :]
