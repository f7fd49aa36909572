"""`prove`: runs the user's own command, supervised but unconfined, and binds the result to what it saw."""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TextIO

from orchestrator.workflow.project import Project
from orchestrator.workflow.record import Phase, now
from orchestrator.workflow.repository import plain_environment
from orchestrator.workflow.scope import is_allowed
from orchestrator.workflow.snapshot import differing, is_output
from orchestrator.workflow.steps import attempting, record
from sandbox.pipes import Capture
from sandbox.redaction import redact
from sandbox.supervisor import Command, Supervisor

_KEPT_CHARACTERS = 2000
_TIMED_OUT, _NOT_STARTED = 124, 127


class ProofRun(NamedTuple):
    exit_code: int
    """As a shell would report it."""
    output: str
    problem: str


class Proved(NamedTuple):
    run: ProofRun
    moved: list[str]
    """Files that changed while it ran, and so void it at once."""


class _Shown(Capture):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream

    def feed(self, chunk: bytes) -> None:
        unfinished_line = not chunk and self.size and not self.data.endswith(b"\n")
        super().feed(chunk)
        # A reader that has left, as `head` does, has no say in the result.
        with contextlib.suppress(OSError):
            self._stream.buffer.write(b"\n" if unfinished_line else chunk)
            self._stream.buffer.flush()


async def run_proof(command: str, folder: Path, timeout: float, env: Mapping[str, str] | None = None) -> ProofRun:
    # Python trusts a cached module by its size and the second of its last change, which a quick edit can keep.
    environment = {"PYTHONDONTWRITEBYTECODE": "1", **plain_environment(), "PWD": str(folder), **(env or {})}
    shell = Command(argv=["/bin/sh", "-c", command], cwd=folder, env=environment, timeout=timeout)
    with Supervisor() as supervisor:
        done = await supervisor.run(shell, _Shown(sys.stdout), _Shown(sys.stderr))
    if done.problem:
        exit_code = _TIMED_OUT if done.timed_out else _NOT_STARTED
    else:
        exit_code = done.exit_code if done.exit_code >= 0 else 128 - done.exit_code
    output = redact((done.stdout + done.stderr).decode(errors="replace")[-10 * _KEPT_CHARACTERS :])
    return ProofRun(exit_code, output[-_KEPT_CHARACTERS:], done.problem)


async def prove(root: Path, timeout: float) -> Proved:
    with attempting(root, "prove") as before:
        phase = before.phase
    run = await run_proof(phase.proof_command, root, timeout)
    with attempting(root, "prove", began_as=phase) as after:
        phase = after.phase._replace(proof_outputs=_outputs(before, after))
        record(
            after,
            "prove",
            proof_passed=run.exit_code == 0,
            proof_exit_code=run.exit_code,
            proof_output=run.output,
            proof_outputs=phase.proof_outputs,
            proof_hash=before.snapshot.content_hash(phase),
            proved_at=now(),
            attempts=phase.attempts + bool(run.exit_code),
        )
    return Proved(run, differing(_hashed(before, phase), _hashed(after, phase)))


def _hashed(project: Project, phase: Phase) -> dict[str, str]:
    return project.snapshot.without_outputs(phase).files | project.snapshot.private


def _outputs(before: Project, after: Project) -> list[str]:
    """A coverage file or a build folder is the proof's doing, and neither a stray change nor content to be proved."""
    phase = after.phase
    written = set(differing(before.snapshot.files, after.snapshot.files)) & after.snapshot.untracked
    new = (path for path in written if not is_allowed(path, phase.files_allowed) and not is_output(path, phase))
    old_folders = {folder for path in before.snapshot.files for folder in PurePosixPath(path).parents}
    return sorted({*phase.proof_outputs, *(_topmost_new(PurePosixPath(path), old_folders) for path in new)})


def _topmost_new(path: PurePosixPath, old_folders: set[PurePosixPath]) -> str:
    return str(next((folder for folder in reversed(path.parents[:-1]) if folder not in old_folders), path))
