"""The files that `--output` names: checked before the work begins, and written whole after it."""

import errno
import os
import stat
from pathlib import Path

from sandbox.base.errors import UsageError
from sandbox.base.files import try_writing_beside, write_atomically

_STDOUT, _STDERR = 1, 2


def is_stdout(path: Path) -> bool:
    return str(path) == "-" or _is_open_as(path, _STDOUT)


def stdout_is_file() -> bool:
    try:
        return stat.S_ISREG(os.fstat(_STDOUT).st_mode)
    except OSError:
        return False


def is_special(path: Path) -> bool:
    """A FIFO, a device or an inherited descriptor: written in place, since a rename would replace it."""
    try:
        return not stat.S_ISREG(path.stat().st_mode) or path.parent == Path("/dev/fd") or _is_open_as(path, _STDERR)
    except OSError:
        return False


def check_writable(path: Path) -> None:
    try:
        _refuse_planted_link(path)
        _probe(path)
    except OSError as error:
        fix = "create its folder first" if error.errno == errno.ENOENT else "name a file that you may write"
        raise UsageError(f"cannot write --output {path}: {error.strerror}; {fix}") from error


def write_file(path: Path, data: bytes) -> None:
    if is_special(path):
        with path.open("ab") as file:
            file.write(data)
    else:
        write_atomically(path.resolve(), data)


def remember(report: bytes, state_dir: Path | None) -> None:
    """The file may lie in a target, where a later run must not take it for a change."""
    from orchestrator.engine.store import Store

    Store.at(state_dir).cache.remember_report(report)


def _is_open_as(path: Path, descriptor: int) -> bool:
    """Whether `path` names that stream of ours, which the shell may have pointed at a regular file."""
    try:
        return str(path) != os.devnull and os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _refuse_planted_link(path: Path) -> None:
    """A repository could commit a link under a report's usual name, and so choose which file we overwrite."""
    if path.is_symlink() and any((folder / ".git").exists() for folder in path.absolute().parents):
        raise OSError(errno.ELOOP, "it is a symbolic link inside a repository")


def _probe(path: Path) -> None:
    """Raise the OSError that writing would, without touching a file that is already there."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        pass
    else:
        if stat.S_ISDIR(mode):
            raise OSError(errno.EISDIR, "it is a folder")
        if stat.S_ISSOCK(mode) or not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    if not is_special(path):
        try_writing_beside(path.resolve())
