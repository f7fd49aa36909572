"""Runs each survey of `workers.surveys` in a sandboxed worker."""

import json
import os
from collections.abc import Sequence

import anyio.to_thread
from attrs import astuple

from workers.contract.outcome import Outcome
from workers.contract.records import converter, digest
from workers.contract.target import Target, TargetFile
from workers.git.repository import GitError, locate, open_git
from workers.scanners.contract import Scan, ScanError, Scanner, json_output
from workers.surveys.history import LOG_ARGUMENTS, History


class SurveyScanner(Scanner):
    shard_files = None
    examines = False

    def __init__(self, name: str, phase: int) -> None:
        self.name, self.phase = name, phase

    def select(self, target: Target) -> Sequence[TargetFile]:
        return target.files

    def identity(self, target: Target) -> object:
        return [(omission.file, omission.reason.value) for omission in target.omitted]

    async def scan(self, scan: Scan) -> Outcome:
        request = await anyio.to_thread.run_sync(_request, scan.target, await self.history(scan))
        done = await scan.workspace.run_python("workers.surveys.worker", self.name, stdin=request)
        return converter.structure(json_output(done), Outcome)

    async def history(self, scan: Scan) -> History:
        return History()


class OwnershipScanner(SurveyScanner):
    program = "git"
    optional = True
    install = "install git"

    def select(self, target: Target) -> Sequence[TargetFile]:
        """Only `.mailmap` is read, but a job needs a file; an edit to any other must not repeat the walk."""
        if not target.head:
            return []
        return [file for file in target.files if file.path == ".mailmap"] or target.files[:1]

    def identity(self, target: Target) -> object:
        return target.head, _is_shallow(target), digest("\0".join(file.path for file in target.files))

    async def history(self, scan: Scan) -> History:
        with open_git(scan.workspace.supervisor, scan.target.root, scan.workspace.stage.tmp) as git:
            try:
                log = await git.output(*LOG_ARGUMENTS) if git else b""
            except GitError as error:
                raise ScanError(str(error)) from error
        return History(os.fsdecode(log), _is_shallow(scan.target))


SURVEYS = (
    SurveyScanner("inventory", 1),
    SurveyScanner("entry-points", 5),
    SurveyScanner("maturity", 9),
    SurveyScanner("defaults", 27),
    SurveyScanner("supply-chain", 56),
    OwnershipScanner("ownership", 62),
    SurveyScanner("open-source", 67),
    SurveyScanner("release", 70),
)


def _is_shallow(target: Target) -> bool:
    location = locate(target.root)
    return bool(location and location.is_shallow)


def _request(target: Target, history: History) -> bytes:
    """Files go as rows, since there may be a hundred thousand."""
    files = [astuple(file, recurse=False) for file in target.files]
    return json.dumps([files, converter.unstructure(target.omitted), history]).encode()
