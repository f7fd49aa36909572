"""The two ends of the change under review."""

import contextlib
from pathlib import Path

from attrs import evolve

from orchestrator.panel.subject import Mode, Subject
from orchestrator.target.revisions import answer, commit_of, head_or_empty_tree, merge_base, repository
from workers.contract.pool import Pool
from workers.git.repository import Git

_SHORT_ID = 12


def reviewed_repository(pool: Pool, root: Path) -> contextlib.AbstractContextManager[Git]:
    return repository(pool, root, otherwise="name a checkout with --repo, or review files with --paths")


async def pinned(git: Git, subject: Subject) -> tuple[Subject, str]:
    """The subject with refs that keep their meaning, and the object that its base is now.

    A branch gets its full name, so a later epoch sees a fix on it, whatever is checked out by then. A relative base
    such as `HEAD~1` becomes a commit, so it does not move when that fix is committed.
    """
    if subject.mode is not Mode.COMMITS:
        base = await head_or_empty_tree(git)
        return evolve(subject, base=base), base
    base = await commit_of(git, "--base", subject.base)
    head = await commit_of(git, "--head", subject.head)
    base_name = await _full_name(git, subject.base)
    head_name = await _full_name(git, subject.head)
    return evolve(subject, base=base_name if base_name.startswith("refs/") else base, head=head_name or head), base


async def commit_range(git: Git, subject: Subject) -> tuple[str, str]:
    """The merge base and the head, as they are now."""
    head = await commit_of(git, "--head", subject.head)
    base = await commit_of(git, "--base", subject.base)
    return await merge_base(git, base, head, f"{short(subject.base)} and {short(subject.head)}"), head


def short(ref: str) -> str:
    """`main` for `refs/heads/main`, and the beginning of a commit id."""
    return ref.split("/", 2)[-1] if ref.startswith("refs/") else ref[:_SHORT_ID]


async def _full_name(git: Git, ref: str) -> str:
    return await answer(git, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", ref)
