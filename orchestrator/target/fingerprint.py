"""The state of every path in the target, by which to tell later whether anything has changed."""

import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

# Editors and prompts rewrite git's index all the time. These are the parts whose change could do harm.
_GIT_PARTS = ("config", "hooks")
_PACKAGE_MANAGER_MARKS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_VIRTUALENV_PARTS = ("lib", "Lib", "lib64", "bin", "Scripts")
_OUR_SOURCE = os.fspath(Path(__file__).parents[2])
_SECOND = 1_000_000_000
# File times come from the kernel's tick, or are whole seconds, and on FAT even ones.
_FINE_RESOLUTION, _COARSE_RESOLUTION = _SECOND // 50, 2 * _SECOND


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
    folder_times: dict[str, int]
    """The change time of each folder, by its path with a slash at the end. The root's path is empty."""

    def differences(self, later: "Fingerprint") -> list[str]:
        return [] if self.marks == later.marks else sorted(dict(self.marks.items() ^ later.marks.items()))

    def modes_differ(self, later: "Fingerprint", paths: Iterable[str]) -> bool:
        pairs = ((self.marks.get(path), later.marks.get(path)) for path in paths)
        return any(old and new and old.mode != new.mode for old, new in pairs)


def mark_of(status: os.stat_result) -> Mark:
    if stat.S_ISDIR(status.st_mode):
        return Mark(status.st_mode)
    return Mark(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def current_mark(root: Path, path: str) -> Mark | None:
    try:
        return mark_of(os.lstat(f"{root}/{path}"))
    except OSError:
        return None


def was_moved(root: Path, folder: str, change_time: int) -> bool:
    """Moving a folder away and back leaves its files' marks alone. Adding or removing a file sets both of its times."""
    try:
        status = os.lstat(f"{root}/{folder}")
    except OSError:
        return True
    return status.st_ctime_ns not in (change_time, status.st_mtime_ns)


def await_later_time(mark: Mark, taken_by: int) -> None:
    """Wait until a write would change the mark, which one within the same tick as the last write may not."""
    resolution = _FINE_RESOLUTION if mark.changed % _SECOND else _COARSE_RESOLUTION
    # A file server's clock may be far ahead of ours.
    if (wait := min(mark.changed, taken_by) + resolution - time.time_ns()) > 0:
        time.sleep(wait / _SECOND)


def take_fingerprint(root: Path) -> Fingerprint:
    """Links are never followed, and nothing is opened."""
    marks = {"": mark_of(root.stat())} if root.exists() else {}
    installed, unlistable = set(), set()
    folders, folder_times = [""], {}
    while folders:
        folder = folders.pop()
        try:
            folder_times[folder] = os.lstat(absolute := f"{root}/{folder}").st_ctime_ns
            with os.scandir(absolute) as listing:
                entries = _watched(folder, listing)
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
            if not stat.S_ISDIR(mark.mode):
                continue
            if _is_installed(entry):
                installed.add(path)
            else:
                folders.append(f"{path}/")
    return Fingerprint(marks, frozenset(installed), frozenset(unlistable), folder_times)


def _watched(folder: str, entries: Iterable[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
    if folder.endswith("/.git/") or folder == ".git/":
        return [entry for entry in entries if entry.name in _GIT_PARTS]
    # When we audit our own checkout, our own late imports write bytecode into it.
    return [entry for entry in entries if not (entry.name == "__pycache__" and entry.path.startswith(_OUR_SOURCE))]


def _is_installed(entry: os.DirEntry[str]) -> bool:
    if entry.name == "node_modules":
        return any(os.path.lexists(f"{entry.path}/{mark}") for mark in _PACKAGE_MANAGER_MARKS)
    return entry.name in _VIRTUALENV_PARTS and os.path.lexists(Path(entry.path).with_name("pyvenv.cfg"))
