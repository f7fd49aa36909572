"""The bubblewrap command line: an empty root with only the named paths in it."""

import os
from functools import cache
from pathlib import Path

from sandbox.programs import find_program

_MAX_LINKS = 40
# No --new-session: the warden has already started one, and the sandbox's init must stay in its process group.
_FLAGS = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev")
# Every job mounts these, and they stay where they are, unlike a stage or /etc/resolv.conf.
_UNCHANGING = ("/usr", "/bin", "/sbin", "/lib", "/etc/alternatives", "/etc/ld.so", "/etc/passwd", "/etc/group")


def bubblewrap_argv(argv: list[str], cwd: Path, readable: list[str], writable: list[str], network: bool) -> list[str]:
    options = [*_FLAGS, *(["--share-net"] if network else []), "--tmpfs", "/tmp", *_mounts(readable, writable)]
    return [_program(), *options, "--remount-ro", "/", "--chdir", os.fspath(cwd), "--", *argv]


@cache
def _program() -> str:
    """Looked up once, by the probe, and never in a folder that a target could supply."""
    return os.fspath(find_program("bwrap", search=["/usr/bin", "/usr/local/bin"]) or find_program("bwrap") or "bwrap")


def _mounts(readable: list[str], writable: list[str]) -> list[str]:
    """Bind each real path where it is, outermost first, and recreate the links that lead to it."""
    modes: dict[str, str] = {}
    links: dict[str, str] = {}
    for paths, mode in ((readable, "--ro-bind"), (writable, "--bind")):
        for path in paths:
            real, passed = _traced_once(path) if path.startswith(_UNCHANGING) else _traced(path)
            if real:
                modes[real] = mode
                links.update(passed)
    options: list[str] = []
    bound: set[str] = set()
    for path, mode in sorted(modes.items()):
        enclosing = _innermost(bound, path)
        if enclosing is None or modes[enclosing] != mode:
            options += [mode, path, path]
            bound.add(path)
    for link, destination in links.items():
        if _innermost(bound, link) is None:
            options += ["--symlink", destination, link]
    return options


def trace_links(path: str) -> tuple[str, dict[str, str]]:
    """The real path, and every symbolic link that is passed on the way to it."""
    real, links, rest = "", {}, path.split("/")[::-1]
    for _ in range(_MAX_LINKS):
        while rest:
            name = rest.pop()
            if name in ("", "."):
                continue
            step = real.rpartition("/")[0] if name == ".." else f"{real}/{name}"
            if os.path.islink(step):  # noqa: PTH114 - this runs for every path of every job
                links[step] = destination = os.readlink(step)  # noqa: PTH115
                rest += destination.split("/")[::-1]
                real = "" if destination.startswith("/") else real
                break
            real = step
    return real or "/", links


def _traced(path: str) -> tuple[str | None, dict[str, str]]:
    real, passed = trace_links(path)
    return real if os.path.exists(real) else None, passed  # noqa: PTH110 - this runs for every path of every job


_traced_once = cache(_traced)


def _innermost(folders: set[str], path: str) -> str | None:
    while path := path.rpartition("/")[0]:
        if path in folders:
            return path
    return "/" if "/" in folders else None
