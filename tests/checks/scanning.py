"""Runs one scanner on a folder, in the real sandbox, without the rest of an audit."""

import hashlib
import tempfile
from pathlib import Path

import trio

from sandbox.base.text import BYTE_ORDER_MARKS, decode
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.pool import open_pool
from workers.contract.target import Target, TargetFile
from workers.scanners.jobs import scanner_jobs


def target_of(root):
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and ".git" not in path.parts)
    contents = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
    binary = {name for name, data in contents.items() if b"\0" in data and not data.startswith(BYTE_ORDER_MARKS)}
    files = tuple(
        TargetFile(name, hashlib.sha256(data).hexdigest(), len(data), data.count(b"\n"), decode(data).encode() == data)
        for name, data in contents.items()
        if name not in binary
    )
    omitted = tuple(Omission(file=name, reason=OmissionReason.BINARY) for name in sorted(binary))
    return Target(root=root, files=files, omitted=omitted, head="HEAD" if (root / ".git").exists() else None)


def scan(scanner, root):
    """The outcomes of all the scanner's jobs as one, or the first that did not complete."""
    outcomes = trio.run(_run_jobs, scanner, target_of(root))
    return next((outcome for outcome in outcomes if outcome.status != "completed"), None) or Outcome(
        findings=tuple(finding for outcome in outcomes for finding in outcome.findings),
        examined=tuple(path for outcome in outcomes for path in outcome.examined),
        omitted=tuple(omission for outcome in outcomes for omission in outcome.omitted),
        summary="".join(outcome.summary for outcome in outcomes),
    )


async def _run_jobs(scanner, target):
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        jobs = scanner_jobs(scanner, target, step="step", tool_cache=state)
        if isinstance(jobs, Outcome):
            return [jobs]
        async with open_pool(stages=state / "stages", tool_cache=state) as pool:
            return [await pool.execute(job, job_folder=state / "kept", timeout=120) for job in jobs]
