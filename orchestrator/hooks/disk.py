"""The real disk, lent to the shell analysis so that globs, `find` and patches resolve to files."""

from __future__ import annotations

import os
from itertools import islice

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
        from glob import iglob

        matches = sorted(islice(iglob(pattern, root_dir=folder.replace(UNKNOWN, "")), MAX_ENTRIES + 1))
        return matches if len(matches) <= MAX_ENTRIES else [pattern.replace("*", UNKNOWN).replace("?", UNKNOWN)]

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
