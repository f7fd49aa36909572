"""Reading files that may be hostile, and writing files that must be whole."""

import contextlib
import errno
import fcntl
import os
import stat
from pathlib import Path
from typing import BinaryIO

from sandbox.base.errors import UsageError
from sandbox.base.text import decode, with_unix_line_ends

MEBIBYTE = 1 << 20
_MOST_WRITERS = 1000


def user_path(text: str | os.PathLike[str]) -> Path:
    """A path as a person wrote it, with `~` expanded. `Path.expanduser` would raise for the name of no user."""
    if "\0" in os.fspath(text):
        raise UsageError(f"{os.fspath(text)!r} is no path, since it holds a NUL; check where it came from")
    try:
        os.fsencode(text)
    except UnicodeEncodeError as error:
        raise UsageError(f"{os.fspath(text)!a} is no file name in this locale; set PYTHONUTF8=1") from error
    return Path(os.path.expanduser(text))  # noqa: PTH111


def real_path(path: str | Path) -> Path:
    """`Path.resolve` would raise for a loop of links."""
    return Path(os.path.realpath(path))


def file_or_stdin(path: str | Path) -> Path:
    """For an input that may be given as `-`."""
    return Path("/dev/stdin" if os.fspath(path) == "-" else path)


def exists(path: str | Path) -> bool:
    """This and the next two never raise. Their pathlib namesakes do, without access or for a name that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def read_regular(path: str | Path, limit: int) -> bytes:
    """Read a regular file of at most `limit` bytes. A FIFO, a device or a larger file raises OSError at once."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file", os.fspath(path))
        if status.st_size > limit:
            raise _too_large(path, limit)
        data = os.read(descriptor, status.st_size)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def read_within(root: Path, relative: str, limit: int) -> bytes:
    """Like `read_regular`, but neither `..` nor a symbolic link can lead out of `root`."""
    if "\0" in relative:
        raise OSError(errno.EINVAL, "not a file name", relative)
    path = real_path(root / relative)
    if not path.is_relative_to(real_path(root)):
        raise OSError(errno.EXDEV, "outside the target", relative)
    return read_regular(path, limit)


def read_user_text(path: Path, *, limit: int = 16 * MEBIBYTE) -> str:
    """Read a file or pipe that the user named, in any usual encoding, with `\\n` line ends."""
    try:
        with path.open("rb") as file:
            # A pipe has no size, so it must be read to find out.
            if os.fstat(file.fileno()).st_size > limit or len(data := file.read(limit + 1)) > limit:
                raise _too_large(path, limit)
    except OSError as error:
        fix = "shorten or split it" if error.errno == errno.EOVERFLOW else "check the path and the file"
        raise UsageError(f"cannot read {path}: {error.strerror}; {fix}") from error
    return with_unix_line_ends(decode(data))


def _too_large(path: str | Path, limit: int) -> OSError:
    # Not EFBIG, which means that we could not write, and ends the run.
    return OSError(errno.EOVERFLOW, f"larger than the limit of {limit / MEBIBYTE:g} MiB", os.fspath(path))


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Publish `data` under `path` whole or not at all, keeping the mode of a file that is already there."""
    with _new_draft(path) as file:
        try:
            if path.exists():
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
            Path(file.name).replace(path)
        except BaseException:
            _remove_own(file)
            raise


def try_writing_beside(path: Path) -> None:
    """Raise the OSError that `write_atomically` would for the folder, and leave `path` alone."""
    with _new_draft(path) as file:
        _remove_own(file)


def _new_draft(path: Path) -> BinaryIO:
    """It is locked while it is open. The names are few and fixed, so the next write finds what a killed one left."""
    for number in range(_MOST_WRITERS):
        draft = path.with_name(f".{path.name[:56]}.orchestrate-{number}.tmp")
        _remove_if_abandoned(draft)
        try:
            file = draft.open("xb")
        except FileExistsError:
            continue
        # Where files cannot be locked, no draft is ever taken for abandoned.
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        if _has_its_name(file):
            return file
        file.close()
    raise OSError(errno.EEXIST, "every name for a draft of it is taken", os.fspath(path))


def _remove_if_abandoned(draft: Path) -> None:
    def without_following(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

    with contextlib.suppress(OSError), open(draft, "rb", opener=without_following) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _remove_own(file)


def _remove_own(locked: BinaryIO) -> None:
    """The name may by now be that of another writer's draft."""
    if _has_its_name(locked):
        Path(locked.name).unlink()


def _has_its_name(file: BinaryIO) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.lstat(file.name))
    except FileNotFoundError:
        return False
