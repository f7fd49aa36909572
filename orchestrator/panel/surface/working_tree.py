"""Which files of the working tree differ from the base, untracked ones included."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import anyio.lowlevel
from attrs import evolve

from orchestrator.panel.surface.changes import (
    RAW_FORMAT,
    Difference,
    load_changes,
    parse_raw,
)
from orchestrator.panel.surface.refs import reviewed_repository
from orchestrator.panel.surface.versions import (
    FileChange,
    Version,
    from_disk,
    without_content,
)
from orchestrator.target.inventory import Inventory
from orchestrator.target.listing import ignore_options, stalling_file
from orchestrator.target.outputs import is_output
from orchestrator.target.revisions import answer, head_or_empty_tree, stalling_error
from orchestrator.target.trees import ABSENT, GITLINK, PLAIN, IndexEntry, TreeEntry, index_entries
from sandbox.base.files import real_path
from workers.contract.outcome import OmissionReason
from workers.contract.pool import Pool
from workers.git.command import fields
from workers.git.repository import Git, locate

# The tags of `git ls-files -v`. The lower case means assume-unchanged.
_ASSUME_UNCHANGED = ("h",)
_SKIP_WORKTREE = ("S", "s")


async def in_working_tree(pool: Pool, git: Git, base: str, inventory: Inventory) -> list[FileChange]:
    if path := stalling_file(inventory.fingerprint):
        raise stalling_error(git.location.work_tree / path)
    # Of a folder that it cannot open, git says only that the tracked files in it were deleted.
    unreadable = (each.file for each in inventory.target.omitted if each.reason is OmissionReason.UNREADABLE)
    closed = tuple(path for path in unreadable if path.endswith("/"))
    changes = [change for change in await _changes(pool, git, base) if change.new or not change.path.startswith(closed)]
    changes += [FileChange(folder, new=Version(mode=PLAIN, obstacle=OmissionReason.UNREADABLE)) for folder in closed]
    ours = inventory.destinations.union(each.file for each in inventory.target.omitted if is_output(each))
    return sorted((change for change in changes if change.path not in ours), key=lambda change: change.path)


async def _changes(pool: Pool, git: Git, base: str) -> list[FileChange]:
    index = list(await index_entries(git))
    changes = await _tracked_changes(git, base, index)
    for path in await _untracked(git):
        await anyio.lowlevel.checkpoint()
        # After `git rm --cached`, a file is both deleted and untracked.
        changes[path] = evolve(changes.get(path, FileChange(path)), new=from_disk(git.location.work_tree, path))
    for path, entry, _ in index:
        if entry.mode == GITLINK and path not in changes and await _has_edits(pool, git.location.work_tree / path):
            changes[path] = FileChange(path, new=evolve(without_content(entry), detail="it has uncommitted changes"))
    return [change for change in changes.values() if change.old != change.new]


async def _has_edits(pool: Pool, submodule: Path) -> bool:
    """It is opened as a repository of its own, since git would look into it with the submodule's configuration."""
    location = locate(submodule)
    if location is None or location.work_tree != real_path(submodule):
        return False
    with reviewed_repository(pool, submodule) as git:
        return bool(await _changes(pool, git, await head_or_empty_tree(git)))


async def _tracked_changes(git: Git, base: str, index: Iterable[IndexEntry]) -> dict[str, FileChange]:
    """Git names every file whose times have changed, so the content decides."""
    suspects = parse_raw(await git.output("diff-index", *RAW_FORMAT, base))
    suspects |= _overlooked(git.location.work_tree, index, suspects)
    changes = {}
    for before in await load_changes(git, {path: Difference(each.old, TreeEntry()) for path, each in suspects.items()}):
        await anyio.lowlevel.checkpoint()
        path, suspect = before.path, suspects[before.path]
        now = None if suspect.new.mode == ABSENT else from_disk(git.location.work_tree, path, suspect.new.mode)
        change = evolve(before, new=now)
        if not await _only_line_ends_converted(git, change, suspect.old.blob):
            changes[path] = change
    return changes


def _overlooked(root: Path, index: Iterable[IndexEntry], known: Mapping[str, Difference]) -> dict[str, Difference]:
    """Git does not look at a file that is marked assume-unchanged or skip-worktree, so any of them may differ."""
    suspects = {}
    for path, entry, tag in index:
        if tag not in (*_ASSUME_UNCHANGED, *_SKIP_WORKTREE) or entry.mode == GITLINK:
            continue
        old = known[path].old if path in known else entry
        if os.path.lexists(root / path):
            suspects[path] = Difference(old, TreeEntry(entry.mode))
        # A missing skip-worktree file is outside a sparse checkout, and was not deleted.
        elif tag in _ASSUME_UNCHANGED:
            suspects[path] = Difference(old, TreeEntry())
    return suspects


async def _only_line_ends_converted(git: Git, change: FileChange, old_blob: str) -> bool:
    """Whether it differs from the base only by the line ends that git itself converts on checkout."""
    old, new = change.old, change.new
    if old is None or new is None or old == new or new.obstacle or (old.mode, old.text) != (new.mode, new.text):
        return False
    return await answer(git, "hash-object", "--", change.path) == old_blob


async def _untracked(git: Git) -> list[str]:
    """What the user ignores in every repository, `.env` for one, is no part of their change."""
    listed = await git.output("ls-files", "-z", "--others", *await ignore_options(git))
    # A repository inside this one is listed as a folder, with a slash.
    return [path.rstrip("/") for path in fields(listed)]
