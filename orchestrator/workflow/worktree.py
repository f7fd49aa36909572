"""A throwaway checkout of one commit, in which the project's installed dependencies still serve."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.workflow.repository import GitFailedError, Repository, git, records
from sandbox.tree_copy import aimed_at_copy, holds_dependencies, redirect_imports

_SUBMODULE_MODE = "160000"


class Worktree(NamedTuple):
    folder: Path
    """The counterpart of the project's root."""
    original: Path
    env: dict[str, str]

    def aimed_here(self, command: str) -> str:
        return aimed_at_copy(command, self.original, self.folder)


@contextlib.contextmanager
def checked_out(root: Path, repository: Repository, commit: str) -> Iterator[Worktree]:
    top = root.parents[repository.prefix.count("/") - 1] if repository.prefix else root
    with tempfile.TemporaryDirectory(prefix="orchestrate-close-", ignore_cleanup_errors=True) as scratch:
        tree, site = Path(scratch).resolve() / "tree", Path(scratch).resolve() / "site"
        try:
            git(top, "worktree", "add", "--quiet", "--detach", str(tree), commit)
            _lend_dependencies(top, tree)
            (tree / repository.prefix).mkdir(parents=True, exist_ok=True)
            yield Worktree(
                tree / repository.prefix, root, redirect_imports(top, tree, site, os.environ.get("PYTHONPATH"))
            )
        finally:
            with contextlib.suppress(GitFailedError):
                git(top, "worktree", "remove", "--force", "--force", str(tree))


def _lend_dependencies(top: Path, tree: Path) -> None:
    """Virtualenvs, `node_modules` and submodules are linked in. No other uncommitted file is."""
    untracked = [top / path for path in records(git(top, "ls-files", "-z", "--others", "--directory"))]
    staged = (entry.partition("\t") for entry in records(git(tree, "ls-files", "-z", "--stage")))
    submodules = [top / path for fields, _, path in staged if fields.startswith(_SUBMODULE_MODE)]
    for source in (*filter(holds_dependencies, untracked), *submodules):
        link = tree / source.relative_to(top)
        with contextlib.suppress(OSError):
            link.rmdir()
        if link.parent.is_dir() and not os.path.lexists(link):
            link.symlink_to(source)
