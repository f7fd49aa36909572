"""Which files of a commit or of the index differ from the base, and what each held before and after."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.panel.surface.versions import (
    FileChange,
    Version,
    from_content,
    without_content,
)
from orchestrator.target.revisions import read_blobs
from orchestrator.target.trees import ABSENT, GITLINK, TreeEntry, index_variable
from sandbox.base.errors import UsageError
from workers.git.command import fields
from workers.git.repository import Git

RAW_FORMAT = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty")


class Difference(NamedTuple):
    old: TreeEntry
    new: TreeEntry
    unmerged: bool = False


async def between_commits(git: Git, base: str, head: str) -> list[FileChange]:
    return await load_changes(git, parse_raw(await git.output("diff-tree", *RAW_FORMAT, base, head)))


async def in_index(git: Git, base: str) -> list[FileChange]:
    asked = ("diff-index", "--cached", "--ita-invisible-in-index", *RAW_FORMAT, base)
    differences = parse_raw(await git.output(*asked, env=index_variable(git)))
    for path, difference in differences.items():
        if difference.unmerged:
            raise UsageError(f"{path} has a merge conflict; resolve it and `git add` it")
    return await load_changes(git, differences)


def parse_raw(output: bytes) -> dict[str, Difference]:
    """By path, from the output of a diff command that was given `RAW_FORMAT`."""
    parts = fields(output)
    differences = {}
    for summary, path in zip(parts[::2], parts[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, status = summary.removeprefix(":").split()
        differences[path] = Difference(
            TreeEntry(old_mode, old_blob), TreeEntry(new_mode, new_blob), unmerged=status == "U"
        )
    return differences


async def load_changes(git: Git, differences: Mapping[str, Difference]) -> list[FileChange]:
    """Read the blobs of both sides. The changes are sorted by path."""
    uses: dict[str, list[tuple[str, TreeEntry]]] = defaultdict(list)
    for path, difference in differences.items():
        for entry in (difference.old, difference.new):
            if entry.mode not in (ABSENT, GITLINK):
                uses[entry.blob].append((path, entry))
    versions: dict[tuple[str, TreeEntry], Version] = {}

    def take(blob: str, content: bytes) -> None:
        for path, entry in uses[blob]:
            versions[path, entry] = from_content(path, entry.mode, content)

    def side(path: str, entry: TreeEntry) -> Version | None:
        return None if entry.mode == ABSENT else versions.get((path, entry)) or without_content(entry)

    await read_blobs(git, uses, take)
    return [FileChange(path, side(path, each.old), side(path, each.new)) for path, each in sorted(differences.items())]
