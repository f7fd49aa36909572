"""The project's content as git would record it now. Staging and committing do not change a snapshot."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.paths import is_allowed, is_bookkeeping
from orchestrator.workflow.record import Phase, hash_of
from orchestrator.workflow.repository import (
    EXCLUDES,
    Repository,
    Tree,
    find_repository,
    index_tree,
    resolve_commit,
    submodules_in,
    update_index,
)
from workers.git.command import fields, git

# What tools leave behind. It counts only once it is tracked, even in a project that does not ignore it.
_LITTER = (
    "__pycache__/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    "*.egg-info/",
    ".coverage",
    ".venv/",
    "node_modules/",
    ".DS_Store",
    "**/.claude/settings.local.json",
)
_UNTRACKED_TAG = "?"
_SKIP_TAGS = ("h", "s", "S")
"""Assume-unchanged, both marks, and skip-worktree."""


class Snapshot(NamedTuple):
    files: Tree
    untracked: frozenset[str]
    outside_git: dict[str, str]
    """Hashes of what is in the scope but in no commit: gates are bound to it all the same.

    These are the ignored files that `files_allowed` names outright, and the files of each nested repository.
    """

    def without_outputs(self, phase: Phase) -> "Snapshot":
        outputs = {path for path in self.untracked if is_output(path, phase)}
        return self._replace(files={path: blob for path, blob in self.files.items() if path not in outputs})

    def content_hash(self, phase: Phase) -> str:
        return hash_of(phase.declaration_hash, self.without_outputs(phase).files, self.outside_git)


def is_output(path: str, phase: Phase) -> bool:
    """Whether the path is one that the proof itself writes outside the scope."""
    listed = f"{path}/".startswith(tuple(f"{output}/" for output in phase.proof_outputs))
    return listed and not is_allowed(path, phase.files_allowed)


def take_snapshot(root: Path, repository: Repository | None, files_allowed: Sequence[str]) -> Snapshot:
    """Works on a copy of the index and stores no object, so the repository is left as it was."""
    excludes = [f"--exclude={pattern}" for pattern in (*_LITTER, *EXCLUDES)]
    with tempfile.TemporaryDirectory(prefix="orchestrate-index-") as scratch:
        env = _private_index(root, repository, Path(scratch))
        _clear_skip_marks(root, env)
        changed = _tagged_files(root, ["--modified", "--others", "--exclude-standard", *excludes], env)
        files = _stage(root, {path for _, path in changed}, env)
        named = [entry for entry in files_allowed if (root / entry).is_file()]
        ignored = [path for path in named if path not in files and not is_bookkeeping(path)]
        outside_git = {path: git(root, "hash-object", "--", path, env=env).strip() for path in ignored}
    untracked = frozenset(path for tag, path in changed if tag == _UNTRACKED_TAG)
    for path in untracked.union(submodules_in(files)):
        if is_allowed(path, files_allowed) and _is_repository(root / path):
            outside_git[path] = _hash_nested(root / path)
    return Snapshot(files, untracked, outside_git)


def differing(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    """The paths that two trees disagree on, the workflow's own files aside."""
    paths = first.keys() | second.keys()
    return sorted(path for path in paths if first.get(path) != second.get(path) and not is_bookkeeping(path))


def _private_index(root: Path, repository: Repository | None, scratch: Path) -> dict[str, str]:
    """The variables under which git uses an index in `scratch`, and a repository there if the project has none."""
    env = {"GIT_INDEX_FILE": os.fspath(scratch / "index")}
    if repository is None:
        git(scratch, "init", "--quiet", "--bare", "--template=", "git")
        return env | {"GIT_DIR": os.fspath(scratch / "git"), "GIT_WORK_TREE": os.fspath(root)}
    if repository.index_file.exists():
        # The copy keeps the index's time, which git needs to notice a file that changed in the same instant.
        shutil.copy2(repository.index_file, scratch / "index")
    return env


def _tagged_files(root: Path, options: list[str], env: Mapping[str, str]) -> list[tuple[str, str]]:
    """The status letter and the path of each file that `git ls-files -v` lists with these options."""
    entries = fields(git(root, "ls-files", "-z", "-v", *options, env=env))
    # Git ends the name of an untracked nested repository with a slash.
    return [(entry[0], entry[2:].removesuffix("/")) for entry in entries]


def _clear_skip_marks(root: Path, env: Mapping[str, str]) -> None:
    """Git skips files marked assume-unchanged or skip-worktree, but a proof reads them like any other."""
    marked = [path for tag, path in _tagged_files(root, [], env) if tag in _SKIP_TAGS and os.path.lexists(root / path)]
    for option in ("--no-assume-unchanged", "--no-skip-worktree"):
        update_index(root, [option], marked, env)


def _stage(root: Path, paths: set[str], env: Mapping[str, str]) -> Tree:
    present = {path for path in paths if _can_be_staged(root / path)}
    # Removals come first, because a file may have become a folder, or a folder a link.
    update_index(root, ["--force-remove"], paths - present, env)
    update_index(root, ["--info-only", "--add", "--replace"], present, env)
    return {path: blob for path, blob in index_tree(root, env).items() if not is_bookkeeping(path)}


def _can_be_staged(path: Path) -> bool:
    """A file, a link, or a nested repository that has a commit."""
    if path.is_file() or path.is_symlink():
        return True
    return _is_repository(path) and resolve_commit(path, "HEAD") is not None


def _is_repository(folder: Path) -> bool:
    return not folder.is_symlink() and os.path.lexists(folder / ".git")


def _hash_nested(folder: Path) -> str:
    repository = find_repository(folder)
    if repository and repository.prefix:
        # Its own `.git` is broken, so git answered for the enclosing repository.
        repository = None
    snapshot = take_snapshot(folder, repository, files_allowed=["."])
    return hash_of(snapshot.files, snapshot.outside_git)
