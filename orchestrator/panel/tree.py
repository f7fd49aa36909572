"""The tree of a commit or of the index, written out from raw blobs for reviewers to read."""

import contextlib
import errno
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.panel.changes import EXECUTABLE, GITLINK, SYMLINK, Entry, index_variable
from orchestrator.panel.revisions import read_blobs
from workers.git import Git, fields

_FORBIDDEN_NAMES = frozenset({"", ".", "..", ".git"})
_IMPOSSIBLE_PATH = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.ELOOP)


async def entries_of(git: Git, commit: str | None) -> dict[str, Entry]:
    """Those of the index, without a commit."""
    if commit:
        listing = await git.output("ls-tree", "-r", "-z", "--full-tree", commit)
    else:
        listing = await git.output("ls-files", "-z", "--stage", env=index_variable(git))
    rows = ((summary.split(), path) for summary, _, path in (line.partition("\t") for line in fields(listing)))
    return {path: Entry(words[0], words[2 if commit else 1]) for words, path in rows}


async def write_tree(git: Git, entries: Mapping[str, Entry], folder: Path) -> None:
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
                if entries[path].mode == SYMLINK and 0 < len(content) < 1024 and b"\0" not in content:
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
    for file in [file for file in links if not Path(os.path.realpath(file)).is_relative_to(top)]:
        file.unlink()
        _create(file, links[file])


@contextlib.contextmanager
def _if_possible() -> Iterator[None]:
    """A file that this file system cannot name is still in the diff."""
    try:
        yield
    except OSError as error:
        if error.errno not in _IMPOSSIBLE_PATH:
            raise
