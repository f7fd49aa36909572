"""`close`: every gate, the scope of every commit, and the proof once more on the commit itself."""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.paths import is_allowed
from orchestrator.workflow.progress import listed, unmet_on_disk
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.proof import run_proof
from orchestrator.workflow.record import Phase, now
from orchestrator.workflow.repository import Repository, resolve_commit, tree_of
from orchestrator.workflow.snapshot import differing
from orchestrator.workflow.transaction import check_allowed, locked_project, relocked_project, save_transition
from orchestrator.workflow.worktree import checked_out
from sandbox.base.errors import UsageError
from sandbox.tree_copy import aimed_at_copy


async def close(root: Path, lesson: str, revision: str | None, timeout: float) -> Phase:
    if not lesson.strip():
        raise UsageError("--lesson is empty; say in one sentence what the phase taught")
    with locked_project(root) as project:
        commit = None if revision is None else _resolve(project, revision)
        _check(project, commit)
    if commit and project.repository:
        await _verify(project, project.repository, commit, timeout)
    # The proof may have taken long, and ran without the lock.
    with relocked_project(project, "close") as project:
        _check(project, commit)
        return save_transition(
            project, "close", commit_sha=commit, verify_passed=bool(commit), lesson=lesson.strip(), closed_at=now()
        )


def _resolve(project: ProjectState, revision: str) -> str:
    if not project.repository:
        raise UsageError(f"{project.root} is not tracked by git; close without --commit-sha")
    if not (commit := resolve_commit(project.root, revision)):
        raise UsageError(f"--commit-sha {revision!r} names no commit; commit the work and pass HEAD")
    return commit


def _check(project: ProjectState, commit: str | None) -> None:
    """Scope comes first: a stray file also voids the proof, but proving again would not help."""
    if unmet := unmet_on_disk(project, commit):
        raise RefusedError(f"close refused: {unmet[0]}")
    check_allowed(project, "close")
    if commit:
        _refuse_differences(project, commit, differing(tree_of(project.root, commit), project.snapshot.files))
    if project.head and project.head not in (commit, project.phase.base_commit):
        # Work may stay uncommitted, but a file that was committed since `init` must be as it was approved.
        at_head = tree_of(project.root, project.head)
        committed = set(differing(at_head, tree_of(project.root, project.base)))
        _refuse_differences(project, project.head, committed.intersection(differing(at_head, project.snapshot.files)))


def _refuse_differences(project: ProjectState, commit: str, differences: Iterable[str]) -> None:
    if changed := sorted(path for path in differences if is_allowed(path, project.phase.files_allowed)):
        raise RefusedError(
            f"close refused: commit {commit[:12]} differs from the content that was proved and approved, in "
            f"{listed(changed)}; commit exactly that content and pass its sha"
        )


async def _verify(project: ProjectState, repository: Repository, commit: str, timeout: float) -> None:
    with checked_out(project.root, repository, commit) as worktree:
        command = aimed_at_copy(project.phase.proof_command, project.root, worktree.folder)
        run = await run_proof(command, worktree.folder, timeout, worktree.env)
    if run.problem:
        raise RefusedError(f"close refused: the proof of commit {commit[:12]} {run.problem}; see --timeout")
    if run.exit_code:
        raise RefusedError(
            f"close refused: the proof failed on a clean checkout of commit {commit[:12]} (exit {run.exit_code}); "
            "it probably needs a file that is ignored or uncommitted"
        )
