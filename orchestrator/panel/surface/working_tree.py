"""Which files of the working tree differ from the base, untracked ones included."""

import os
from collections.abc import Mapping
from pathlib import Path

import anyio.lowlevel
import platformdirs
from attrs import evolve

from orchestrator.panel.surface.changes import RAW_FORMAT, Difference, index_entries, load_changes, parse_raw
from orchestrator.panel.surface.versions import ABSENT, GITLINK, Change, Entry, from_disk
from orchestrator.revisions import answer
from workers.git import Git, fields

# The tags of `git ls-files -v`. The lower case means assume-unchanged.
_ASSUME_UNCHANGED = ("h",)
_SKIP_WORKTREE = ("S", "s")


async def in_working_tree(git: Git, base: str) -> list[Change]:
    changes = await _tracked_changes(git, base)
    for path in await _untracked(git):
        await anyio.lowlevel.checkpoint()
        # After `git rm --cached`, a file is both deleted and untracked.
        changes[path] = evolve(changes.get(path, Change(path)), new=from_disk(git.location.work_tree, path))
    return [change for _, change in sorted(changes.items()) if change.old != change.new]


async def _tracked_changes(git: Git, base: str) -> dict[str, Change]:
    """Git names every file whose times have changed, so the content decides."""
    suspects = parse_raw(await git.output("diff-index", *RAW_FORMAT, base))
    suspects |= await _overlooked(git, suspects)
    changes = {}
    for before in await load_changes(git, {path: Difference(each.old, Entry()) for path, each in suspects.items()}):
        await anyio.lowlevel.checkpoint()
        path, suspect = before.path, suspects[before.path]
        now = None if suspect.new.mode == ABSENT else from_disk(git.location.work_tree, path, suspect.new.mode)
        change = evolve(before, new=now)
        if not await _only_line_ends_converted(git, change, suspect.old.blob):
            changes[path] = change
    return changes


async def _overlooked(git: Git, known: Mapping[str, Difference]) -> dict[str, Difference]:
    """Git does not look at a file that is marked assume-unchanged or skip-worktree, so any of them may differ."""
    suspects = {}
    for path, entry, tag in await index_entries(git):
        if tag not in (*_ASSUME_UNCHANGED, *_SKIP_WORKTREE) or entry.mode == GITLINK:
            continue
        old = known[path].old if path in known else entry
        if os.path.lexists(git.location.work_tree / path):
            suspects[path] = Difference(old, Entry(entry.mode))
        # A missing skip-worktree file is outside a sparse checkout, and was not deleted.
        elif tag in _ASSUME_UNCHANGED:
            suspects[path] = Difference(old, Entry())
    return suspects


async def _only_line_ends_converted(git: Git, change: Change, old_blob: str) -> bool:
    """Whether it differs from the base only by the line ends that git itself converts on checkout."""
    old, new = change.old, change.new
    if old is None or new is None or old == new or new.obstacle or (old.mode, old.text) != (new.mode, new.text):
        return False
    return await answer(git, "hash-object", "--", change.path) == old_blob


async def _untracked(git: Git) -> list[str]:
    """What the user ignores in every repository, `.env` for one, is no part of their change."""
    arguments = ["ls-files", "-z", "--others", "--exclude-standard"]
    if os.path.isfile(ignores := await _global_ignore_file(git)):  # noqa: PTH113 - pathlib raises without access
        arguments.append(f"--exclude-from={ignores}")
    # A repository inside this one is listed as a folder, with a slash.
    return [path.rstrip("/") for path in fields(await git.output(*arguments))]


async def _global_ignore_file(git: Git) -> Path:
    """Our git runs without the user's configuration, so this one setting is looked up in it."""
    home, folder = Path.home(), platformdirs.user_config_path("git")
    ignores = folder / "ignore"
    for file in filter(os.path.isfile, (folder / "config", home / ".gitconfig")):
        asked = ("config", "--file", os.fspath(file), "--includes", "--path", "--get", "core.excludesFile")
        if named := (await git.attempt(*asked, env={"HOME": os.fspath(home)})).stdout.strip():
            ignores = Path(os.fsdecode(named))
    return ignores
