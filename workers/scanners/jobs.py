"""Turns a scanner into jobs, and holds what all scanners have in common once their program has spoken."""

import os
import sys
import zlib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import anyio.to_thread
from attrs import evolve

from sandbox.programs import find_program
from workers.citations import ground
from workers.contract import Job, Series, StagedSkill
from workers.finding import Finding, Severity
from workers.outcome import OmissionReason, Outcome, Reason, Status
from workers.paths import is_test_or_example
from workers.records import digest
from workers.scanners.aliases import Aliases, make_aliases
from workers.scanners.contract import Scan, ScanError, Scanner
from workers.target import Target, TargetFile, content_digest
from workers.workspace import Precedent, Workspace

# Half of the smallest limit on a command line among the systems that we run on.
_MAX_ARGV_BYTES = 500_000


def locate(scanner: Scanner, target: Path | None = None) -> Path | None:
    return find_program(scanner.program, avoid=target) if scanner.program else Path(sys.executable)


def scanner_jobs(
    scanner: Scanner,
    target: Target,
    *,
    step: str,
    tool_cache: Path,
    skill: StagedSkill | None = None,
    inputs: Sequence[Path] = (),
    inputs_key: str = "",
) -> list[Job] | Outcome:
    """The scanner's jobs on this target, or the outcome that says why there are none."""
    if not (files := scanner.select(target)) and scanner.needs_files:
        return Outcome(status=Status.NOT_APPLICABLE, reason=Reason.SIGNAL_ABSENT, data={"signal": "supported_files"})
    if (program := locate(scanner, target.root)) is None:
        status = Status.SKIPPED_OFFLINE if scanner.optional else Status.FAILED
        return Outcome(status=status, reason=Reason.TOOL_ABSENT, detail=f"not installed: {scanner.install}")
    if obstacle := scanner.unavailable(tool_cache):
        return obstacle
    outside = [(str(path), _file_version(path)) for path in scanner.outside_files(target, tool_cache) if path.exists()]
    version = (scanner.name, _own_version(), _file_version(program), scanner.identity(target), outside)
    split = shards(files, scanner.shard_files)
    return [
        Job(
            id=f"{step}.{number}",
            source=scanner.name,
            key=digest(
                version, inputs_key, target.digest if len(shard) == len(target.files) else content_digest(shard)
            ),
            work=partial(_work, scanner, target, shard, program, tuple(inputs)),
            target=target.root,
            skill=skill,
            cacheable=scanner.cacheable and _is_versioned(scanner, target),
            series=_series(shard, version, str(target.root), number, len(split)) if scanner.incremental else None,
        )
        for number, shard in enumerate(split)
        if shard or not files
    ]


def _is_versioned(scanner: Scanner, target: Target) -> bool:
    """We cannot tell when the code of somebody else's scanner changes, unless its identity says."""
    return type(scanner).__module__.startswith("workers.") or scanner.identity(target) is not None


def shards(files: Sequence[TargetFile], size: int | None) -> list[tuple[TargetFile, ...]]:
    """Split by a hash of the path, so that adding or editing a file changes one shard only."""
    if size is None:
        return [tuple(files)]
    needed = max(len(files) / size, sum(len(file.path) + 12 for file in files) / _MAX_ARGV_BYTES)
    if (count := 1 << int(needed).bit_length()) == 1:
        return [tuple(files)]
    buckets: list[list[TargetFile]] = [[] for _ in range(count)]
    for file in files:
        buckets[zlib.crc32(os.fsencode(file.path)) % count].append(file)
    return [tuple(bucket) for bucket in buckets]


def _series(files: Sequence[TargetFile], *identity: object) -> Series:
    return Series(key=digest(identity), parts={file.path: file.digest for file in files})


def _spared(files: Sequence[TargetFile], precedent: Precedent | None) -> frozenset[str]:
    """The files whose earlier result stands. A finding that names no file may be about any of them."""
    if precedent is None or any(finding.file is None for finding in precedent.outcome.findings):
        return frozenset()
    unread = {omission.file for omission in precedent.outcome.omitted if omission.reason is OmissionReason.UNREADABLE}
    settled = precedent.unchanged - unread
    # A program that is given no file scans its working folder.
    return settled - {files[0].path} if files and len(settled) == len(files) else settled


async def _work(
    scanner: Scanner,
    target: Target,
    files: tuple[TargetFile, ...],
    program: Path,
    inputs: tuple[Path, ...],
    workspace: Workspace,
) -> Outcome:
    folder = None if scanner.shard_files is None else workspace.stage.work / "copies"
    spared = _spared(files, workspace.precedent if scanner.shard_files else None)
    files = tuple(file for file in files if file.path not in spared)
    aliases = await anyio.to_thread.run_sync(make_aliases, target, files, folder, scanner.off_switch)
    scan = Scan(
        workspace=workspace,
        target=target,
        files=files,
        paths=aliases.paths,
        program=program,
        inputs=inputs,
        spared=spared,
    )
    try:
        outcome = await scanner.scan(scan)
    except ScanError as error:
        return Outcome.failed(str(error))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        return Outcome.failed(f"its output has an unexpected shape ({type(error).__name__}: {error})")
    return await anyio.to_thread.run_sync(_finish, scanner, scan, aliases, outcome)


def _finish(scanner: Scanner, scan: Scan, aliases: Aliases, outcome: Outcome) -> Outcome:
    findings = [_ranked(scanner, finding, aliases) for finding in outcome.findings]
    findings.sort(key=lambda finding: (finding.file or "", finding.line or 0, finding.key))
    earlier = scan.workspace.precedent.outcome if scan.workspace.precedent else Outcome()
    # They are grounded again with the rest, since the secrets in one file are masked in the others.
    findings += [finding for finding in earlier.findings if finding.file in scan.spared]
    findings.sort(key=lambda finding: finding.file or "")
    omitted = {omission.file: omission for omission in earlier.omitted if omission.file in scan.spared}
    omitted |= {
        (name := aliases.original(omission.file)): evolve(
            omission, file=name, source=scanner.name, detail=scan.workspace.redacted(omission.detail)
        )
        for omission in reversed(outcome.omitted)
    }
    looked = sorted([*scan.spared, *(file.path for file in scan.files)]) if scanner.examines else outcome.examined
    return evolve(
        outcome,
        findings=ground(findings, scan.target.root, verify=False),
        omitted=tuple(omitted[name] for name in sorted(omitted)),
        examined=tuple(path for path in looked if outcome.status is Status.COMPLETED and path not in omitted),
        summary=scan.workspace.redacted(outcome.summary),
    )


def _ranked(scanner: Scanner, finding: Finding, aliases: Aliases) -> Finding:
    file = aliases.original(finding.file) if finding.file else None
    demoted = scanner.demotes_tests and file and is_test_or_example(file)
    severity = min(finding.severity, Severity.NOTE if demoted else Severity.BLOCKER)
    return evolve(finding, file=file, severity=severity, source=scanner.name)


def _file_version(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 - callers have plain strings too
    return status.st_size, status.st_mtime_ns


@cache
def _own_version() -> str:
    """Changes with any of our workers' code or rules, even in a checkout whose version number does not."""
    versions = []
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        versions += [(name, _file_version(f"{folder}/{name}")) for name in sorted(names)]
    return digest(versions, sys.version)
