"""A git folder that links to a repository's objects and refs, and has none of its configuration.

That configuration can run commands in many ways (fsmonitor, filters, textconv, gpg, lazy fetches), and the list grows,
so overriding the known ones would not do.
"""

import contextlib
import itertools
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from sandbox.base.files import MEBIBYTE, read_regular

_SHARED_PARTS = ("objects", "refs", "packed-refs", "reftable", "shallow")
_OWN_PARTS = ("index", "sharedindex.*", "*_HEAD", "logs")
_MOST_FOLDERS = 2000
# Only settings that say how data is stored, by section.
_HARMLESS = {
    "extensions": "objectformat|refstorage",
    "core": "filemode|symlinks|ignorecase|autocrlf|precomposeunicode",
}
_OUR_SETTINGS = """\
[core]
repositoryformatversion = 1
[diff]
# Git would look into a submodule with that submodule's own configuration.
ignoreSubmodules = dirty
"""


def fill_stand_in(stand_in: Path, *, git_dir: Path, common_dir: Path) -> None:
    """Fill the empty folder `stand_in`. The other two differ for a linked worktree."""
    shared = [common_dir / name for name in _SHARED_PARTS]
    own = [path for pattern in _OWN_PARTS for path in git_dir.glob(pattern)]
    for path in (*shared, *own):
        if path.is_file() or path.is_dir():
            (stand_in / path.name).symlink_to(path)
    (stand_in / "refs").mkdir(exist_ok=True)
    (stand_in / "info").mkdir()
    for name, origin in (("HEAD", git_dir), ("info/exclude", common_dir)):
        (stand_in / name).write_bytes(_read_or_empty(origin / name))
    theirs = _read_or_empty(common_dir / "config").decode(errors="replace")
    (stand_in / "config").write_text(_OUR_SETTINGS + "".join(_harmless_settings(theirs)))


def _harmless_settings(configuration: str) -> Iterator[str]:
    """A value of one word can name no command."""
    for section, names in _HARMLESS.items():
        for name, value in re.findall(rf"(?im)^\s*({names})\s*=\s*(\w+)\s*$", configuration):
            yield f"[{section}]\n{name} = {value}\n"


def _read_or_empty(path: Path) -> bytes:
    try:
        return read_regular(path, 16 * MEBIBYTE)
    except OSError:
        return b""


def special_files_in(stand_in: Path) -> Iterator[str]:
    """The FIFOs and devices among the objects and refs. Links are followed, so the number of folders is bounded."""
    folders = [os.fspath(stand_in)]
    for folder in itertools.islice(folders, _MOST_FOLDERS):
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    folders.append(entry.path)
                elif not entry.is_file() and is_special(Path(entry.path)):
                    yield os.path.realpath(entry.path)


def is_special(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_IFMT(path.stat().st_mode) in (stat.S_IFIFO, stat.S_IFCHR, stat.S_IFBLK)
    return False
