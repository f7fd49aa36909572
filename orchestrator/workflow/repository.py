"""What a phase asks of the project's repository: its place, its trees and what its commits touch."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.paths import BOOKKEEPING
from sandbox.base.errors import UsageError
from workers.git.command import GitFailedError, fields, git

Tree = dict[str, str]
"""From a path relative to the root to its mode and blob id."""

_SUBMODULE_MODE = "160000"
_STATE_DRAFTS = ".claude/.phase-state.json.*.tmp"
"""What a crash in `write_atomically` would leave."""
EXCLUDES = tuple(f"**/{path}" for path in (*BOOKKEEPING, _STATE_DRAFTS))


class Repository(NamedTuple):
    index_file: Path
    exclude_file: Path
    prefix: str
    """The root's place in the repository: empty, or ending in a slash."""


def find_repository(root: Path) -> Repository | None:
    """None also when an enclosing repository ignores the root, and so would show no change in it."""
    try:
        answer = git(root, "rev-parse", "--git-path", "index", "--git-path", "info/exclude", "--show-prefix")
    except GitFailedError as error:
        if "not a git repository" in str(error):
            return None
        raise
    index_file, exclude_file, prefix = answer.removesuffix("\n").split("\n", 2)
    if prefix and _output_or_none(root, "check-ignore", "."):
        return None
    return Repository(root / index_file, root / exclude_file, prefix)


def keep_out_of_git(repository: Repository) -> None:
    """Through the repository's private exclude file, so that the user's `.gitignore` stays theirs."""
    path = repository.exclude_file
    try:
        present = path.read_bytes().splitlines() if path.exists() else []
        if missing := [pattern for pattern in EXCLUDES if pattern.encode() not in present]:
            path.parent.mkdir(exist_ok=True)
            with path.open("a") as file:
                file.write("\n".join(["", "# orchestrate phase", *missing, ""]))
    except OSError as error:
        raise UsageError(f"cannot use {path}: {error.strerror}; check that path") from error


def resolve_commit(root: Path, revision: str) -> str | None:
    return _output_or_none(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def tree_of(root: Path, commit: str | None) -> Tree:
    """The part of a commit that lies under the root."""
    try:
        listing = fields(git(root, "ls-tree", "-r", "-z", commit)) if commit else []
    except GitFailedError as error:
        raise UsageError(f"commit {commit} is gone from the repository; run `orchestrate phase reset`") from error
    tree = {}
    for entry in listing:
        about, path = entry.split("\t", 1)
        mode, _type, blob = about.split()
        tree[path] = f"{mode} {blob}"
    return tree


def index_tree(root: Path, env: Mapping[str, str] | None = None) -> Tree:
    """The part of the index that lies under the root."""
    tree = {}
    for entry in fields(git(root, "ls-files", "-z", "--stage", env=env)):
        about, path = entry.split("\t", 1)
        mode, blob, _stage = about.split()
        tree[path] = f"{mode} {blob}"
    return tree


def submodules_in(tree: Tree) -> list[str]:
    return [path for path, entry in tree.items() if entry.startswith(_SUBMODULE_MODE)]


def update_index(root: Path, options: list[str], paths: Collection[str], env: Mapping[str, str]) -> None:
    if paths:
        listing = b"".join(os.fsencode(path) + b"\0" for path in sorted(paths))
        git(root, "update-index", *options, "-z", "--stdin", stdin=listing, env=env)


def touched_paths(root: Path, prefix: str, base: str | None, tips: Iterable[str]) -> set[str]:
    """Every path that a commit after `base` changes, even if a later one changes it back. Some may begin with `..`."""
    names = ("--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
    touched: set[str] = set()
    for tip in tips:
        span = f"{base}..{tip}" if base else tip
        touched.update(fields(git(root, "log", "--format=", "--root", *names, span, "--")))
        if base:
            # What a merge or a rewritten history brings in shows in no single commit.
            touched.update(fields(git(root, "diff", *names, base, tip, "--")))
    return {os.path.relpath(f"/{path}", f"/{prefix}") for path in touched}


def _output_or_none(root: Path, *args: str) -> str | None:
    try:
        return git(root, *args).strip()
    except GitFailedError:
        return None
