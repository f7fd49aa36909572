"""`prove`: runs the user's own command, supervised but unconfined, and binds the result to what it saw."""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TextIO

from orchestrator.workflow.paths import is_allowed
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.record import Phase, now
from orchestrator.workflow.snapshot import differing, is_output
from orchestrator.workflow.transaction import check_allowed, locked_project, relocked_project, save_transition
from sandbox.pipes import Capture
from sandbox.redaction import redact
from sandbox.supervisor import Command, Completed, Supervisor
from workers.git.command import plain_environment

_KEPT_CHARACTERS = 2000
_REDACTED_CHARACTERS = 10 * _KEPT_CHARACTERS
"""More is redacted than kept, so that a secret which straddles the cut is still recognised."""
_TIMED_OUT, _NOT_STARTED, _KILLED_BY_SIGNAL = 124, 127, 128


class ProofRun(NamedTuple):
    exit_code: int
    """As a shell would report it."""
    output: str
    """Its end, redacted."""
    problem: str
    """Set if it timed out or could not be started."""


class ProofResult(NamedTuple):
    run: ProofRun
    changed_meanwhile: list[str]
    """Files that changed while it ran, and so void it at once."""


class _EchoingCapture(Capture):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream

    def feed(self, chunk: bytes) -> None:
        # An empty chunk ends the stream. Our own result must then begin on a new line.
        ends_within_a_line = not chunk and self.size and not self.data.endswith(b"\n")
        super().feed(chunk)
        # A reader that has left, as `head` does, has no say in the result.
        with contextlib.suppress(OSError):
            self._stream.buffer.write(b"\n" if ends_within_a_line else chunk)
            self._stream.buffer.flush()


async def prove(root: Path, timeout: float) -> ProofResult:
    with locked_project(root) as before:
        check_allowed(before, "prove")
    run = await run_proof(before.phase.proof_command, root, timeout)
    passed = run.exit_code == 0
    with relocked_project(before, "prove") as after:
        phase = after.phase._replace(proof_outputs=_outputs(before, after))
        save_transition(
            after,
            "prove",
            proof_passed=passed,
            proof_exit_code=run.exit_code,
            proof_output=run.output,
            proof_outputs=phase.proof_outputs,
            proof_hash=before.snapshot.content_hash(phase),
            proved_at=now(),
            attempts=phase.attempts if passed else phase.attempts + 1,
        )
    return ProofResult(run, differing(_hashed_files(before, phase), _hashed_files(after, phase)))


async def run_proof(command: str, folder: Path, timeout: float, env: Mapping[str, str] | None = None) -> ProofRun:
    # Python trusts a cached module by its size and the second of its last change, which a quick edit can keep.
    environment = {"PYTHONDONTWRITEBYTECODE": "1", **plain_environment(), "PWD": str(folder), **(env or {})}
    shell = Command(argv=["/bin/sh", "-c", command], cwd=folder, env=environment, timeout=timeout)
    with Supervisor() as supervisor:
        done = await supervisor.run(shell, _EchoingCapture(sys.stdout), _EchoingCapture(sys.stderr))
    output = (done.stdout + done.stderr).decode(errors="replace")
    return ProofRun(_shell_exit_code(done), redact(output[-_REDACTED_CHARACTERS:])[-_KEPT_CHARACTERS:], done.problem)


def _shell_exit_code(done: Completed) -> int:
    if done.problem:
        return _TIMED_OUT if done.timed_out else _NOT_STARTED
    if done.exit_code < 0:
        return _KILLED_BY_SIGNAL + abs(done.exit_code)
    return done.exit_code


def _hashed_files(project: ProjectState, phase: Phase) -> dict[str, str]:
    return project.snapshot.without_outputs(phase).files | project.snapshot.outside_git


def _outputs(before: ProjectState, after: ProjectState) -> list[str]:
    """A coverage file or a build folder is the proof's doing, and neither a stray change nor content to be proved."""
    phase = after.phase
    written = set(differing(before.snapshot.files, after.snapshot.files)) & after.snapshot.untracked
    new = (path for path in written if not is_allowed(path, phase.files_allowed) and not is_output(path, phase))
    old_folders = {folder for path in before.snapshot.files for folder in PurePosixPath(path).parents}
    return sorted({*phase.proof_outputs, *(_topmost_new(PurePosixPath(path), old_folders) for path in new)})


def _topmost_new(path: PurePosixPath, old_folders: set[PurePosixPath]) -> str:
    """The outermost folder of the path that the proof made, or else the file itself."""
    folders = reversed(path.parents[:-1])
    return str(next((folder for folder in folders if folder not in old_folders), path))
