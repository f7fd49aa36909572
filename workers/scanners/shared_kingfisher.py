"""Kingfisher for a batch. Loading its rules costs more than all else in a small audit, so one call serves many."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import define, evolve, field

from sandbox.base.files import MEBIBYTE
from sandbox.stage import Stage
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.aliases import make_aliases
from workers.scanners.contract import Scan, ScanError
from workers.scanners.kingfisher import Kingfisher

_SMALL_FILES = 500
_SMALL_BYTES = 2 * MEBIBYTE
_MOST_WAITING = 64
_SHARED_CALL_SECONDS = 60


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
                combined = await anyio.to_thread.run_sync(self._combined, scan, group)
                _hand_out(await super().scan(combined), group)
        finally:
            for member in group:
                member.call_ended.set()

    def _combined(self, scan: Scan, group: list[_Waiting]) -> Scan:
        """One scan in which each target's files are named `<its index>/<path>`, in a stage inside the job's."""
        stage = Stage(scan.workspace.stage.work / "shared")
        for folder in (stage.home, stage.tmp, stage.work):
            folder.mkdir(parents=True)
        files, paths = [], []
        for index, target in enumerate(member.target for member in group):
            aliases = make_aliases(target, target.files, stage.tmp / str(index), self.off_switch)
            files += [evolve(file, path=f"{index}/{file.path}") for file in target.files]
            paths += [str(target.root / path) for path in aliases.paths]
        return evolve(scan, workspace=evolve(scan.workspace, stage=stage), files=tuple(files), paths=tuple(paths))


def _hand_out(outcome: Outcome, group: list[_Waiting]) -> None:
    for index, member in enumerate(group):
        prefix = f"{index}/"
        if not any(omission.file.startswith(prefix) for omission in outcome.omitted):
            member.findings = [
                evolve(finding, file=finding.file.removeprefix(prefix))
                for finding in outcome.findings
                if finding.file and finding.file.startswith(prefix)
            ]
