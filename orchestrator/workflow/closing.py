"""`close`: every gate, the scope of every commit, and the proof once more on the commit itself."""

from pathlib import Path

from orchestrator.workflow import machine
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.progress import listed, unmet_on_disk
from orchestrator.workflow.project import Project
from orchestrator.workflow.proof import run_proof
from orchestrator.workflow.record import Phase, now
from orchestrator.workflow.repository import Repository, resolve_commit, tree_of
from orchestrator.workflow.scope import is_allowed
from orchestrator.workflow.snapshot import differing
from orchestrator.workflow.steps import inspecting, record
from orchestrator.workflow.worktree import checked_out
from sandbox.errors import UsageError


async def close(root: Path, lesson: str, revision: str | None, timeout: float) -> Phase:
    if not lesson.strip():
        raise UsageError("--lesson is empty; say in one sentence what the phase taught")
    with inspecting(root, "close") as project:
        commit = None if revision is None else _resolve(project, revision)
        _check(project, commit)
    if commit and project.repository:
        await _verify(project, project.repository, commit, timeout)
    # The proof may have taken long, and ran without the lock.
    with inspecting(root, "close", began_as=project.phase) as project:
        _check(project, commit)
        facts = {"commit_sha": commit, "verify_passed": bool(commit), "lesson": lesson.strip(), "closed_at": now()}
        return record(project, "close", None, **facts)


def _resolve(project: Project, revision: str) -> str:
    if not project.repository:
        raise UsageError(f"{project.root} is not tracked by git; close without --commit-sha")
    if not (commit := resolve_commit(project.root, revision)):
        raise UsageError(f"--commit-sha {revision!r} names no commit; commit the work and pass HEAD")
    return commit


def _check(project: Project, commit: str | None) -> None:
    """Scope comes first: a stray file also voids the proof, but proving again would not help."""
    if unmet := unmet_on_disk(project, commit):
        raise RefusedError(f"close refused: {unmet[0]}")
    machine.check(project.phase, "close", project.content)
    if commit:
        _compare(project, commit, differing(tree_of(project.root, commit), project.snapshot.files))
    if project.head and project.head not in (commit, project.phase.base_commit):
        # What is not committed yet may still be; what is committed must be what was approved.
        tree = tree_of(project.root, project.head)
        committed = set(differing(tree, tree_of(project.root, project.phase.base_commit)))
        _compare(project, project.head, [path for path in differing(tree, project.snapshot.files) if path in committed])


def _compare(project: Project, commit: str, differences: list[str]) -> None:
    if changed := [path for path in differences if is_allowed(path, project.phase.files_allowed)]:
        raise RefusedError(
            f"close refused: commit {commit[:12]} differs from the content that was proved and approved, in "
            f"{listed(changed)}; commit exactly that content and pass its sha"
        )


async def _verify(project: Project, repository: Repository, commit: str, timeout: float) -> None:
    with checked_out(project.root, repository, commit) as worktree:
        run = await run_proof(worktree.aimed_here(project.phase.proof_command), worktree.folder, timeout, worktree.env)
    if run.problem:
        raise RefusedError(f"close refused: the proof of commit {commit[:12]} {run.problem}; see --timeout")
    if run.exit_code:
        raise RefusedError(
            f"close refused: the proof failed on a clean checkout of commit {commit[:12]} (exit {run.exit_code}); "
            "it probably needs a file that is ignored or uncommitted"
        )
