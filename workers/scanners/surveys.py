"""Runs the surveys of `workers.surveys` in a sandboxed worker."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter

import anyio
import anyio.to_thread
from attrs import evolve, field, fields_dict, frozen

from sandbox.base.text import printable
from workers.contract.code_map import ARTIFACT as MAP
from workers.contract.code_map import read_entry_points
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.records import converter, digest
from workers.contract.target import Target, TargetFile
from workers.git.repository import GitError, locate, open_git
from workers.scanners.contract import Scan, ScanError, Scanner, json_output, own_file
from workers.scanners.flows import Flows, draw_map, models_of
from workers.surveys.entry_points import describe_entry_points
from workers.surveys.history import LOG_ARGUMENTS, History
from workers.surveys.supply_chain import LOCK_FILES
from workers.surveys.survey import Surveyed


@frozen
class _Searched:
    matched: Mapping[str, Sequence[str]] = field(factory=dict)
    """For each survey that the worker ran, the files in which it found something. Whichever of them is the first to
    start after an edit can then tell the worker what every one must search again."""


class SharedWorker:
    """Starting a worker costs more than most surveys do, so the first job of an audit runs those of the others too."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._lock = anyio.Lock()
        self._waiting: dict[str, Surveyed] = {}
        self._target: Target | None = None

    async def result(self, name: str, scan: Scan) -> Surveyed:
        async with self._lock:
            if self._target is not scan.target or name not in self._waiting:
                self._waiting, self._target = await _survey(scan, {name, *self._names}, History()), scan.target
            scan.workspace.files_read = self._waiting[name].opened
            return self._waiting.pop(name)


class SurveyScanner(Scanner):
    shard_files = None
    examines = False
    incremental = True

    def __init__(self, name: str, phase: int, worker: SharedWorker | None = None) -> None:
        self.name, self.phase, self._worker = name, phase, worker

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    def identity(self, target: Target) -> object:
        return [(omission.file, omission.reason.value) for omission in _omitted(target)]

    async def scan(self, scan: Scan) -> Outcome:
        return (await self._result(scan)).outcome

    async def _result(self, scan: Scan) -> Surveyed:
        return await (self._worker or SharedWorker(())).result(self.name, scan)


class EntryPointScanner(SurveyScanner):
    """Linking leaves a map behind. In a run that does not link first, the survey has one drawn."""

    after = Flows.name

    def identity(self, target: Target) -> object:
        return super().identity(target), models_of(target)

    async def scan(self, scan: Scan) -> Outcome:
        maps = scan.inputs or (own_file(scan, MAP, (await draw_map(scan, with_callers=False)).decode()),)
        result, mapped = await self._result(scan), await anyio.to_thread.run_sync(read_entry_points, maps)
        if not scan.inputs:
            scan.workspace.files_read = None
        lines = await anyio.to_thread.run_sync(describe_entry_points, scan.target, result.places, mapped)
        return evolve(result.outcome, summary="\n".join(map(printable, lines)))


class OwnershipScanner(SurveyScanner):
    program = "git"
    optional = True
    incremental = False
    install = "install git"

    def select(self, target: Target) -> Sequence[TargetFile]:
        """Only `.mailmap` is read, but a job needs a file; an edit to any other must not repeat the walk."""
        if not target.head:
            return []
        return [file for file in target.files if file.path == ".mailmap"] or target.files[:1]

    def identity(self, target: Target) -> object:
        return target.head, _is_shallow(target), digest("\0".join(file.path for file in target.files))

    async def scan(self, scan: Scan) -> Outcome:
        with open_git(scan.workspace.supervisor, scan.target.root, scan.workspace.stage.tmp) as git:
            try:
                log = await git.output(*LOG_ARGUMENTS) if git else b""
            except GitError as error:
                raise ScanError(str(error)) from error
        results = await _survey(scan, [self.name], History(os.fsdecode(log), _is_shallow(scan.target)))
        return results[self.name].outcome


SURVEYS = (
    SurveyScanner("inventory", 1),
    EntryPointScanner("entry-points", 5),
    SurveyScanner("maturity", 9),
    SurveyScanner("defaults", 27),
    SurveyScanner("supply-chain", 56),
    OwnershipScanner("ownership", 62),
    SurveyScanner("open-source", 67),
    SurveyScanner("release", 70),
)


def sharing_one_worker(scanners: Sequence[Scanner], phases: Collection[int]) -> list[Scanner]:
    """The scanners, with the surveys of these phases made anew for one audit."""
    names = [
        each.name for each in scanners if type(each) in (SurveyScanner, EntryPointScanner) and each.phase in phases
    ]
    worker = SharedWorker(names)
    return [
        type(each)(each.name, each.phase, worker) if isinstance(each, SurveyScanner) and each.name in names else each
        for each in scanners
    ]


async def _survey(scan: Scan, names: Collection[str], history: History) -> dict[str, Surveyed]:
    request = await anyio.to_thread.run_sync(_request, scan, history)
    done = await scan.workspace.run_python("workers.surveys.worker", *sorted(names), stdin=request)
    results = converter.structure(json_output(done), dict[str, Surveyed])
    searched = _Searched({name: each.matched for name, each in results.items()})
    # Each outcome now speaks for all these surveys, and so stands only if none of their files was disturbed.
    opened = sorted({path for each in results.values() for path in each.opened})
    return {name: evolve(each, outcome=each.outcome.attach(searched), opened=opened) for name, each in results.items()}


def _to_search_again(scan: Scan) -> dict[str, list[str]]:
    if (previous := scan.workspace.previous) is None:
        return {}
    changed = [file.path for file in scan.files if file.path not in previous.unchanged]
    return {name: [*changed, *paths] for name, paths in previous.outcome.attached(_Searched).matched.items()}


def _omitted(target: Target) -> tuple[Omission, ...]:
    """Ignored files come and go without making a survey stale. Only a lock file among them says anything."""
    return tuple(
        each
        for each in target.omitted
        if each.reason is not OmissionReason.IGNORED or each.file.rpartition("/")[2] in LOCK_FILES
    )


def _is_shallow(target: Target) -> bool:
    location = locate(target.root)
    return bool(location and location.is_shallow)


def _request(scan: Scan, history: History) -> bytes:
    """Files go as rows, since there may be a hundred thousand."""
    files = list(map(attrgetter(*fields_dict(TargetFile)), scan.target.files))
    omitted = converter.unstructure(_omitted(scan.target))
    return json.dumps([files, omitted, history, _to_search_again(scan)]).encode()
