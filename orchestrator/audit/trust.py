"""How far a target is believed about itself: its excludes, its rules, its allow-comments and its claim to be a package.

A change under review cannot pass itself, so with `--trusted-ref` only what its base says counts.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from orchestrator.settings.layers import TARGET_FILES, with_target_file
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import Inventory
from orchestrator.target.listing import stalling_file
from orchestrator.target.revisions import commit_of, files_at, old_names, repository
from sandbox.base.text import decode, source_lines
from workers.citations.allow_comments import allowances
from workers.citations.shapes import shape_at
from workers.contract.pool import Pool
from workers.contract.released import METADATA_FILES, is_released_package
from workers.contract.target import Target
from workers.git.command import fields
from workers.git.repository import Git

_PLAIN_LITERAL = re.compile(r"""["'`]([^"'`\s${]*)["'`]""")


def trusted_repository(pool: Pool, root: Path) -> contextlib.AbstractContextManager[Git]:
    return repository(pool, root, otherwise="--trusted-ref needs a git repository, so drop the flag")


async def with_trusted_file(settings: Settings, root: Path, pool: Pool) -> Settings:
    """Add the target's file as it was at the trusted ref, and pin that ref to its commit."""
    if settings.trusted_ref is None:
        return settings
    with trusted_repository(pool, root) as git:
        commit = await commit_of(git, "--trusted-ref", settings.trusted_ref)
        files = await files_before(git, commit, TARGET_FILES)
    notice = f"Only the excludes, suppressions and allow-comments of {commit[:12]} count."
    return with_target_file(evolve(settings, trusted_ref=commit, notices=(*settings.notices, notice)), files.get)


async def trusted_comments(inventory: Inventory, commit: str, pool: Pool) -> list[tuple[str, int]]:
    """The allow-comments that the commit already had, with the same code under them."""
    if not (commented := sorted({file for file, _ in inventory.allow_comments})):
        return []
    with trusted_repository(pool, inventory.target.root) as git:
        renamed = {} if stalling_file(inventory.fingerprint) else await old_names(git, commit)
        files = await files_before(git, commit, [renamed.get(file, file) for file in commented])
    texts = {file: decode(files[old]) for file in commented if (old := renamed.get(file, file)) in files}
    return comments_kept(inventory, texts.__getitem__)


def comments_kept(inventory: Inventory, text_before: Callable[[str], str]) -> list[tuple[str, int]]:
    kept = []
    for file in sorted({file for file, _ in inventory.allow_comments}):
        with contextlib.suppress(OSError, KeyError):
            kept += [(file, line) for line in _unchanged(text_before(file), inventory.target.read(file), file)]
    return kept


async def trusted_texts(root: Path, names: Sequence[str], commit: str, pool: Pool) -> dict[str, str]:
    with trusted_repository(pool, root) as git:
        return {name: decode(content) for name, content in (await files_before(git, commit, names)).items()}


async def trusted_names(root: Path, path: str, commit: str, pool: Pool) -> list[str]:
    """The files that the commit has at or below a path of the target."""
    with trusted_repository(pool, root) as git:
        return fields(await git.output("ls-tree", "-r", "-z", "--name-only", commit, "--", path))


def _unchanged(before: str, now: str, file: str) -> list[int]:
    """The lines of the allow-comments of `now` that `before` had. A copy of one is a new one."""
    old, new = allowances(before), allowances(now)
    kept = _matched(old, new)
    if new:
        kept += _matched(_by_shape(old, before, file), _by_shape(new, now, file))
    return sorted(kept)


def _matched(old: dict[int, str], new: dict[int, str]) -> list[int]:
    """Takes them out of both."""
    waiting, matched = defaultdict(list), []
    for line, text in old.items():
        waiting[text].append(line)
    for line, text in list(new.items()):
        if waiting[text]:
            del old[waiting[text].pop()], new[line]
            matched.append(line)
    return matched


def _by_shape(comments: Mapping[int, str], text: str, file: str) -> dict[int, str]:
    """A local variable may be renamed under a comment. The literals, which a shape leaves out, must stay."""
    lines, shapes = source_lines(text), {}
    for line, covered in comments.items():
        shape = shape_at(lines, line + covered.count("\n"), python=file.endswith(".py"))
        shapes[line] = f"{shape} {_PLAIN_LITERAL.findall(covered)}"
    return shapes


async def files_before(git: Git, commit: str, names: Sequence[str]) -> dict[str, bytes]:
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
