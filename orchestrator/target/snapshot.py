"""The inventory of a commit or of the index, made beside that of the user's folder.

Most of its files are the folder's own, and are known by their blobs without being read or written. The others are
written out at once, and the rest when a job asks for them.
"""

import os
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import evolve

from orchestrator.target.file_facts import FileFacts, read_facts
from orchestrator.target.inventory import Inventory, inventory_of
from orchestrator.target.listing import Listing
from orchestrator.target.revisions import find_commit, repository
from orchestrator.target.trees import (
    GITLINK,
    SYMLINK,
    TreeEntry,
    commit_entries,
    index_variable,
    may_be_written,
    staged_entries,
    write_tree,
)
from sandbox.base.files import real_path
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.pool import Pool
from workers.git.repository import Git, locate

_OF_THE_FOLDER = (OmissionReason.IGNORED, OmissionReason.VENDORED)
"""Ignored files, installed packages and our own reports are beside every version alike."""


async def take_snapshot(
    pool: Pool, folder: Inventory, commit: str | None, is_excluded: Callable[[str], bool]
) -> Inventory:
    """With no `commit`, of the index."""
    original = folder.target.root
    with repository(pool, original, otherwise="it has been removed") as git:
        head = await find_commit(git, commit or "HEAD")
        tree = _Tree(pool, original, _stand_in_checkout(git, head, pool.scratch.root, with_index=commit is None))
        await tree.add("", await commit_entries(git, commit) if commit else await staged_entries(git))
    beside = [each for each in folder.target.omitted if each.reason in _OF_THE_FOLDER]
    found: dict[str, FileFacts | Omission] = {each.file: each for each in beside if each.file in folder.found}
    for path, entry in tree.entries.items():
        known = folder.found.get(path)
        if reason := OmissionReason.EXCLUDED if is_excluded(path) else _why_no_file(path, entry):
            found[path] = Omission(file=path, reason=reason)
        elif isinstance(known, FileFacts) and known.blob == entry.blob:
            found[path] = known
    unknown = [path for path in tree.entries if path not in found]
    await tree.write(unknown)
    found |= await anyio.to_thread.run_sync(lambda: {path: _read(tree.root, path) for path in unknown})
    inventory = inventory_of(tree.root, found, Listing(omitted=beside, head=head), {})
    return evolve(inventory, copy_of=original, write_out=tree.write, destinations=folder.destinations)


def _why_no_file(path: str, entry: TreeEntry) -> OmissionReason | None:
    if not may_be_written(path):
        return OmissionReason.UNREADABLE
    return {GITLINK: OmissionReason.SUBMODULE, SYMLINK: OmissionReason.SYMLINK}.get(entry.mode)


def _read(root: Path, path: str) -> FileFacts | Omission:
    try:
        return read_facts(root, path, (root / path).lstat().st_size)
    except OSError:
        return Omission(file=path, reason=OmissionReason.UNREADABLE, detail="it could not be taken from git")


def _stand_in_checkout(git: Git, head: str | None, scratch: Path, *, with_index: bool) -> Path:
    """An empty work tree of the repository, with `head` checked out, so that a job which asks git gets its history.

    It is laid out like a linked work tree, but the repository is not told of it. Returns the target's place in it.
    """
    location = git.location
    top = Path(tempfile.mkdtemp(prefix="tree-", dir=scratch)) / location.work_tree.name
    git_dir = top / ".git"
    git_dir.mkdir(parents=True)
    (git_dir / "HEAD").write_text(head or "ref: refs/orchestrate/unborn")
    (git_dir / "commondir").write_bytes(os.fsencode(location.common_dir))
    if with_index:
        index = index_variable(git).get("GIT_INDEX_FILE", location.git_dir / "index")
        (git_dir / "index").symlink_to(index)
        for shared in location.git_dir.glob("sharedindex.*"):
            (git_dir / shared.name).symlink_to(shared)
    root = top / git.cwd.relative_to(location.work_tree)
    root.mkdir(parents=True, exist_ok=True)
    return root


class _Tree:
    def __init__(self, pool: Pool, original: Path, root: Path) -> None:
        self._pool, self._original, self.root = pool, original, root
        self.entries: dict[str, TreeEntry] = {}
        self._unwritten: dict[str, dict[str, TreeEntry]] = {}
        """By the folder of their repository, which is empty but for a submodule."""
        self._lock = anyio.Lock()

    async def add(self, prefix: str, entries: Mapping[str, TreeEntry]) -> None:
        """An audit reads the submodules that are checked out, so here each stands at the commit that the tree names."""
        self._unwritten[prefix] = {path: entry for path, entry in entries.items() if entry.mode != SYMLINK}
        for path, entry in entries.items():
            inner = await self._submodule(prefix + path, entry.blob) if entry.mode == GITLINK else None
            if inner is None:
                self.entries[prefix + path] = entry
            else:
                await self.add(f"{prefix}{path}/", inner)

    async def _submodule(self, path: str, commit: str) -> dict[str, TreeEntry] | None:
        folder = self._original / path
        location = locate(folder) if may_be_written(path) and real_path(folder) == folder else None
        if location is None or location.work_tree != folder:
            return None
        with repository(self._pool, folder, otherwise="it has been removed") as git:
            return await commit_entries(git, commit) if await find_commit(git, commit) else None

    async def write(self, paths: Collection[str] | None) -> None:
        """Links are left out, as no job is given one."""
        async with self._lock:
            asked = None if paths is None else set(paths)
            for prefix, unwritten in self._unwritten.items():
                if due := {path: each for path, each in unwritten.items() if asked is None or prefix + path in asked}:
                    with repository(self._pool, self._original / prefix, otherwise="it has been removed") as git:
                        await write_tree(git, due, self.root / prefix)
                    self._unwritten[prefix] = {path: each for path, each in unwritten.items() if path not in due}
