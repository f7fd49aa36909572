"""Kingfisher for a batch. Loading its rules costs more than all else in a small audit, so one call serves many."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import define, evolve, field

from sandbox.files import MEBIBYTE
from sandbox.stage import Stage
from workers.finding import Finding
from workers.outcome import Outcome
from workers.scanners.aliases import make_aliases
from workers.scanners.contract import Scan, ScanError
from workers.scanners.kingfisher import Kingfisher
from workers.target import Target, TargetFile

_SMALL_FILES, _SMALL_BYTES = 500, 2 * MEBIBYTE
_MOST_REMEMBERED = 64
_SHARED_SECONDS = 60


@define
class _Seat:
    target: Target
    taken: bool = False
    arrived: anyio.Event = field(factory=anyio.Event)
    findings: list[Finding] | None = None
    """None unless every file of the target was scanned."""


class CarpoolKingfisher(Kingfisher):
    """A job takes along the small targets that are planned and still waiting. If that fails, each scans alone."""

    def __init__(self) -> None:
        self._seats: dict[Path, _Seat] = {}

    def select(self, target: Target) -> Sequence[TargetFile]:
        if len(target.files) <= _SMALL_FILES and sum(file.size for file in target.files) <= _SMALL_BYTES:
            self._seats[target.root] = _Seat(target)
        # A target whose result was in the cache never comes for its seat.
        while len(self._seats) > _MOST_REMEMBERED:
            del self._seats[next(iter(self._seats))]
        return super().select(target)

    async def scan(self, scan: Scan) -> Outcome:
        seat = self._seats.pop(scan.target.root, None)
        if seat is None or seat.target != scan.target:
            return await super().scan(scan)
        if not seat.taken and (others := [other for other in self._seats.values() if not other.taken]):
            await self._drive(scan, [seat, *others])
        if seat.taken:
            await seat.arrived.wait()
        if seat.findings is None:
            return await super().scan(scan)
        wanted = {file.path for file in scan.files}
        return Outcome(findings=tuple(finding for finding in seat.findings if finding.file in wanted))

    async def _drive(self, scan: Scan, seats: list[_Seat]) -> None:
        for seat in seats:
            seat.taken = True
        try:
            with anyio.move_on_after(_SHARED_SECONDS), contextlib.suppress(ScanError):
                _hand_out(await super().scan(await anyio.to_thread.run_sync(self._combined, scan, seats)), seats)
        finally:
            for seat in seats:
                seat.arrived.set()

    def _combined(self, scan: Scan, seats: list[_Seat]) -> Scan:
        """Each target's files go under its number, in a stage of their own inside the job's."""
        stage = Stage(scan.workspace.stage.work / "shared")
        for folder in (stage.home, stage.tmp, stage.work):
            folder.mkdir(parents=True)
        files, paths = [], []
        for number, target in enumerate(seat.target for seat in seats):
            aliases = make_aliases(target, target.files, stage.tmp / str(number), self.off_switch)
            files += [evolve(file, path=f"{number}/{file.path}") for file in target.files]
            paths += [str(target.root / path) for path in aliases.paths]
        return evolve(scan, workspace=evolve(scan.workspace, stage=stage), files=tuple(files), paths=tuple(paths))


def _hand_out(outcome: Outcome, seats: list[_Seat]) -> None:
    unread = {omission.file.partition("/")[0] for omission in outcome.omitted}
    found: dict[str, list[Finding]] = {str(number): [] for number in range(len(seats))}
    for finding in outcome.findings:
        number, _, file = (finding.file or "").partition("/")
        found[number].append(evolve(finding, file=file))
    for number, seat in zip(found, seats, strict=True):
        seat.findings = None if number in unread else found[number]
