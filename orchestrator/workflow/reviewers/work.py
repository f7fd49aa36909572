"""The phase's work in the forms that reviewers take: a commit to compare with the base, or text."""

import os
import tempfile
from pathlib import Path

from orchestrator.target.file_facts import is_binary
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.repository import OUR_IDENTITY, update_index
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_within
from sandbox.base.text import decode
from workers.git.command import git

_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--relative", "--unified=20")
_LARGEST_FILE = 16 * MEBIBYTE


def work_commit(project: ProjectState) -> str | None:
    """A commit on no branch: the base, plus all that changed within the scope. None if there is no such diff."""
    root, base, changed = project.root, project.base, project.own_changes()
    if not (project.repository and base and changed):
        return None
    present = {path for path in changed if path in project.snapshot.files}
    with tempfile.TemporaryDirectory(prefix="orchestrate-index-") as scratch:
        env = {"GIT_INDEX_FILE": os.fspath(Path(scratch) / "index"), **OUR_IDENTITY}
        git(root, "read-tree", base, env=env)
        update_index(root, ["--force-remove"], set(changed) - present, env)
        update_index(root, ["--add", "--replace"], present, env)
        tree = git(root, "write-tree", env=env).strip()
        return git(root, "commit-tree", "--no-gpg-sign", "-p", base, "-m", "Work of the phase", tree, env=env).strip()


def shareable_files(project: ProjectState) -> list[str]:
    """What git ignores, such as `.env`, is shown to no model."""
    return [path for path in project.own_files() if path not in project.snapshot.outside_git]


def work_text(project: ProjectState) -> str:
    """The phase's diff or, where there is none, its files whole."""
    root, base = project.root, project.base
    if not (base and (commit := work_commit(project))):
        return _whole(root, shareable_files(project))
    diff = decode(os.fsencode(git(root, "diff", *_PLAIN_DIFF, base, commit, "--")))
    return diff + _whole(root, [path for path in project.own_changes() if _is_text_with_nul(root, path)])


def _is_text_with_nul(root: Path, path: str) -> bool:
    """Git shows no diff of such a file, be it UTF-16 or source with a NUL in a comment."""
    try:
        data = read_within(root, path, _LARGEST_FILE)
    except OSError:
        return False
    return b"\0" in data and not is_binary(path, data)


def _whole(root: Path, paths: list[str]) -> str:
    return "\n".join(f"=== {path}\n{_text_of(root, path)}" for path in paths)


def _text_of(root: Path, path: str) -> str:
    try:
        data = read_within(root, path, _LARGEST_FILE)
    except OSError as error:
        raise UsageError(f"cannot read {path} for the reviewer: {error.strerror}") from error
    return "(binary)" if is_binary(path, data) else decode(data)
