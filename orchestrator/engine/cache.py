"""Results by the key of their job, shared between runs. A damaged entry is a miss."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from attrs import frozen

from orchestrator.engine import journal
from orchestrator.engine.events import JobFinished
from sandbox.base.files import write_atomically
from workers.contract.job import IncrementalInput
from workers.contract.outcome import Outcome
from workers.contract.target import content_hash
from workers.contract.workspace import PreviousResult

_DIGEST_BYTES = 32
_REPORTS = "reports"


@frozen
class ResultCache:
    """An entry is the journal line of the job's result. Each artifact lies beside it, behind its own hash.

    An incremental job also names its latest entry, for the next such job to build on.
    """

    folder: Path

    def get(self, key: str, job_folder: Path) -> Outcome | None:
        """The outcome, with its artifacts restored to `job_folder`."""
        if (entry := self._read(key)) is None:
            return None
        outcome, artifacts = entry
        for name, content in artifacts.items():
            job_folder.mkdir(parents=True, exist_ok=True)
            write_atomically(job_folder / name, content, durable=False)
        return outcome

    def previous(self, incremental: IncrementalInput) -> PreviousResult | None:
        try:
            key, parts = json.loads(self._unsealed(f"latest-{incremental.key}"))
        except (OSError, ValueError):
            return None
        if (entry := self._read(key)) is None:
            return None
        unchanged = frozenset(name for name, content in incremental.parts.items() if parts.get(name) == content)
        return PreviousResult(outcome=entry[0], artifacts=entry[1], unchanged=unchanged)

    def put(self, result: JobFinished, job_folder: Path, incremental: IncrementalInput | None = None) -> None:
        """The journal already has the result, so a cache that cannot be written loses nothing."""
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            for name in result.outcome.artifacts:
                self._seal(f"{result.key}.{name}", (job_folder / name).read_bytes())
            write_atomically(self.folder / result.key, journal.encode(result), durable=False)
            if incremental:
                self._seal(f"latest-{incremental.key}", json.dumps([result.key, dict(incremental.parts)]).encode())

    def remember_report(self, content: bytes) -> None:
        """So that a file with just these bytes is never taken for part of a target."""
        with contextlib.suppress(OSError):
            self.folder.parents[1].mkdir(parents=True, exist_ok=True, mode=0o700)
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / _REPORTS).open("a", encoding="ascii") as file:
                file.write(f"{content_hash(content)}\n")

    def report_hashes(self) -> set[str]:
        try:
            return set(self._used(_REPORTS).decode(errors="replace").split())
        except OSError:
            return set()

    def _read(self, key: str) -> tuple[Outcome, dict[str, bytes]] | None:
        try:
            result = journal.decode(self._used(key))
            if not isinstance(result, JobFinished) or result.key != key:
                return None
            return result.outcome, {name: self._unsealed(f"{key}.{name}") for name in result.outcome.artifacts}
        except (OSError, ValueError):
            return None

    def _seal(self, name: str, content: bytes) -> None:
        write_atomically(self.folder / name, hashlib.sha256(content).digest() + content, durable=False)

    def _unsealed(self, name: str) -> bytes:
        data = self._used(name)
        if hashlib.sha256(content := data[_DIGEST_BYTES:]).digest() != data[:_DIGEST_BYTES]:
            raise ValueError(f"{name} is damaged")
        return content

    def _used(self, name: str) -> bytes:
        """`prune` goes by the time of last use."""
        os.utime(self.folder / name)
        return (self.folder / name).read_bytes()
