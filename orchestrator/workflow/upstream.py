"""What a merge or a rebase has brought in from the main branch since `init`. None of it is the phase's work."""

import os
import re
import tempfile
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.record import Phase
from orchestrator.workflow.repository import OUR_IDENTITY, current_branch, paths_changed_by, resolve_commit
from workers.git.command import GitFailedError, git

_MAIN_NAMES = ("main", "master", "trunk", "develop")
_LOCAL = "refs/heads/"
_MAIN_REFS = (*(_LOCAL + name for name in _MAIN_NAMES), *(f"refs/remotes/*/{name}" for name in (*_MAIN_NAMES, "HEAD")))
# The entries of a reflog that only move to a commit. Every other entry made one.
_MOVES = re.compile(
    r"(checkout|reset|clone|branch|fetch)\b|(merge|pull)\b.*: Fast-forward"
    r"|(rebase|pull)\b[^(]*\((start|finish|abort|reset)\)"
)
_FIXED_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "@0 +0000")


class Upstream(NamedTuple):
    base: str | None
    """The commit at `init` with what has arrived since: the phase's work is what differs from it."""
    commits: frozenset[str] = frozenset()


def find_upstream(root: Path, phase: Phase, head: str | None, *, merging: bool = True) -> Upstream:
    """With `merging`, a merge that is under way counts as done."""
    base = phase.base_commit
    if not (base and head):
        return Upstream(base)
    tips = [tip for tip in (head, resolve_commit(root, "MERGE_HEAD") if merging else None) if tip and tip != base]
    try:
        return _arrived(root, phase, base, tips) if tips else Upstream(base)
    except GitFailedError:
        # The histories are unrelated, or git predates `merge-tree --write-tree`. Every change then counts.
        return Upstream(base)


def _arrived(root: Path, phase: Phase, base: str, tips: list[str]) -> Upstream:
    branch = current_branch(root)
    mains = [ref for ref in _lines(root, "for-each-ref", "--format=%(refname)", *_MAIN_REFS) if ref != branch]
    if not mains:
        return Upstream(base)
    shared = set(_lines(root, "rev-list", *tips, f"^{base}", "--"))
    shared.intersection_update(_lines(root, "rev-list", *mains, f"^{base}", "--"))
    if not shared or not _lines(root, "reflog", "-1", "HEAD", "--"):
        return Upstream(base)
    # The phase's own commits stay its own once they are pushed or merged, and only the reflog tells them apart.
    own = shared & _made_since(root, "HEAD", phase.created_at)
    for ref in mains:
        if ref.startswith(_LOCAL) and ref != phase.branch:
            own -= _made_since(root, ref, phase.created_at)
    if own == shared:
        return Upstream(base)
    parents = git(root, "rev-list", "--no-walk", "--parents", "--stdin", stdin="\n".join(shared).encode())
    newest = shared.difference(parent for line in parents.splitlines() for parent in line.split()[1:])
    merged = base
    for commit in sorted(newest):
        merged = _commit(root, _merged_tree(root, merged, commit), merged, commit)
    return Upstream(_reverted(root, merged, base, paths_changed_by(root, own)), frozenset(shared - own))


def _made_since(root: Path, ref: str, moment: str) -> set[str]:
    began = int(datetime.fromisoformat(moment).timestamp())
    made = set()
    for line in _lines(root, "reflog", "--date=unix", "--format=%H %gd %gs", ref, "--"):
        commit, selector, action = line.split(" ", 2)
        if int(selector.rpartition("{")[2].rstrip("}")) >= began and not _MOVES.match(action):
            made.add(commit)
    return made


def _merged_tree(root: Path, ours: str, theirs: str) -> str:
    """A file in conflict holds its markers, so whatever resolves it counts as the phase's work."""
    # With `--stdin`, a conflict is no error.
    answer = git(root, "merge-tree", "--write-tree", "--stdin", stdin=f"{ours} {theirs}\n".encode())
    return answer.split("\0")[1]


def _reverted(root: Path, commit: str, base: str, paths: set[str]) -> str:
    """The commit, with these paths as they are in `base`."""
    if not paths:
        return commit
    listing = b"\0".join(os.fsencode(f":(top,literal){path}") for path in paths)
    with tempfile.TemporaryDirectory(prefix="orchestrate-index-") as scratch:
        env = {"GIT_INDEX_FILE": os.fspath(Path(scratch) / "index")}
        git(root, "read-tree", commit, env=env)
        git(root, "reset", "--quiet", base, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listing, env=env)
        return _commit(root, git(root, "write-tree", env=env).strip(), commit)


def _commit(root: Path, tree: str, *parents: str) -> str:
    """On no branch, and the same one each time."""
    flags = [word for parent in parents for word in ("-p", parent)]
    env = OUR_IDENTITY | _FIXED_DATES
    return git(root, "commit-tree", "--no-gpg-sign", *flags, "-m", "Base of the phase", tree, env=env).strip()


def _lines(root: Path, *args: str) -> list[str]:
    return git(root, *args).split("\n")[:-1]
