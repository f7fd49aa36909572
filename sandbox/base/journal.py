"""A file of lines that is only ever appended to, and that a crash can damage in its last line alone."""

import os
from collections.abc import Callable
from pathlib import Path

_BLOCK_BYTES = 1 << 16


class JournalFile:
    """`append` survives a kill of this process, and `sync` a loss of power.

    A last line that has no line end is cut off, unless `keep` accepts it.
    """

    def __init__(self, path: Path, *, mode: int, keep: Callable[[bytes], object]) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, mode)
        self._keep = keep
        self._end_last_line()

    def append(self, line: bytes) -> None:
        rest = memoryview(line)
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError:
            self._end_last_line()
            raise

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)

    def _end_last_line(self) -> None:
        """The next entry must begin a line of its own."""
        size = os.fstat(self._descriptor).st_size
        if (start := self._start_of_last_line(size)) == size:
            return
        if self._keep(os.pread(self._descriptor, size - start, start)):
            os.write(self._descriptor, b"\n")
        else:
            os.ftruncate(self._descriptor, start)

    def _start_of_last_line(self, size: int) -> int:
        for end in range(size, 0, -_BLOCK_BYTES):
            start = max(0, end - _BLOCK_BYTES)
            if (newline := os.pread(self._descriptor, end - start, start).rfind(b"\n")) >= 0:
                return start + newline + 1
        return 0
