"""A throwaway checkout of one commit, in which the project's installed dependencies still serve."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.repository import Repository, index_tree, submodules_in
from sandbox.locks import is_locked, try_lock
from sandbox.tree_copy import holds_dependencies, redirect_imports
from workers.git.command import GitFailedError, fields, git

_PREFIX = "orchestrate-close-"
_TREE = "tree"
_LEVELS_SEARCHED = 2
"""How far below an untracked folder a virtualenv may lie, as in `.tox/py311` or `.pixi/envs/default`."""


class Worktree(NamedTuple):
    folder: Path
    """The counterpart of the project's root."""
    env: dict[str, str]
    """The variables under which an editable install imports this checkout."""


@contextlib.contextmanager
def checked_out(root: Path, repository: Repository, commit: str) -> Iterator[Worktree]:
    top = Path(git(root, "rev-parse", "--show-toplevel").removesuffix("\n"))
    _remove_abandoned(top)
    with _locked_scratch() as scratch:
        tree = scratch / _TREE
        try:
            git(top, "worktree", "add", "--quiet", "--detach", str(tree), commit)
            _lend_dependencies(top, tree)
            folder = tree / repository.prefix
            folder.mkdir(parents=True, exist_ok=True)
            yield Worktree(folder, redirect_imports(top, tree, scratch / "site", os.environ.get("PYTHONPATH")))
        finally:
            _remove_worktree(top, tree)


@contextlib.contextmanager
def _locked_scratch() -> Iterator[Path]:
    """The lock tells other commands that the folder is in use."""
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)))
        if (lock := try_lock(scratch)) is not None:
            stack.callback(os.close, lock)
        yield scratch.resolve()


def _remove_abandoned(top: Path) -> None:
    """A `close` that was killed leaves its worktree on disk and in the repository's list."""
    for line in git(top, "worktree", "list", "--porcelain").splitlines():
        tree = Path(line.removeprefix("worktree "))
        is_ours = line.startswith("worktree ") and tree.name == _TREE and tree.parent.name.startswith(_PREFIX)
        if is_ours and not is_locked(tree.parent):
            _remove_worktree(top, tree)
            shutil.rmtree(tree.parent, ignore_errors=True)


def _remove_worktree(top: Path, tree: Path) -> None:
    # Forced twice, which removes even a worktree that the proof has locked.
    with contextlib.suppress(GitFailedError):
        git(top, "worktree", "remove", "--force", "--force", str(tree))


def _lend_dependencies(top: Path, tree: Path) -> None:
    """Virtualenvs, `node_modules` and submodules are linked in. No other uncommitted file is."""
    sources = [top / path for path in submodules_in(index_tree(tree))]
    for path in fields(git(top, "ls-files", "-z", "--others", "--directory")):
        sources += _dependency_folders(top / path, _LEVELS_SEARCHED)
    for source in sources:
        link = tree / source.relative_to(top)
        # A checkout leaves an empty folder for each submodule.
        with contextlib.suppress(OSError):
            link.rmdir()
        # Whatever the commit itself has in that place stays.
        with contextlib.suppress(FileExistsError, NotADirectoryError):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)


def _dependency_folders(path: Path, levels: int) -> Iterator[Path]:
    if holds_dependencies(path):
        yield path
    elif levels and not path.is_symlink():
        # It may be a file, or a folder that we may not read.
        with contextlib.suppress(OSError):
            for child in path.iterdir():
                yield from _dependency_folders(child, levels - 1)
