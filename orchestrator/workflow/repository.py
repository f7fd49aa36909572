"""What a phase asks of the project's repository: its place, its trees and what its commits touch."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.paths import BOOKKEEPING
from sandbox.base.errors import UsageError
from workers.git.command import GitFailedError, fields, git

Tree = dict[str, str]
"""From a path relative to the root to its mode and blob id."""

OUR_IDENTITY = {f"GIT_{role}_{part}": "orchestrate" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
_NAMES = ("--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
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


def current_branch(root: Path) -> str | None:
    """The full name of its ref."""
    return _output_or_none(root, "symbolic-ref", "--quiet", "HEAD")


def is_rebasing(root: Path) -> bool:
    folders = git(root, "rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply").splitlines()
    return any((root / folder).is_dir() for folder in folders)


def new_commits(root: Path, base: str | None, tip: str) -> set[str]:
    """The commits after `base`, without the copies that a rebase has made of `base` and of those before it."""
    if not base:
        return set(_authorship(root, tip))
    replaced = set(_authorship(root, f"{tip}..{base}").values())
    return {commit for commit, authorship in _authorship(root, f"{base}..{tip}").items() if authorship not in replaced}


def _authorship(root: Path, span: str) -> dict[str, str]:
    """What a rebase keeps of each commit."""
    entries = fields(git(root, "log", "-z", "--format=%H %at %ae %s", span, "--"))
    return dict(entry.split(" ", 1) for entry in entries)


def paths_changed_by(root: Path, commits: Collection[str]) -> set[str]:
    """Relative to the top of the repository, as are those of `paths_between`."""
    if not commits:
        return set()
    listing = "\n".join(commits).encode()
    return set(fields(git(root, "log", "--format=", "--root", "--no-walk", *_NAMES, "--stdin", stdin=listing)))


def paths_between(root: Path, first: str, second: str) -> set[str]:
    return set(fields(git(root, "diff", *_NAMES, first, second, "--")))


def _output_or_none(root: Path, *args: str) -> str | None:
    try:
        return git(root, *args).strip()
    except GitFailedError:
        return None
