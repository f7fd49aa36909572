"""`--trusted-ref`: a change under review cannot pass itself, so only what its base excludes and allows counts."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from orchestrator.audit.inventory import Inventory
from orchestrator.panel.revisions import commit_of, files_at, repository
from orchestrator.settings.layers import TARGET_FILES, with_target_file
from orchestrator.settings.table import Settings
from sandbox.errors import UsageError
from sandbox.text import decode
from workers.citations import allowances
from workers.git import Git, fields, locate
from workers.pool import Pool


async def with_trusted_file(settings: Settings, root: Path, pool: Pool) -> Settings:
    """Add the target's file as it was at the trusted ref, and pin that ref to its commit."""
    if settings.trusted_ref is None:
        return settings
    if locate(root) is None:
        raise UsageError(f"--trusted-ref needs a git repository, and {root} is in none; drop the flag")
    with repository(pool, root) as git:
        commit = await commit_of(git, "--trusted-ref", settings.trusted_ref)
        files = await _files_before(git, commit, TARGET_FILES)
    notice = f"Only the excludes, suppressions and allow-comments of {commit[:12]} count."
    return with_target_file(evolve(settings, trusted_ref=commit, notices=(*settings.notices, notice)), files.get)


async def trusted_comments(inventory: Inventory, commit: str, pool: Pool) -> list[tuple[str, int]]:
    """The allow-comments that the commit already had, with the same code under them."""
    if not (commented := sorted({file for file, _ in inventory.allow_comments})):
        return []
    with repository(pool, inventory.target.root) as git:
        old_names = await _old_names(git, commit)
        files = await _files_before(git, commit, [old_names.get(file, file) for file in commented])
    trusted = []
    for file in commented:
        with contextlib.suppress(OSError, KeyError):
            before, now = decode(files[old_names.get(file, file)]), inventory.target.read(file)
            trusted += [(file, line) for line in _unchanged(before, now)]
    return trusted


def _unchanged(before: str, now: str) -> list[int]:
    left = Counter(allowances(before).values())
    kept = []
    for line, text in allowances(now).items():
        left[text] -= 1
        kept += [line] * (left[text] >= 0)
    return kept


async def _old_names(git: Git, commit: str) -> dict[str, str]:
    renames = fields(
        await git.output("diff", "-z", "--name-status", "-M", "--diff-filter=R", "--relative", commit, "--")
    )
    return dict(zip(renames[2::3], renames[1::3], strict=True))


async def _files_before(git: Git, commit: str, names: Sequence[str]) -> dict[str, bytes]:
    prefix = git.cwd.relative_to(git.location.work_tree)
    by_path = {path: name for name in names if (path := (prefix / name).as_posix()).isprintable()}
    return {by_path[path]: content for path, content in (await files_at(git, commit, list(by_path))).items()}
