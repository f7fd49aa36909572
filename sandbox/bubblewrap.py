"""The bubblewrap command line: an empty root with only the named paths in it."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from sandbox.programs import find_program, trace_links

# No --new-session: the warden has already started one, and the sandbox's init must stay in its process group.
_FLAGS = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev")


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
            real, passed = trace_links(path)
            if os.path.exists(real):  # noqa: PTH110 - this runs for every path of every job
                modes[real] = mode
                links.update(passed)
    options: list[str] = []
    bound: list[str] = []
    for path, mode in sorted(modes.items()):
        enclosing = _innermost(bound, path)
        if enclosing is None or modes[enclosing] != mode:
            options += [mode, path, path]
            bound.append(path)
    for link, destination in links.items():
        if _innermost(bound, link) is None:
            options += ["--symlink", destination, link]
    return options


def _innermost(folders: Iterable[str], path: str) -> str | None:
    return max((folder for folder in folders if path.startswith(folder.rstrip("/") + "/")), key=len, default=None)
