"""Reads a git repository without obeying it.

A repository's own configuration can run commands in many ways (fsmonitor, filters, textconv, gpg, lazy fetches), and
the list grows. So git is given a stand-in git folder that links to the real objects and refs and has no configuration.
"""

import contextlib
import itertools
import os
import re
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from sandbox.files import MEBIBYTE, read_regular
from sandbox.pipes import Capture
from sandbox.programs import find_program, search_path
from sandbox.supervisor import Command, Completed, Supervisor

WORK_TREE_FILES = (".gitignore", ".gitattributes", ".gitmodules", ".mailmap", ".git")
"""What git opens in a work tree unasked."""

_MOST_FOLDERS = 2000
_TIMEOUT_SECONDS = 120
_OUTPUT_LIMIT = 512 * MEBIBYTE
_SHARED_PARTS = ("objects", "refs", "packed-refs", "reftable", "shallow")
_OWN_PARTS = ("index", "sharedindex.*", "*_HEAD", "logs")
# Only settings that say how data is stored, and only with values that can name nothing.
_HARMLESS = re.compile(
    r"(?im)^\s*(objectformat|refstorage|filemode|symlinks|ignorecase|autocrlf|precomposeunicode)\s*=\s*(\w+)\s*$"
)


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
        program = find_program("git", search=search_path(avoid=self.location.work_tree))
        environment = {**self._environment(), **(env or {})}
        command = Command(
            argv=[program or "git", *args], cwd=self.cwd, env=environment, stdin=stdin, timeout=_TIMEOUT_SECONDS
        )
        return await self.supervisor.run(command, Capture(_OUTPUT_LIMIT, essential=True))

    async def output(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = await self.attempt(*args, stdin=stdin, env=env)
        if not done.ok:
            raise GitError(f"git {args[0]} {done.explain()}")
        return done.stdout

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": os.defpath,
            "LC_ALL": "C",
            "GIT_DIR": os.fspath(self.stand_in),
            "GIT_WORK_TREE": os.fspath(self.location.work_tree),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "none",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
        }


def fields(output: bytes) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


@contextlib.contextmanager
def open_git(supervisor: Supervisor, folder: Path, scratch: Path | None = None) -> Iterator[Git | None]:
    """Git for the repository that holds `folder`, or None outside any. The stand-in is made under `scratch`."""
    if (location := locate(folder)) is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="git-", dir=scratch) as stand_in:
        _furnish(Path(stand_in), location)
        yield Git(supervisor, location, folder, Path(stand_in), next(_traps(Path(stand_in), location), None))


def _traps(stand_in: Path, location: GitLocation) -> Iterator[str]:
    yield from (os.fspath(path) for name in WORK_TREE_FILES if _is_special(path := location.work_tree / name))
    folders = [os.fspath(stand_in)]
    for folder in itertools.islice(folders, _MOST_FOLDERS):
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    folders.append(entry.path)
                elif not entry.is_file() and _is_special(entry.path):
                    yield os.path.realpath(entry.path)


def _is_special(path: str | Path) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFIFO, stat.S_IFCHR, stat.S_IFBLK)  # noqa: PTH116
    return False


def _furnish(stand_in: Path, location: GitLocation) -> None:
    shared = [location.common_dir / name for name in _SHARED_PARTS]
    own = [path for pattern in _OWN_PARTS for path in location.git_dir.glob(pattern)]
    for path in (*shared, *own):
        if path.is_file() or path.is_dir():
            (stand_in / path.name).symlink_to(path)
    (stand_in / "refs").mkdir(exist_ok=True)
    (stand_in / "info").mkdir()
    for name, origin in (("HEAD", location.git_dir), ("info/exclude", location.common_dir)):
        (stand_in / name).write_bytes(_read_or_empty(origin / name))
    (stand_in / "config").write_text(_configuration(_read_or_empty(location.common_dir / "config")))


def _read_or_empty(path: Path) -> bytes:
    try:
        return read_regular(path, 16 * MEBIBYTE)
    except OSError:
        return b""


def _configuration(theirs: bytes) -> str:
    # Git would look into a submodule with that submodule's own configuration.
    lines = ["core]repositoryformatversion = 1", "diff]ignoreSubmodules = dirty"]
    for name, value in _HARMLESS.findall(theirs.decode(errors="replace")):
        section = "extensions" if name.lower() in ("objectformat", "refstorage") else "core"
        lines.append(f"{section}]{name} = {value}")
    return "".join(f"[{line}\n" for line in lines)
