"""The processes below the warden: finding, weighing and ending them."""

import contextlib
import os
import signal
import time

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
# In /proc/PID/stat, counted from after the command's name.
_PARENT_FIELD, _RESIDENT_PAGES_FIELD = 1, 21
_GIVE_UP_SECONDS = 5.0
_GROUP_KILL_SECONDS = 0.02


def descendants() -> dict[int, int]:
    """The resident bytes of each process below this one. Empty where there is no /proc."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        if name.isdigit():
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                parent, pages = int(fields[_PARENT_FIELD]), int(fields[_RESIDENT_PAGES_FIELD])
                children.setdefault(parent, []).append((int(name), pages * _PAGE_BYTES))
    found: dict[int, int] = {}
    parents = [os.getpid()]
    while parents:
        for pid, resident in children.pop(parents.pop(), ()):
            found[pid] = resident
            parents.append(pid)
    return found


def signal_group(leader: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def reap(statuses: dict[int, int]) -> bool:
    """Collect the exit code of every child that has ended, and say whether any child is left."""
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
        if not pid:
            return True
        statuses[pid] = os.waitstatus_to_exitcode(status)


def kill_all(leader: int, statuses: dict[int, int]) -> None:
    """Kill until no child is left. The wait is bounded, since a process stuck in the kernel cannot be killed."""
    signal_group(leader, signal.SIGKILL)
    began = time.monotonic()
    while reap(statuses) and (waited := time.monotonic() - began) < _GIVE_UP_SECONDS:
        # Reading all of /proc costs more than a short job does, and the group kill is nearly always enough.
        for pid in descendants() if waited > _GROUP_KILL_SECONDS else ():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.0002)
