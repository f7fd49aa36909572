"""Kingfisher for a batch. Loading its rules costs more than all else in a small audit, so one call serves many."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import define, evolve, field

from sandbox.base.files import MEBIBYTE
from workers.contract.finding import Finding
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan, ScanError
from workers.scanners.kingfisher import Kingfisher, numbered
from workers.scanners.mirror import Mirror

_SMALL_FILES = 500
_SMALL_BYTES = 2 * MEBIBYTE
_MOST_WAITING = 64
# Half of what a quick scan gets by default, so that the job's own call still fits.
_SHARED_CALL_SECONDS = 30


@define
class _Waiting:
    """A small target whose job is planned but has not started."""

    target: Target
    claimed: bool = False
    """Whether some job has included it in a shared call."""
    call_ended: anyio.Event = field(factory=anyio.Event)
    findings: list[Finding] | None = None
    """None unless the shared call scanned every file of the target."""


class SharedKingfisher(Kingfisher):
    """A job also scans the small targets that are still waiting, whose own jobs then take their part of the result.

    If the shared call fails, each job scans its own target.
    """

    def __init__(self) -> None:
        self._waiting: dict[Path, _Waiting] = {}

    def select(self, target: Target) -> Sequence[TargetFile]:
        if len(target.files) <= _SMALL_FILES and sum(file.size for file in target.files) <= _SMALL_BYTES:
            self._waiting[target.root] = _Waiting(target)
        # A target whose result is in the cache starts no job, so the oldest entries must be dropped.
        while len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        return super().select(target)

    async def scan(self, scan: Scan) -> Outcome:
        own = self._waiting.pop(scan.target.root, None)
        if own is None or own.target != scan.target:
            return await super().scan(scan)
        if not own.claimed and (others := [other for other in self._waiting.values() if not other.claimed]):
            await self._scan_together(scan, [own, *others])
        if own.claimed:
            await own.call_ended.wait()
        if own.findings is None:
            return await super().scan(scan)
        wanted = {file.path for file in scan.files}
        return Outcome(findings=tuple(finding for finding in own.findings if finding.file in wanted))

    async def _scan_together(self, scan: Scan, group: list[_Waiting]) -> None:
        for member in group:
            member.claimed = True
        try:
            with anyio.move_on_after(_SHARED_CALL_SECONDS), contextlib.suppress(ScanError):
                mirror = await anyio.to_thread.run_sync(_copy_all, scan.workspace.stage.work / "shared", group)
                _hand_out(await self.scan_copies(scan, mirror, lambda name: name.partition("/")[2]), group)
        finally:
            for member in group:
                member.call_ended.set()


def _copy_all(folder: Path, group: list[_Waiting]) -> Mirror:
    """One folder, in which each target's files go by `<its index>/<path>`."""
    mirror = Mirror(folder, numbered)
    for index, member in enumerate(group):
        try:
            for file in member.target.files:
                mirror.write(f"{index}/{file.path}", member.target.read(file.path))
        except OSError:
            mirror.omitted.append(Omission(file=f"{index}/", reason=OmissionReason.UNREADABLE))
    return mirror


def _hand_out(outcome: Outcome, group: list[_Waiting]) -> None:
    for index, member in enumerate(group):
        prefix = f"{index}/"
        if not any(omission.file.startswith(prefix) for omission in outcome.omitted):
            member.findings = [
                evolve(finding, file=finding.file.removeprefix(prefix))
                for finding in outcome.findings
                if finding.file and finding.file.startswith(prefix)
            ]
