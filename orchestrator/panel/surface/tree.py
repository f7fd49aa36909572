"""The tree that reviewers read: the user's own folder, or a commit or the index written out from raw blobs."""

from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from orchestrator.target.inventory import Inventory
from orchestrator.target.trees import EXECUTABLE, PLAIN, TreeEntry, commit_entries, staged_entries, write_tree
from workers.contract.records import digest
from workers.git.repository import Git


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
    return await _written(git, await commit_entries(git, commit), scratch)


async def tree_of_index(git: Git, scratch: Path) -> Tree:
    return await _written(git, await staged_entries(git), scratch)


async def _written(git: Git, entries: Mapping[str, TreeEntry], scratch: Path) -> Tree:
    key = digest(entries)
    folder = scratch / f"tree-{key[:12]}"
    # An earlier epoch may have written the same tree.
    if not folder.exists():
        await write_tree(git, entries, folder)
    files = tuple(path for path, entry in entries.items() if entry.mode in (PLAIN, EXECUTABLE))
    return Tree(root=folder, key=key, paths=files)
