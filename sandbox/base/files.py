"""Reading files that may be hostile, and writing files that must be whole."""

import errno
import os
import stat
from pathlib import Path

from sandbox.base.errors import UsageError
from sandbox.base.text import decode, with_unix_line_ends

MEBIBYTE = 1 << 20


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
    draft = path.with_name(f".{path.name[:64]}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
