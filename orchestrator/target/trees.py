"""The files of a commit or of the index: listing them, and writing them out from raw blobs."""

import contextlib
import errno
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator.target.revisions import read_blobs
from sandbox.base.errors import UsageError
from sandbox.base.files import real_path
from workers.git.command import fields
from workers.git.repository import Git

# Git's file modes. A gitlink is a submodule.
ABSENT = "000000"
PLAIN = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
GITLINK = "160000"

_FORBIDDEN_NAMES = frozenset({"", ".", "..", ".git"})
_IMPOSSIBLE_PATH = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.ELOOP)
_LINK_BYTES_LIMIT = 1024
_UNMERGED = "M"


class TreeEntry(NamedTuple):
    """A file as a tree or the index lists it."""

    mode: str = ABSENT
    blob: str = ""


class IndexEntry(NamedTuple):
    path: str
    entry: TreeEntry
    tag: str
    """As `git ls-files -v` prints it."""


async def commit_entries(git: Git, commit: str, *paths: str) -> dict[str, TreeEntry]:
    """Like git, it lists what is below its working folder, by paths from there."""
    entries = {}
    for line in fields(await git.output("ls-tree", "-r", "-z", commit, "--", *paths)):
        summary, _, path = line.partition("\t")
        mode, _kind, blob = summary.split()
        entries[path] = TreeEntry(mode, blob)
    return entries


async def staged_entries(git: Git) -> dict[str, TreeEntry]:
    index = list(await index_entries(git, index_variable(git)))
    if conflict := next((each.path for each in index if each.tag.upper() == _UNMERGED), None):
        raise UsageError(f"{conflict} has a merge conflict; resolve it and `git add` it")
    return {each.path: each.entry for each in index}


def index_variable(git: Git) -> dict[str, str]:
    """In a pre-commit hook, `git commit -a` has staged the change in an index of its own."""
    index = (git.location.work_tree / os.environ.get("GIT_INDEX_FILE", "")).resolve()
    return {"GIT_INDEX_FILE": os.fspath(index)} if index.parent == git.location.git_dir and index.is_file() else {}


async def index_entries(git: Git, env: Mapping[str, str] | None = None) -> Iterator[IndexEntry]:
    return map(_index_entry, fields(await git.output("ls-files", "-z", "-v", "--stage", env=env)))


def _index_entry(line: str) -> IndexEntry:
    summary, _, path = line.partition("\t")
    tag, mode, blob, _stage = summary.split()
    return IndexEntry(path, TreeEntry(mode, blob), tag)


async def write_tree(git: Git, entries: Mapping[str, TreeEntry], folder: Path) -> None:
    """Links are plain files until all else is written, so nothing is ever written through one."""
    paths = defaultdict(list)
    for path, entry in entries.items():
        if entry.mode != GITLINK and may_be_written(path):
            paths[entry.blob].append(path)
    links: dict[Path, bytes] = {}

    def write(blob: str, content: bytes) -> None:
        for path in paths[blob]:
            with _if_possible():
                _create(folder / path, content, executable=entries[path].mode == EXECUTABLE)
                if entries[path].mode == SYMLINK and 0 < len(content) < _LINK_BYTES_LIMIT and b"\0" not in content:
                    links[folder / path] = content

    folder.mkdir(parents=True, exist_ok=True)
    await read_blobs(git, paths, write)
    _link(links, folder.resolve())


def may_be_written(path: str) -> bool:
    return _FORBIDDEN_NAMES.isdisjoint(path.lower().split("/"))


def _create(file: Path, content: bytes, *, executable: bool = False) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as opened:
        opened.write(content)
    if executable:
        file.chmod(0o755)


def _link(links: Mapping[Path, bytes], top: Path) -> None:
    """A link that leads out of the tree, even by way of others, stays a file that holds its destination."""
    for file, destination in links.items():
        file.unlink()
        file.symlink_to(os.fsdecode(destination))
    escaping = [file for file in links if not real_path(file).is_relative_to(top)]
    for file in escaping:
        file.unlink()
        _create(file, links[file])


@contextlib.contextmanager
def _if_possible() -> Iterator[None]:
    """Pass over a file that this file system cannot name. A panel still sees it in the diff, and an audit lists it."""
    try:
        yield
    except OSError as error:
        if error.errno not in _IMPOSSIBLE_PATH:
            raise
