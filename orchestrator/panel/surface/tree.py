"""The tree that reviewers read: the user's own folder, or a commit or the index written out from raw blobs."""

import contextlib
import errno
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from orchestrator.panel.surface.changes import index_entries, index_variable
from orchestrator.panel.surface.versions import EXECUTABLE, GITLINK, PLAIN, SYMLINK, TreeEntry
from orchestrator.target.inventory import Inventory
from orchestrator.target.revisions import read_blobs
from sandbox.base.files import real_path
from workers.contract.records import digest
from workers.git.command import fields
from workers.git.repository import Git

_FORBIDDEN_NAMES = frozenset({"", ".", "..", ".git"})
_IMPOSSIBLE_PATH = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.ELOOP)
_LINK_BYTES_LIMIT = 1024


@frozen(kw_only=True)
class Tree:
    root: Path
    key: str
    """Changes whenever any of its files does."""
    paths: tuple[str, ...]
    inventory: Inventory | None = None
    """Only for the user's own folder, which could change during the review."""


def tree_in_place(inventory: Inventory) -> Tree:
    target = inventory.target
    paths = tuple(file.path for file in target.files)
    return Tree(root=target.root, key=target.digest, paths=paths, inventory=inventory)


async def tree_of_commit(git: Git, commit: str, scratch: Path) -> Tree:
    entries = {}
    for line in fields(await git.output("ls-tree", "-r", "-z", "--full-tree", commit)):
        summary, _, path = line.partition("\t")
        mode, _kind, blob = summary.split()
        entries[path] = TreeEntry(mode, blob)
    return await _written(git, entries, scratch)


async def tree_of_index(git: Git, scratch: Path) -> Tree:
    entries = {each.path: each.entry for each in await index_entries(git, index_variable(git))}
    return await _written(git, entries, scratch)


async def _written(git: Git, entries: Mapping[str, TreeEntry], scratch: Path) -> Tree:
    key = digest(entries)
    folder = scratch / f"tree-{key[:12]}"
    # An earlier epoch may have written the same tree.
    if not folder.exists():
        await _write(git, entries, folder)
    files = tuple(path for path, entry in entries.items() if entry.mode in (PLAIN, EXECUTABLE))
    return Tree(root=folder, key=key, paths=files)


async def _write(git: Git, entries: Mapping[str, TreeEntry], folder: Path) -> None:
    """Links are plain files until all else is written, so nothing is ever written through one."""
    paths = defaultdict(list)
    for path, entry in entries.items():
        if entry.mode != GITLINK and _FORBIDDEN_NAMES.isdisjoint(path.lower().split("/")):
            paths[entry.blob].append(path)
    links: dict[Path, bytes] = {}

    def write(blob: str, content: bytes) -> None:
        for path in paths[blob]:
            with _if_possible():
                _create(folder / path, content, executable=entries[path].mode == EXECUTABLE)
                if entries[path].mode == SYMLINK and 0 < len(content) < _LINK_BYTES_LIMIT and b"\0" not in content:
                    links[folder / path] = content

    folder.mkdir()
    await read_blobs(git, paths, write)
    _link(links, folder.resolve())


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
    """Pass over a file that this file system cannot name. Reviewers still see it in the diff."""
    try:
        yield
    except OSError as error:
        if error.errno not in _IMPOSSIBLE_PATH:
            raise
