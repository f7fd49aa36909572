"""Reads the surface of one epoch: what is shown, what is left out and why, and the tree that reviewers read."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import anyio.lowlevel
from attrs import evolve, field, frozen

from orchestrator.panel.notes import PanelSetup
from orchestrator.panel.subject import Mode, Subject
from orchestrator.panel.surface.background import Background, commit_messages, conventions_at, conventions_in
from orchestrator.panel.surface.changes import between_commits, in_index
from orchestrator.panel.surface.patches import Patch, patches_of, whole_file
from orchestrator.panel.surface.refs import commit_range, reviewed_repository, short
from orchestrator.panel.surface.shards import Shard, shards_of
from orchestrator.panel.surface.surroundings import Surroundings, find_surroundings
from orchestrator.panel.surface.tree import Tree, tree_in_place, tree_of_commit, tree_of_index
from orchestrator.panel.surface.versions import FileChange, from_disk
from orchestrator.panel.surface.working_tree import in_working_tree
from orchestrator.review.setup import agent_for, code_bytes
from orchestrator.runs.session import Session
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import Inventory, exclusion, take_inventory
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.records import digest
from workers.git.repository import Git

_BACKGROUND_BYTES = 60_000

_PathFilter = Callable[[str], bool]
_TakeInventory = Callable[[], Awaitable[Inventory]]


@frozen(kw_only=True)
class Surface:
    title: str
    tree: Tree
    patches: tuple[Patch, ...]
    omitted: tuple[Omission, ...]
    shards: tuple[Shard, ...] = ()
    background: Background = field(factory=Background)
    surroundings: Surroundings = field(factory=Surroundings)
    room: int = 0
    """How many bytes of those two a prompt may hold beside its shard."""

    @cached_property
    def digest(self) -> str:
        return digest(self.tree.key, self.shards, self.not_shown)

    @cached_property
    def not_shown(self) -> tuple[Omission, ...]:
        """What reviewers are told of. Ignored files come and go without changing the surface."""
        return tuple(each for each in self.omitted if each.reason is not OmissionReason.IGNORED)

    @cached_property
    def changed_lines(self) -> dict[str, frozenset[int]]:
        return {patch.path: patch.changed_lines() for patch in self.patches}


class _Comparison(NamedTuple):
    title: str
    changes: list[FileChange]
    tree: Tree
    messages: str = ""


async def read_surface(
    session: Session, root: Path, setup: PanelSetup, settings: Settings, earlier_outputs: Sequence[Path] = ()
) -> Surface:
    """Read it as it is now. In a diff mode, the subject has been through `refs.pinned`."""
    subject, is_excluded = setup.subject, exclusion(settings.exclude)
    outputs = [*session.extensions.outputs, *earlier_outputs]
    inventory = partial(take_inventory, root, session.pool, memo_folder=session.store.cache.folder, outputs=outputs)
    if subject.mode is Mode.PATHS:
        surface = await _of_paths(await inventory(), subject.paths, is_excluded)
    else:
        surface = await _of_diff(session, root, subject, is_excluded, inventory)
    limit, room = _sizes(session, setup, settings)
    return evolve(surface, shards=tuple(shards_of(surface.patches, limit, plain=setup.plain_shards)), room=room)


def _sizes(session: Session, setup: PanelSetup, settings: Settings) -> tuple[int, int]:
    """The bytes of a shard and of what goes with it. Both shrink for a model with a small context."""
    agent, wanted = agent_for(settings, session.extensions), settings.max_surface_bytes + _BACKGROUND_BYTES
    fits = min(code_bytes(agent, settings, wanted, persona.model) for persona in setup.personas)
    if fits == wanted or setup.plain_shards:
        return settings.max_surface_bytes, _BACKGROUND_BYTES
    room = min(_BACKGROUND_BYTES, fits // 4)
    return min(settings.max_surface_bytes, fits - room), room


async def _of_diff(
    session: Session, root: Path, subject: Subject, is_excluded: _PathFilter, inventory: _TakeInventory
) -> Surface:
    with reviewed_repository(session.pool, root) as git:
        title, changes, tree, messages = await _compare(session, git, subject, inventory)
        shown, omitted = _shown_and_omitted(changes, is_excluded)
        patches = await patches_of(git, shown, session.pool.scratch.root)
        conventions = await conventions_at(git, subject.base, (patch.path for patch in patches), is_excluded)
    omitted += [
        Omission(file=patch.renamed_from, reason=OmissionReason.DELETED, detail=f"renamed to {patch.path}")
        for patch in patches
        if patch.renamed_from
    ]
    return Surface(
        title=title,
        tree=tree,
        patches=tuple(patches),
        omitted=tuple(omitted),
        background=Background(messages=messages, conventions=conventions),
        surroundings=await find_surroundings(session.pool, tree, patches, is_excluded),
    )


async def _compare(session: Session, git: Git, subject: Subject, take: _TakeInventory) -> _Comparison:
    scratch = session.pool.scratch.root
    if subject.mode is Mode.WORKING_TREE:
        inventory = await take()
        changes = await in_working_tree(session.pool, git, subject.base, inventory)
        return _Comparison("the changes in the working tree", changes, tree_in_place(inventory))
    if subject.mode is Mode.STAGED:
        return _Comparison("the staged changes", await in_index(git, subject.base), await tree_of_index(git, scratch))
    base, head = await commit_range(git, subject)
    title = f"{short(subject.head)} ({short(head)}) against {short(subject.base)} ({short(base)})"
    changes, tree = await between_commits(git, base, head), await tree_of_commit(git, head, scratch)
    return _Comparison(title, changes, tree, await commit_messages(git, base, head))


async def _of_paths(inventory: Inventory, paths: Sequence[str], is_excluded: _PathFilter) -> Surface:
    """A file that is named is reviewed even if git ignores it or a pattern excludes it."""
    tree = tree_in_place(inventory)
    named = {path for path in paths if not (tree.root / path).is_dir()}
    prefixes = tuple(f"{path}/" if path else "" for path in paths if path not in named)
    files = []
    for path in sorted(named.union(path for path in tree.paths if path.startswith(prefixes))):
        await anyio.lowlevel.checkpoint()
        files.append(FileChange(path, new=from_disk(tree.root, path)))
    shown, omitted = _shown_and_omitted(files, lambda path: path not in named and is_excluded(path))
    omitted += [each for each in inventory.target.omitted if each.file.startswith(prefixes) and each.file not in named]
    return Surface(
        title=", ".join(path or "." for path in paths),
        tree=tree,
        patches=tuple(whole_file(each.path, each.new.text, is_named=each.path in named) for each in shown if each.new),
        omitted=tuple(omitted),
        background=Background(conventions=conventions_in(tree.root, (each.path for each in shown), is_excluded)),
    )


def _shown_and_omitted(
    changes: Sequence[FileChange], is_excluded: _PathFilter
) -> tuple[list[FileChange], list[Omission]]:
    shown, omitted = [], []
    for change in changes:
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
