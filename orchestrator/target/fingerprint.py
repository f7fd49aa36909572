"""The state of every path in the target, taken before and after a run to see whether anything changed."""

import contextlib
import os
import stat
import sys
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

# Editors and prompts rewrite git's index all the time. These are the parts whose change could do harm.
_GIT_PARTS = ("config", "hooks")
_PACKAGE_MANAGER_MARKS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_VIRTUALENV_PARTS = ("lib", "Lib", "lib64", "bin", "Scripts")
_OUR_SOURCE = os.fspath(Path(__file__).parents[2])


class Mark(NamedTuple):
    """What `stat` says of a path. Unlike the rest, the change time cannot be set back."""

    mode: int
    size: int = 0
    modified: int = 0
    changed: int = 0
    inode: int = 0


@frozen
class Fingerprint:
    marks: dict[str, Mark]
    installed: frozenset[str]
    """Folders that a package manager filled, which are not entered."""
    unlistable: frozenset[str]

    def differences(self, later: "Fingerprint") -> list[str]:
        if self.marks == later.marks:
            return []
        ours = _own_output_inodes()
        changed = dict(self.marks.items() ^ later.marks.items())
        return sorted(path for path, mark in changed.items() if mark.inode not in ours)

    def was_rewritten(self, path: str, later: "Fingerprint") -> bool:
        """Whether the file's content may have changed, as opposed to its mode or owner alone."""
        old, new = (each.marks.get(path, Mark(0)) for each in (self, later))
        return (old.size, old.modified, old.inode) != (new.size, new.modified, new.inode)

    def modes_differ(self, later: "Fingerprint") -> bool:
        return any(later.marks.get(path, mark).mode != mark.mode for path, mark in self.marks.items())


def mark_of(status: os.stat_result) -> Mark:
    if stat.S_ISDIR(status.st_mode):
        return Mark(status.st_mode)
    return Mark(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def take_fingerprint(root: Path) -> Fingerprint:
    """Links are never followed, and nothing is opened."""
    marks = {"": mark_of(root.stat())} if root.exists() else {}
    installed, unlistable = set(), set()
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(f"{root}/{folder}") as listing:
                entries = [entry for entry in listing if _is_watched(folder, entry)]
        except OSError:
            unlistable.add(folder.rstrip("/"))
            continue
        for entry in entries:
            path = folder + entry.name
            try:
                marks[path] = mark = mark_of(entry.stat(follow_symlinks=False))
            except FileNotFoundError:
                continue
            except OSError:
                unlistable.add(path)
                continue
            if stat.S_ISDIR(mark.mode) and _is_installed(entry):
                installed.add(path)
            elif stat.S_ISDIR(mark.mode):
                folders.append(f"{path}/")
    return Fingerprint(marks, frozenset(installed), frozenset(unlistable))


def _is_watched(folder: str, entry: os.DirEntry[str]) -> bool:
    if folder.endswith("/.git/") or folder == ".git/":
        return entry.name in _GIT_PARTS
    # When we audit our own checkout, our own late imports write bytecode into it.
    return not (entry.name == "__pycache__" and entry.path.startswith(_OUR_SOURCE))


def _is_installed(entry: os.DirEntry[str]) -> bool:
    if entry.name == "node_modules":
        return any(os.path.lexists(f"{entry.path}/{mark}") for mark in _PACKAGE_MANAGER_MARKS)
    return entry.name in _VIRTUALENV_PARTS and os.path.lexists(Path(entry.path).with_name("pyvenv.cfg"))


def _own_output_inodes() -> set[int]:
    """`orchestrate run . 2> log` changes the tree, but no worker did that."""
    inodes = set()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            inodes.add(os.fstat(stream.fileno()).st_ino)
    return inodes
