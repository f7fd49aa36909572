"""The journal: one event a line, only ever appended to, each line with its format version and a checksum."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path

import anyio
import anyio.to_thread

from orchestrator.engine.events import EVENT_TYPES, Event, Unreadable
from sandbox.base.errors import UsageError
from sandbox.base.journal import JournalFile
from workers.contract.records import converter, to_json

VERSION = 1

_TYPE_NAMES = {event_type: name for name, event_type in EVENT_TYPES.items()}
_TRAILER = b',"crc":"%08x"}\n'
_TRAILER_BYTES = len(_TRAILER % 0)


def encode(event: Event) -> bytes:
    body = f'{{"v":{VERSION},"type":"{_TYPE_NAMES[type(event)]}","event":{to_json(event)}'.encode()
    return body + _TRAILER % zlib.crc32(body)


def decode(line: bytes) -> Event | None:
    """None for a line that is torn or damaged."""
    line = line.rstrip(b"\r\n") + b"\n"
    if line[-_TRAILER_BYTES:] != _TRAILER % zlib.crc32(line[:-_TRAILER_BYTES]):
        return None
    try:
        record = json.loads(line)
        if record["v"] > VERSION:
            raise UsageError(f"this run has journal format {record['v']}, which is newer; upgrade orchestrate")
        return converter.structure(record["event"], EVENT_TYPES[record["type"]])
    except (ValueError, LookupError, TypeError, RecursionError, ExceptionGroup):
        return None


def read_events(path: Path) -> Iterator[Event]:
    """A torn last line is what a kill leaves, and is passed over. Damage elsewhere is marked."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if event := decode(line):
                yield event
            elif line.endswith(b"\n") and line.strip():
                yield Unreadable(line=number)


class Journal:
    """The writing end. `append` survives a kill of this process, and `sync` a loss of power."""

    def __init__(self, path: Path) -> None:
        self._file = JournalFile(path, mode=0o600, keep=decode)
        # Its own limiter, so that a sync never queues behind hashing.
        self._limiter = anyio.CapacityLimiter(1)

    def append(self, event: Event) -> None:
        self._file.append(encode(event))

    async def sync(self) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self._file.sync, limiter=self._limiter)

    def close(self) -> None:
        self._file.close()
