"""Git in the user's own project. It obeys their configuration, so that a file hashes as their `git add` would hash it.

A hook runs this on a tool call, so it does without `subprocess`, which takes longer to import than git does to answer.
"""

from __future__ import annotations

import os
import select

from sandbox.base.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from io import FileIO

# Git sets these for its hooks, where they would aim every command at the commit being made.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_RUN_NOTHING = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_PLAIN_OUTPUT = ("core.splitIndex=false", "log.showSignature=false")
_SIGTERM = 15


class GitFailedError(UsageError):
    """Git ran, and exited with an error."""


def plain_environment() -> dict[str, str]:
    """The user's environment, without what would aim git at another repository or index."""
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}


def options(*settings: str) -> list[str]:
    """Git's options for these settings, and for those that keep it from starting other programs."""
    return [word for setting in (*_RUN_NOTHING, *settings) for word in ("-c", setting)]


def fields(output: str | bytes) -> list[str]:
    """The output of a command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def git(folder: str | os.PathLike[str], *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    """Wait for git, and return what it printed."""
    argv = ["git", "-C", os.fspath(folder), *options(*_PLAIN_OUTPUT), *args]
    try:
        status, stdout, stderr = _run(argv, {**plain_environment(), "LC_ALL": "C", **(env or {})}, stdin)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot run git in {folder}: {error}; it must be on PATH") from error
    if status:
        from sandbox.base.text import one_line

        raise GitFailedError(f"git {args[0]} failed in {folder}: {one_line(stderr.decode(errors='replace'), 300)}")
    return os.fsdecode(stdout)


def _run(argv: list[str], env: dict[str, str], stdin: bytes) -> tuple[int, bytes, bytes]:
    (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate((their_in, their_out, their_err))]
    # Our copy of `their_in` stays open, so that writing cannot fail if git exits without reading.
    with open(their_in, "rb"), open(our_in, "wb", 0) as feed, open(our_out, "rb", 0), open(our_err, "rb", 0):
        try:
            child = os.posix_spawnp("git", argv, env, file_actions=streams)
        finally:
            os.close(their_out)
            os.close(their_err)
        try:
            stdout, stderr = _exchange(feed, memoryview(stdin), our_out, our_err)
        except BaseException:
            os.kill(child, _SIGTERM)
            raise
        finally:
            _, status = os.waitpid(child, 0)
    return status, stdout, stderr


def _exchange(feed: FileIO, unsent: memoryview, *outputs: int) -> list[bytes]:
    """Writes and reads in turn, since git stops when any one of its pipes is full."""
    received: dict[int, list[bytes]] = {end: [] for end in outputs}
    poll, still_open = select.poll(), set(outputs)
    poll.register(feed, select.POLLOUT)
    for end in outputs:
        poll.register(end, select.POLLIN)
    while still_open:
        for end, _ in poll.poll():
            if end not in received:
                if not (unsent := unsent[feed.write(unsent[: select.PIPE_BUF]) :]):
                    poll.unregister(end)
                    feed.close()
            elif chunk := os.read(end, 1 << 16):
                received[end].append(chunk)
            else:
                poll.unregister(end)
                still_open.remove(end)
    return [b"".join(chunks) for chunks in received.values()]
