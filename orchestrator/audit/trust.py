"""How far a target is believed about itself: its excludes, its rules, its allow-comments and its claim to be a package.

A change under review cannot pass itself, so with `--trusted-ref` only what its base says counts.
"""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from orchestrator.settings.layers import TARGET_FILES, with_target_file
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import Inventory
from orchestrator.target.listing import stalling_file
from orchestrator.target.revisions import commit_of, files_at, repository
from sandbox.base.text import decode
from workers.citations.allow_comments import allowances
from workers.contract.pool import Pool
from workers.contract.released import METADATA_FILES, is_released_package
from workers.contract.target import Target
from workers.git.command import fields
from workers.git.repository import Git

_WITHOUT_GIT = "--trusted-ref needs a git repository, so drop the flag"


async def with_trusted_file(settings: Settings, root: Path, pool: Pool) -> Settings:
    """Add the target's file as it was at the trusted ref, and pin that ref to its commit."""
    if settings.trusted_ref is None:
        return settings
    with repository(pool, root, otherwise=_WITHOUT_GIT) as git:
        commit = await commit_of(git, "--trusted-ref", settings.trusted_ref)
        files = await _files_before(git, commit, TARGET_FILES)
    notice = f"Only the excludes, suppressions and allow-comments of {commit[:12]} count."
    return with_target_file(evolve(settings, trusted_ref=commit, notices=(*settings.notices, notice)), files.get)


async def trusted_comments(inventory: Inventory, commit: str, pool: Pool) -> list[tuple[str, int]]:
    """The allow-comments that the commit already had, with the same code under them."""
    if not (commented := sorted({file for file, _ in inventory.allow_comments})):
        return []
    with repository(pool, inventory.target.root, otherwise=_WITHOUT_GIT) as git:
        old_names = {} if stalling_file(inventory.fingerprint) else await _old_names(git, commit)
        files = await _files_before(git, commit, [old_names.get(file, file) for file in commented])
    trusted = []
    for file in commented:
        with contextlib.suppress(OSError, KeyError):
            before, now = decode(files[old_names.get(file, file)]), inventory.target.read(file)
            trusted += [(file, line) for line in _unchanged(before, now)]
    return trusted


async def trusted_texts(root: Path, names: Sequence[str], commit: str, pool: Pool) -> dict[str, str]:
    with repository(pool, root, otherwise=_WITHOUT_GIT) as git:
        return {name: decode(content) for name, content in (await _files_before(git, commit, names)).items()}


async def trusted_names(root: Path, path: str, commit: str, pool: Pool) -> list[str]:
    """The files that the commit has at or below a path of the target."""
    with repository(pool, root, otherwise=_WITHOUT_GIT) as git:
        return fields(await git.output("ls-tree", "-r", "-z", "--name-only", commit, "--", path))


def _unchanged(before: str, now: str) -> list[int]:
    """The lines of the allow-comments of `now` that `before` had. A copy of one is a new one."""
    unmatched = Counter(allowances(before).values())
    kept = []
    for line, text in allowances(now).items():
        if unmatched[text]:
            unmatched[text] -= 1
            kept.append(line)
    return kept


async def _old_names(git: Git, commit: str) -> dict[str, str]:
    """For each file that has been renamed since the commit, its name there."""
    asked = ("diff", "-z", "--name-status", "--find-renames", "--diff-filter=R", "--relative", commit, "--")
    # Three fields for each rename: the status, the old name and the new one.
    renames = fields(await git.output(*asked))
    return dict(zip(renames[2::3], renames[1::3], strict=True))


async def _files_before(git: Git, commit: str, names: Sequence[str]) -> dict[str, bytes]:
    """`names` are relative to the target, which may be a folder inside the repository."""
    prefix = git.cwd.relative_to(git.location.work_tree)
    # Git is asked for one path a line, so a name with a line end in it counts as absent.
    by_path = {path: name for name in names if (path := (prefix / name).as_posix()).isprintable()}
    files = await files_at(git, commit, list(by_path))
    return {by_path[path]: content for path, content in files.items() if content is not None}


async def ranks_as_package(target: Target, settings: Settings, pool: Pool) -> bool:
    """The metadata is believed as far as the target's own configuration is."""
    if settings.as_application or settings.no_target_config:
        return False
    if settings.trusted_ref:
        return is_released_package(await trusted_texts(target.root, METADATA_FILES, settings.trusted_ref, pool))
    # Read even if they are out of scope, so that a narrower audit ranks as the whole one does.
    metadata = {}
    for name in METADATA_FILES:
        with contextlib.suppress(OSError):
            metadata[name] = target.read(name)
    return is_released_package(metadata)
