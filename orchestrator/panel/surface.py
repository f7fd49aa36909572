"""The surface of one epoch: what is shown, what is left out and why, and the tree that reviewers read."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import anyio.lowlevel
from attrs import evolve, frozen

from orchestrator.audit.fingerprint import Fingerprint
from orchestrator.audit.inventory import Inventory, exclusion, take_inventory
from orchestrator.panel import changes, revisions
from orchestrator.panel.changes import Change
from orchestrator.panel.patches import Patch, patches_of
from orchestrator.panel.shards import Shard, shards_of
from orchestrator.panel.subject import Mode, Subject
from orchestrator.panel.tree import entries_of, write_tree
from orchestrator.session import Session
from orchestrator.settings.table import Settings
from workers.git import Git
from workers.outcome import Omission, OmissionReason
from workers.records import digest


@frozen(kw_only=True)
class Tree:
    root: Path
    key: str
    paths: tuple[str, ...]
    fingerprint: Fingerprint | None = None
    """Only for the user's own folder, which reviewers read in place."""


@frozen(kw_only=True)
class Surface:
    title: str
    tree: Tree
    patches: tuple[Patch, ...]
    omitted: tuple[Omission, ...]
    shards: tuple[Shard, ...] = ()

    @cached_property
    def digest(self) -> str:
        return digest(self.tree.key, self.shards, self.omitted)

    @cached_property
    def changed_lines(self) -> dict[str, frozenset[int]]:
        return {patch.path: patch.changed_lines() for patch in self.patches}


async def read_surface(session: Session, root: Path, subject: Subject, settings: Settings) -> Surface:
    """Read it as it is now. `subject` has been pinned."""
    is_excluded = exclusion(settings.exclude)
    if subject.mode is Mode.PATHS:
        surface = await _of_paths(await _inventory(session, root), subject.paths, is_excluded)
    else:
        with revisions.repository(session.pool, root) as git:
            title, changed, tree = await _compared(session, git, subject)
            shown, omitted = _sorted_out(changed, is_excluded)
            patches = await patches_of(git, shown, session.pool.yard.root)
        omitted += [
            Omission(file=patch.renamed_from, reason=OmissionReason.DELETED, detail=f"renamed to {patch.path}")
            for patch in patches
            if patch.renamed_from
        ]
        surface = Surface(title=title, tree=tree, patches=tuple(patches), omitted=tuple(omitted))
    return evolve(surface, shards=tuple(shards_of(surface.patches, settings.max_surface_bytes)))


async def _compared(session: Session, git: Git, subject: Subject) -> tuple[str, list[Change], Tree]:
    if subject.mode is Mode.WORKING_TREE:
        tree = _in_place(await _inventory(session, git.location.work_tree))
        changed = [change for change in await changes.in_working_tree(git, subject.base) if change.old != change.new]
        return "the changes in the working tree", changed, tree
    if subject.mode is Mode.STAGED:
        return "the staged changes", await changes.in_index(git, subject.base), await _written(session, git, None)
    head = await revisions.commit_of(git, "--head", subject.head)
    base = await revisions.merge_base(git, subject, await revisions.commit_of(git, "--base", subject.base), head)
    title = f"{revisions.short(subject.head)} ({head[:12]}) against {revisions.short(subject.base)} ({base[:12]})"
    return title, await changes.between_commits(git, base, head), await _written(session, git, head)


async def _written(session: Session, git: Git, commit: str | None) -> Tree:
    entries = await entries_of(git, commit)
    key = digest(entries)
    if not (folder := session.pool.yard.root / f"tree-{key[:12]}").exists():
        await write_tree(git, entries, folder)
    plain = (path for path, entry in entries.items() if entry.mode in (changes.PLAIN, changes.EXECUTABLE))
    return Tree(root=folder, key=key, paths=tuple(plain))


async def _inventory(session: Session, root: Path) -> Inventory:
    return await take_inventory(root, session.pool, memo_folder=session.store.cache.folder)


def _in_place(inventory: Inventory) -> Tree:
    target = inventory.target
    paths = tuple(file.path for file in target.files)
    return Tree(root=target.root, key=target.digest, paths=paths, fingerprint=inventory.fingerprint)


async def _of_paths(inventory: Inventory, paths: Sequence[str], is_excluded: Callable[[str], bool]) -> Surface:
    """A file that is named is reviewed even if git ignores it or a pattern excludes it."""
    tree = _in_place(inventory)
    named = {path for path in paths if not (tree.root / path).is_dir()}
    folders = tuple(path and f"{path}/" for path in paths if path not in named)
    found = []
    for path in sorted(named.union(path for path in tree.paths if path.startswith(folders))):
        await anyio.lowlevel.checkpoint()
        found.append(Change(path, None, changes.on_disk(tree.root, path)))
    shown, omitted = _sorted_out(found, lambda path: path not in named and is_excluded(path))
    omitted += [each for each in inventory.target.omitted if each.file.startswith(folders) and each.file not in named]
    patches = tuple(Patch(path=change.path, body=change.new.text, whole=True) for change in shown if change.new)
    return Surface(title=", ".join(path or "." for path in paths), tree=tree, patches=patches, omitted=tuple(omitted))


def _sorted_out(changed: Sequence[Change], is_excluded: Callable[[str], bool]) -> tuple[list[Change], list[Omission]]:
    shown, omitted = [], []
    for change in changed:
        latest = change.new or change.old
        if is_excluded(change.path):
            omitted.append(Omission(file=change.path, reason=OmissionReason.EXCLUDED))
        elif latest is None or latest.obstacle is None:
            shown.append(change)
        elif change.new is None:
            omitted.append(Omission(file=change.path, reason=OmissionReason.DELETED, detail=f"was {latest.obstacle}"))
        else:
            omitted.append(Omission(file=change.path, reason=latest.obstacle, detail=latest.detail))
    return shown, omitted
