"""The real disk, lent to the shell analysis so that globs, `find` and patches resolve to files."""

from __future__ import annotations

import os

from orchestrator.policy.shell import UNKNOWN, Disk

MAX_ENTRIES = 3000
MAX_FILE_SIZE = 1 << 20


class RealDisk(Disk):
    """Beyond its limits it answers as one that does not know, which leads to a question and never to a pass."""

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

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

    def walk(self, path: str) -> list[tuple[str, bool]] | None:
        if UNKNOWN in path:
            return None
        entries: list[tuple[str, bool]] = []
        for folder, folders, files in os.walk(path):
            prefix = folder[len(path) :].lstrip("/")
            entries += [(os.path.join(prefix, name), True) for name in folders]
            entries += [(os.path.join(prefix, name), False) for name in files]
            if len(entries) > MAX_ENTRIES:
                return None
        return entries

    def read(self, path: str) -> str:
        try:
            if not os.path.isfile(path) or not 0 < os.path.getsize(path) <= MAX_FILE_SIZE:
                return UNKNOWN
            with open(path, errors="replace", encoding="utf-8") as file:
                return file.read(MAX_FILE_SIZE)
        except OSError:
            return UNKNOWN

    def repository(self, folder: str) -> str:
        top = os.path.realpath(folder)
        while not os.path.exists(os.path.join(top, ".git")):
            if top == "/":
                return folder
            top = os.path.dirname(top)
        return top


def _names(folder: str, pattern: str) -> list[str]:
    if set("*?[").isdisjoint(pattern):
        return [pattern] if os.path.lexists(os.path.join(folder, pattern)) else []
    from fnmatch import filter as matching

    try:
        names = matching(os.listdir(folder), pattern.replace("[^", "[!"))
    except OSError:
        return []
    return [name for name in names if pattern.startswith(".") or not name.startswith(".")]
