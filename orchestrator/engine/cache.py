"""Results by the key of their job, shared between runs. A damaged entry is a miss."""

import contextlib
import hashlib
import os
from pathlib import Path

from attrs import frozen

from orchestrator.engine import journal
from orchestrator.engine.events import JobFinished
from sandbox.files import write_atomically
from workers.outcome import Outcome

_DIGEST_BYTES = 32


@frozen
class ResultCache:
    """An entry is the journal line of the job's result. Each artifact lies beside it, behind its own hash."""

    folder: Path

    def get(self, key: str, keepsakes: Path) -> Outcome | None:
        """The outcome, with its artifacts restored to `keepsakes`."""
        try:
            result = journal.decode((self.folder / key).read_bytes())
            if not isinstance(result, JobFinished) or result.key != key:
                return None
            stored = {name: (self.folder / f"{key}.{name}").read_bytes() for name in result.outcome.artifacts}
            # `prune` goes by the time of last use.
            for name in (key, *(f"{key}.{name}" for name in stored)):
                os.utime(self.folder / name)
        except OSError:
            return None
        for name, data in stored.items():
            if hashlib.sha256(content := data[_DIGEST_BYTES:]).digest() != data[:_DIGEST_BYTES]:
                return None
            keepsakes.mkdir(parents=True, exist_ok=True)
            write_atomically(keepsakes / name, content, durable=False)
        return result.outcome

    def put(self, result: JobFinished, keepsakes: Path) -> None:
        """The journal already has the result, so a cache that cannot be written loses nothing."""
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            for name in result.outcome.artifacts:
                content = (keepsakes / name).read_bytes()
                stored = hashlib.sha256(content).digest() + content
                write_atomically(self.folder / f"{result.key}.{name}", stored, durable=False)
            write_atomically(self.folder / result.key, journal.encode(result), durable=False)

    def forget(self, key: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / key).unlink()
