"""The project's content as git would record it now. Staging and committing do not change a snapshot."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.record import Phase, hash_of
from orchestrator.workflow.repository import EXCLUDES, Repository, Tree, git, records
from orchestrator.workflow.scope import is_allowed, is_bookkeeping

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


class Snapshot(NamedTuple):
    files: Tree
    untracked: frozenset[str]
    private: Tree
    """Files that git ignores but `files_allowed` names outright: gates are bound to them, commits are not."""

    def without_outputs(self, phase: Phase) -> "Snapshot":
        outputs = {path for path in self.untracked if is_output(path, phase)}
        return self._replace(files={path: blob for path, blob in self.files.items() if path not in outputs})

    def content_hash(self, phase: Phase) -> str:
        return hash_of(phase.declaration_hash, self.without_outputs(phase).files, self.private)


def is_output(path: str, phase: Phase) -> bool:
    listed = f"{path}/".startswith(tuple(f"{output}/" for output in phase.proof_outputs))
    return listed and not is_allowed(path, phase.files_allowed)


def take_snapshot(root: Path, repository: Repository | None, files_allowed: Iterable[str]) -> Snapshot:
    """Works on a copy of the index and stores no object, so the repository is left as it was."""
    with tempfile.TemporaryDirectory(prefix="orchestrate-index-") as scratch:
        env = _private_index(root, repository, Path(scratch))
        _watch_everything(root, env)
        excludes = [f"--exclude={pattern}" for pattern in (*_LITTER, *EXCLUDES)]
        tagged = records(git(root, "ls-files", "-z", "-t", "-mo", "--exclude-standard", *excludes, env=env))
        untracked = frozenset(entry[2:] for entry in tagged if entry.startswith("?"))
        named = [entry for entry in files_allowed if (root / entry).is_file()]
        files = _stage(root, [entry[2:] for entry in tagged], env)
        ignored = [path for path in named if path not in files and not is_bookkeeping(path)]
        private = {path: git(root, "hash-object", "--", path, env=env).strip() for path in ignored}
    return Snapshot(files, untracked, private)


def differing(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    paths = first.keys() | second.keys()
    return sorted(path for path in paths if first.get(path) != second.get(path) and not is_bookkeeping(path))


def _private_index(root: Path, repository: Repository | None, scratch: Path) -> dict[str, str]:
    env = {"GIT_INDEX_FILE": os.fspath(scratch / "index")}
    if repository is None:
        git(scratch, "init", "--quiet", "--bare", "--template=", "git")
        return env | {"GIT_DIR": os.fspath(scratch / "git"), "GIT_WORK_TREE": os.fspath(root)}
    if repository.index_file.exists():
        # With its time, by which git tells the files that may have changed within the same instant.
        shutil.copy2(repository.index_file, scratch / "index")
    return env


def _watch_everything(root: Path, env: Mapping[str, str]) -> None:
    """Git skips files marked assume-unchanged or skip-worktree, but a proof reads them like any other."""
    entries = records(git(root, "ls-files", "-z", "-v", env=env))
    if marked := [entry[2:] for entry in entries if entry[0] in "hsS" and os.path.lexists(root / entry[2:])]:
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            update_index(root, [option], marked, env)


def update_index(root: Path, options: list[str], paths: Collection[str], env: Mapping[str, str]) -> None:
    if paths:
        listing = b"".join(os.fsencode(path) + b"\0" for path in sorted(paths))
        git(root, "update-index", *options, "-z", "--stdin", stdin=listing, env=env)


def _stage(root: Path, paths: list[str], env: Mapping[str, str]) -> Tree:
    present = {path for path in paths if (root / path).is_file() or (root / path).is_symlink()}
    present |= {path for path in paths if (root / path / ".git").exists()}
    # Removals come first, because a file may have become a folder, or a folder a link.
    update_index(root, ["--force-remove"], set(paths) - present, env)
    update_index(root, ["--info-only", "--add", "--replace"], present, env)
    entries = (entry.partition("\t") for entry in records(git(root, "ls-files", "-z", "--stage", env=env)))
    return {path: fields.rpartition(" ")[0] for fields, _, path in entries if not is_bookkeeping(path)}
