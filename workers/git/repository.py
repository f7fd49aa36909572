"""Reads a git repository without obeying it: git runs on a stand-in folder that lacks the repository's settings."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from sandbox.base.files import MEBIBYTE, read_regular
from sandbox.pipes import Capture
from sandbox.programs import find_program, search_path
from sandbox.supervisor import Command, Completed, Supervisor
from workers.git.command import options
from workers.git.stand_in import fill_stand_in, is_special, special_files_in

WORK_TREE_FILES = (".gitignore", ".gitattributes", ".gitmodules", ".mailmap", ".git")
"""What git opens in a work tree unasked."""

_TIMEOUT_SECONDS = 120
_OUTPUT_LIMIT = 512 * MEBIBYTE


class GitError(Exception):
    """Git failed; the message says how."""


@frozen
class GitLocation:
    work_tree: Path
    git_dir: Path
    common_dir: Path

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()


def locate(start: Path) -> GitLocation | None:
    """The repository that holds the folder `start`, found without running git."""
    for folder in (start, *start.parents):
        git_dir = folder / ".git"
        with contextlib.suppress(OSError, ValueError):
            if git_dir.is_file():
                git_dir = folder / _first_line(git_dir).removeprefix("gitdir: ")
            if (git_dir / "HEAD").is_file():
                common = git_dir / _first_line(git_dir / "commondir") if (git_dir / "commondir").exists() else git_dir
                return GitLocation(folder, git_dir.resolve(), common.resolve())
    return None


def _first_line(path: Path) -> str:
    return os.fsdecode(read_regular(path, MEBIBYTE)).partition("\n")[0].strip()


async def supervised_git(
    supervisor: Supervisor,
    *args: str,
    cwd: Path,
    env: Mapping[str, str],
    untrusted: Path,
    stdin: bytes = b"",
    seconds: float = _TIMEOUT_SECONDS,
) -> Completed:
    """Git that ends with the run. The program is never taken from the folder `untrusted`."""
    program = find_program("git", search=search_path(avoid=untrusted)) or "git"
    environment = {**env, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"}
    command = Command(argv=[program, *options(), *args], cwd=cwd, env=environment, stdin=stdin, timeout=seconds)
    return await supervisor.run(command, Capture(_OUTPUT_LIMIT, essential=True))


@frozen
class Git:
    supervisor: Supervisor
    location: GitLocation
    cwd: Path
    stand_in: Path
    trap: str | None = None
    """A FIFO or device that git would open, and then wait on until its time ran out."""

    async def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Completed:
        """Run a reading git command, whatever its exit code."""
        if self.trap:
            return Completed(exit_code=1, stdout=b"", stderr=b"", problem=f"cannot read the special file {self.trap}")
        environment = {**self._environment(), **(env or {})}
        return await supervised_git(
            self.supervisor, *args, cwd=self.cwd, env=environment, stdin=stdin, untrusted=self.location.work_tree
        )

    async def output(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = await self.attempt(*args, stdin=stdin, env=env)
        if not done.ok:
            raise GitError(f"git {args[0]} {done.explain()}")
        return done.stdout

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": os.defpath,
            "GIT_DIR": os.fspath(self.stand_in),
            "GIT_WORK_TREE": os.fspath(self.location.work_tree),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "none",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
        }


@contextlib.contextmanager
def open_git(supervisor: Supervisor, folder: Path, scratch: Path | None = None) -> Iterator[Git | None]:
    """Git for the repository that holds `folder`, or None outside any. The stand-in is made under `scratch`."""
    if (location := locate(folder)) is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="git-", dir=scratch) as stand_in:
        fill_stand_in(Path(stand_in), git_dir=location.git_dir, common_dir=location.common_dir)
        yield Git(supervisor, location, folder, Path(stand_in), next(_traps(Path(stand_in), location), None))


def _traps(stand_in: Path, location: GitLocation) -> Iterator[str]:
    yield from (os.fspath(path) for name in WORK_TREE_FILES if is_special(path := location.work_tree / name))
    yield from special_files_in(stand_in)
