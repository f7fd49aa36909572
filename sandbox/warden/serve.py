"""The warden's loop: start a worker, watch it, leave nothing of it, and say how it ended."""

import contextlib
import marshal
import os
import select
import signal
import socket
import sys
import time

from sandbox.warden import tree, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

if sys.platform == "linux":
    from sandbox.warden import linux

_GRACE_SECONDS = 0.3
_WEIGH_EVERY_SECONDS = 0.25
_IGNORED_BY_US = (signal.SIGPIPE, signal.SIGXFSZ)


class _Warden:
    def __init__(self) -> None:
        self._line = socket.socket(fileno=0)
        self._woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                request, descriptors = self._receive()
                # A stop may cross the news that its worker has already ended.
                if request != wire.STOP:
                    self._line.sendall(wire.frame((wire.ENDED, *self._run(request, descriptors))))

    def _receive(self) -> "tuple[Any, list[int]]":
        header, descriptors, _, _ = socket.recv_fds(self._line, wire.HEADER_BYTES, 3)
        header += self._read(wire.HEADER_BYTES - len(header))
        return marshal.loads(self._read(wire.body_size(header))), descriptors

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self._line.recv(size - len(data))):
                raise EOFError
            data += more
        return data

    def _run(self, request: "dict[str, Any]", descriptors: list[int]) -> tuple[int, str]:
        statuses: dict[int, int] = {}
        pid, problem = _spawn_without_fork(request, descriptors) or _fork_and_exec(request, descriptors)
        try:
            self._line.sendall(wire.frame((wire.STARTED, pid)))
            problem = problem or self._watch(pid, statuses, request["memory_limit"])
        finally:
            tree.kill_all(pid, statuses)
        return statuses.get(pid, -signal.SIGKILL), problem

    def _watch(self, pid: int, statuses: dict[int, int], memory_limit: int) -> str:
        kill_at, weigh_at = float("inf"), time.monotonic() + _WEIGH_EVERY_SECONDS
        while tree.reap(statuses) and pid not in statuses and (now := time.monotonic()) < kill_at:
            if now >= weigh_at:
                if memory_limit and sum(tree.descendants().values()) > memory_limit:
                    return f"used more than {memory_limit >> 20} MiB of memory; raise --memory-limit if it needs to"
                weigh_at = now + _WEIGH_EVERY_SECONDS
            ready, _, _ = select.select([0, self._woken], [], [], min(kill_at, weigh_at) - now)
            if self._woken in ready:
                os.read(self._woken, 4096)
            if 0 in ready:
                self._receive()
                tree.signal_group(pid, signal.SIGTERM)
                kill_at = time.monotonic() + _GRACE_SECONDS
        return ""


def _spawn_without_fork(request: "dict[str, Any]", descriptors: list[int]) -> "tuple[int, str] | None":
    """Forking this interpreter costs a third of what bubblewrap does. None leaves the work, or the error, to it."""
    if not request["sets_itself_up"] or not os.path.isdir(request["cwd"]):
        return None
    actions: list[tuple[int, ...]] = [(os.POSIX_SPAWN_DUP2, given, at) for at, given in enumerate(descriptors)]
    actions += [(os.POSIX_SPAWN_CLOSE, given) for given in descriptors]
    argv = request["argv"]
    try:
        pid = os.posix_spawn(argv[0], argv, request["env"], file_actions=actions, setsid=True, setsigdef=_IGNORED_BY_US)
    except (OSError, ValueError, NotImplementedError):
        return None
    for descriptor in descriptors:
        os.close(descriptor)
    return pid, ""


def _fork_and_exec(request: "dict[str, Any]", descriptors: list[int]) -> tuple[int, str]:
    """The pipe closes on exec, so anything read from it says why the exec was not reached."""
    complaints, complain = os.pipe()
    if not (pid := os.fork()):
        _become_worker(request, descriptors, complain)
    for descriptor in (*descriptors, complain):
        os.close(descriptor)
    with open(complaints, "rb") as pipe:
        return pid, pipe.read().decode(errors="replace")


def _become_worker(request: "dict[str, Any]", descriptors: list[int], complain: int) -> "NoReturn":
    try:
        os.setsid()
        for standard, descriptor in enumerate(descriptors):
            os.dup2(descriptor, standard)
            os.close(descriptor)
        for number in _IGNORED_BY_US:
            signal.signal(number, signal.SIG_DFL)
        os.chdir(request["cwd"])
        if sys.platform == "linux":
            linux.die_with_parent()
            if request["landlock"]:
                linux.confine(*request["landlock"])
        elif request["landlock"]:
            raise OSError("Landlock needs Linux")
        os.execvpe(request["argv"][0], request["argv"], request["env"])
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        os.write(complain, os.fsencode(f"could not start {os.fsdecode(request['argv'][0])}: {cause}"))
    finally:
        os._exit(127)


def main() -> None:
    """The warden serves from a child, and this process waits for it. Either one clears up if the other is killed."""
    # A service manager signals every process at once. The supervisor decides, or its death does.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    # execvpe imports this on first use, and a confined child might no longer be able to.
    import warnings  # noqa: F401

    server = os.fork()
    if sys.platform == "linux":
        linux.adopt_orphans()
    if server:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(server, 0)
        # This process holds the line open too, so the supervisor hears of the death only once the orphans are gone.
        tree.kill_all(server, {})
    else:
        _Warden().serve()
    os._exit(0)
