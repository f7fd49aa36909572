"""The real disk, lent to the shell analysis so that globs, `find` and patches resolve to files."""

from __future__ import annotations

import os

from orchestrator.policy.shell import UNKNOWN, Disk
from orchestrator.policy.shell.footprint import FILE, FOLDER, LINK

MAX_ENTRIES = 3000
MAX_FILE_SIZE = 1 << 20
MAX_TOTAL_SIZE = 32 << 20


class RealDisk(Disk):
    """Beyond its limits it answers that it does not know, which leads to a question and never to a pass."""

    def __init__(self) -> None:
        self._bytes_read = 0

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def glob(self, pattern: str, folder: str) -> list[str]:
        if UNKNOWN in folder and not pattern.startswith("/"):
            return []
        matches = ["/" if pattern.startswith("/") else ""]
        # One level at a time, so that a wide pattern is given up before it has searched the whole disk.
        for name in pattern.lstrip("/").split("/"):
            matches = [os.path.join(at, found) for at in matches for found in _names(os.path.join(folder, at), name)]
            if len(matches) > MAX_ENTRIES:
                return [pattern.replace("*", UNKNOWN).replace("?", UNKNOWN)]
        return sorted(matches)

    def walk(self, path: str) -> dict[str, str] | None:
        if UNKNOWN in path:
            return None
        kinds: dict[str, str] = {}
        pending = [""]
        while pending:
            folder = pending.pop()
            for entry in _entries(os.path.join(path, folder)):
                name = os.path.join(folder, entry.name)
                kinds[name] = _kind(entry)
                if kinds[name] == FOLDER:
                    pending.append(name)
            if len(kinds) > MAX_ENTRIES:
                return None
        return kinds

    def read(self, path: str) -> str:
        try:
            # Files under /proc and /sys misstate their size, and reading one may block.
            if not os.path.isfile(path) or os.path.realpath(path).startswith(("/proc/", "/sys/")):
                return UNKNOWN
            size = os.path.getsize(path)
            if size > MAX_FILE_SIZE or self._bytes_read + size > MAX_TOTAL_SIZE:
                return UNKNOWN
            self._bytes_read += size
            with open(path, errors="replace", encoding="utf-8") as file:
                return file.read(size)
        except OSError:
            return UNKNOWN

    def repository(self, folder: str) -> str:
        top = os.path.realpath(folder)
        while not os.path.exists(os.path.join(top, ".git")):
            if top == "/":
                return folder
            top = os.path.dirname(top)
        return top


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _kind(entry: os.DirEntry[str]) -> str:
    if entry.is_symlink():
        return LINK
    return FOLDER if entry.is_dir() else FILE


def _names(folder: str, pattern: str) -> list[str]:
    if set("*?[").isdisjoint(pattern):
        return [pattern] if os.path.lexists(os.path.join(folder, pattern)) else []
    from fnmatch import filter as matching

    try:
        names = matching(os.listdir(folder), pattern.replace("[^", "[!"))
    except OSError:
        return []
    return [name for name in names if pattern.startswith(".") or not name.startswith(".")]
