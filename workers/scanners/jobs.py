"""Plans a scanner's jobs: finds its program, splits its files into shards, and gives each job its cache key."""

import math
import os
import sys
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from sandbox.programs import find_program
from workers.contract.job import IncrementalInput, Job, StagedSkill
from workers.contract.outcome import Outcome, Reason, Status
from workers.contract.records import digest
from workers.contract.target import Target, TargetFile, content_digest
from workers.scanners.contract import NO_SUPPORTED_FILES, Scanner
from workers.scanners.culprits import TimeLimits
from workers.scanners.scanning import ScannerJob

# Half of the smallest limit on a command line among the systems that we run on.
_MAX_ARGV_BYTES = 500_000
# The `./`, the terminator and the pointer.
_BYTES_PER_ARGUMENT = 12


def program_of(scanner: Scanner, target: Path | None = None) -> Path | None:
    """The scanner's program, which is never taken from inside `target`."""
    return find_program(scanner.program, avoid=target) if scanner.program else Path(sys.executable)


def scanner_jobs(
    scanner: Scanner,
    target: Target,
    *,
    step: str,
    tool_cache: Path,
    timeout: float = math.inf,
    skill: StagedSkill | None = None,
    inputs: Sequence[Path] = (),
    inputs_key: str = "",
    copy_of: Path | None = None,
) -> list[Job] | Outcome:
    """The scanner's jobs on this target, or the outcome that says why there are none.

    A target that is a `copy_of` a folder builds on that folder's earlier results.
    """
    if not (files := scanner.select(target)) and scanner.needs_files:
        return NO_SUPPORTED_FILES
    if (program := program_of(scanner, target.root)) is None:
        status = Status.SKIPPED_OFFLINE if scanner.optional else Status.FAILED
        return Outcome(status=status, reason=Reason.TOOL_ABSENT, detail=f"not installed: {scanner.install}")
    if obstacle := scanner.unavailable(tool_cache):
        return obstacle
    outside = [(str(path), _size_and_time(path)) for path in scanner.outside_files(target, tool_cache) if path.exists()]
    version = (scanner.name, _own_version(), _size_and_time(program), scanner.identity(target), outside)
    cacheable = scanner.cacheable and _is_versioned(scanner, target)
    shards = _shards(files, scanner.shard_files)
    limits, jobs = TimeLimits(timeout), list[Job]()
    for number, shard in enumerate(shards):
        if files and not shard:
            continue
        content = target.digest if len(shard) == len(target.files) else content_digest(shard)
        work = ScannerJob(
            scanner=scanner, target=target, files=shard, program=program, inputs=tuple(inputs), limits=limits
        )
        job = Job(
            id=f"{step}.{number}",
            source=scanner.name,
            key=digest(version, inputs_key, content),
            work=work.run,
            target=target.root,
            reads=None if len(shard) == len(target.files) else [file.path for file in shard],
            skill=skill,
            cacheable=cacheable,
            announcement="" if jobs else scanner.preparation(tool_cache),
            timeout=limits.for_job if scanner.is_separable and timeout < math.inf else None,
            incremental=_incremental_input(target, shard, version, str(copy_of or target.root), number, len(shards))
            if scanner.incremental
            else None,
        )
        jobs.append(job)
    return jobs


def _incremental_input(target: Target, files: Sequence[TargetFile], *identity: object) -> IncrementalInput:
    parts = target.digests if len(files) == len(target.files) else {file.path: file.digest for file in files}
    return IncrementalInput(key=digest(identity), parts=parts)


def _is_versioned(scanner: Scanner, target: Target) -> bool:
    """We cannot tell when the code of somebody else's scanner changes, unless its identity says."""
    return type(scanner).__module__.startswith("workers.") or scanner.identity(target) is not None


def _shards(files: Sequence[TargetFile], size: int | None) -> list[tuple[TargetFile, ...]]:
    """Split by a hash of the path, so that adding or editing a file changes one shard only."""
    if size is None:
        return [tuple(files)]
    argv_bytes = sum(len(file.path) + _BYTES_PER_ARGUMENT for file in files)
    needed = max(len(files) // size, argv_bytes // _MAX_ARGV_BYTES)
    # The next power of two, so that the count, and with it every shard, changes only when the tree doubles.
    count = 2 ** needed.bit_length()
    if count == 1:
        return [tuple(files)]
    buckets: list[list[TargetFile]] = [[] for _ in range(count)]
    for file in files:
        buckets[zlib.crc32(os.fsencode(file.path)) % count].append(file)
    return [tuple(bucket) for bucket in buckets]


def _size_and_time(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 - callers have plain strings too
    return status.st_size, status.st_mtime_ns


@cache
def _own_version() -> str:
    """Changes with any of our workers' code or rules, even in a checkout whose version number does not."""
    versions = []
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        versions += [(name, _size_and_time(f"{folder}/{name}")) for name in sorted(names)]
    return digest(versions, sys.version)
