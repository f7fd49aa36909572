"""The phase's work in the forms that reviewers take: a commit to compare with the base, or text."""

import os
import tempfile
from pathlib import Path

from orchestrator.workflow.project import Project
from orchestrator.workflow.repository import git, update_index
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_within
from sandbox.text import declared_encoding, decode

_IDENTITY = {f"GIT_{role}_{part}": "orchestrate" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--relative", "--unified=20")


def work_commit(project: Project) -> str | None:
    """A commit on no branch: the base, plus all that changed within the scope. None if there is no such diff."""
    root, base, changed = project.root, project.phase.base_commit, project.own_changes()
    if not (project.repository and base and changed):
        return None
    present = {path for path in changed if path in project.snapshot.files}
    with tempfile.TemporaryDirectory(prefix="orchestrate-index-") as scratch:
        env = {"GIT_INDEX_FILE": os.fspath(Path(scratch) / "index"), **_IDENTITY}
        git(root, "read-tree", base, env=env)
        update_index(root, ["--force-remove"], set(changed) - present, env)
        update_index(root, ["--add", "--replace"], present, env)
        tree = git(root, "write-tree", env=env).strip()
        return git(root, "commit-tree", "--no-gpg-sign", "-p", base, "-m", "Work of the phase", tree, env=env).strip()


def shareable_files(project: Project) -> list[str]:
    """What git ignores, such as `.env`, is shown to no model."""
    return [path for path in project.own_files() if path not in project.snapshot.outside_git]


def work_text(project: Project) -> str:
    """The phase's diff or, where there is none, its files whole."""
    if project.phase.base_commit and (commit := work_commit(project)):
        return decode(os.fsencode(git(project.root, "diff", *_PLAIN_DIFF, project.phase.base_commit, commit, "--")))
    return "\n".join(f"=== {path}\n{_text_of(project.root, path)}" for path in shareable_files(project))


def _text_of(root: Path, path: str) -> str:
    try:
        data = read_within(root, path, 16 * MEBIBYTE)
    except OSError as error:
        raise UsageError(f"cannot read {path} for the reviewer: {error.strerror}") from error
    return "(binary)" if b"\0" in data and not declared_encoding(data) else decode(data)
