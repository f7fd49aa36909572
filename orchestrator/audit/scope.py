"""What an audit answers for, if not for the whole target: what a change brings, or one file.

These describe one run, so unlike settings they never come from a file or the environment.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.runs.session import existing_folder
from orchestrator.target.revisions import commit_of, find_commit, head_or_empty_tree, merge_base, repository
from sandbox.base.errors import UsageError
from sandbox.base.files import exists, is_file, real_path, user_path
from workers.contract.pool import Pool
from workers.git.repository import locate

SCOPE = "scope"
KEYWORDS = ("base", "staged")

_PROJECT_FILES = """pyproject.toml setup.py requirements.txt package.json go.mod Cargo.toml pom.xml build.gradle
    build.gradle.kts composer.json Gemfile"""


@frozen(kw_only=True)
class Scope:
    base: str = ""
    """The commit that the change is compared with; as the user wrote it, until the scope is pinned."""
    base_folder: str = ""
    """A folder to compare with, in place of a commit."""
    staged: bool = False
    file: str = ""
    """Relative to the target."""
    copy_of: str = ""
    """The user's folder, if the target is a patched copy of it."""

    @property
    def is_change(self) -> bool:
        return bool(self.base or self.base_folder or self.staged)

    def includes(self, issue: Issue) -> bool:
        """A file answers for the faults in it, and for those that its values lead to."""
        return not self.file or any(
            self.file in (member.file, *(step.file for step in member.trace), *(site.file for site in member.sites))
            for member in issue.findings
        )


WHOLE = Scope()


def scope_of(state: RunState) -> Scope:
    return state.note(SCOPE, Scope) or WHOLE


def target_and_scope(path: str | os.PathLike[str], flags: Mapping[str, Any]) -> tuple[Path, Scope]:
    """The target of a file is its project. One that has none is its own target."""
    scope = _change_asked_for(flags.get("base"), flags.get("staged"))
    if not (os.fspath(path) and is_file(user_path(path))):
        return existing_folder(path), scope
    file = real_path(user_path(path))
    if root := _project_of(file):
        return existing_folder(root), evolve(scope, file=file.relative_to(root).as_posix())
    if scope.is_change:
        raise UsageError(f"{file} is in no project, so there is nothing to compare it with; drop --base and --staged")
    return file, Scope(file=file.name)


def _change_asked_for(base: object, staged: object) -> Scope:
    if not isinstance(staged, bool | None):
        raise UsageError(f"staged takes True or False, not {staged!r:.80}")
    if base is None:
        return Scope(staged=bool(staged))
    if staged:
        raise UsageError("--base and --staged exclude each other; what is staged is compared with HEAD")
    if isinstance(base, Path):
        return Scope(base_folder=os.fspath(existing_folder(base, "the base")))
    # An empty one is most likely a variable that the shell found unset.
    if not (isinstance(base, str) and base.strip()):
        raise UsageError(f"--base takes a branch, tag or commit, not {base!r:.80}; try origin/main")
    return Scope(base=base.strip())


def _project_of(file: Path) -> Path | None:
    """The home folder and those above it hold everything, and the temporary folder anything, so none is a project."""
    crowded = {real_path(Path(tempfile.gettempdir())), *real_path(Path.home() / "_").parents}
    location = locate(file.parent)
    folders = []
    for folder in file.parents:
        if folder in crowded:
            break
        folders.append(folder)
        if exists(folder / "orchestrate.toml") or (location and folder == location.work_tree):
            return folder
    marked = [folder for folder in folders if any(exists(folder / name) for name in _PROJECT_FILES.split())]
    working = [folder for folder in folders if folder == Path.cwd()]
    return next(iter([*marked, *working, *folders]), None)


async def pinned(scope: Scope, root: Path, pool: Pool) -> tuple[Scope, str | None]:
    """The scope with its base as a commit, and the commit to trust. Before the first commit there is none.

    That is the named one, and not the merge base, or a change could branch from before a suppression was withdrawn.
    """
    flag = "--staged" if scope.staged else "--base"
    with repository(pool, root, otherwise=f"{flag} needs one, so drop the flag") as git:
        if scope.staged:
            return evolve(scope, base=await head_or_empty_tree(git)), await find_commit(git, "HEAD")
        named = await commit_of(git, flag, scope.base)
        return evolve(scope, base=await merge_base(git, named, "HEAD", f"{scope.base} and HEAD")), named
