"""Which paths belong to the target: what git tracks or would add, or everything in a plain folder."""

import os
import stat
from pathlib import Path

from attrs import define, field

from orchestrator.audit.fingerprint import Fingerprint
from workers.git import Git, GitError, open_git
from workers.outcome import Omission, OmissionReason
from workers.pool import Pool

_GITLINK = "160000"
_MAX_NESTING = 8


@define
class Listing:
    paths: set[str] = field(factory=set)
    omitted: list[Omission] = field(factory=list)
    head: str | None = None
    notices: list[str] = field(factory=list)


async def list_target(root: Path, fingerprint: Fingerprint, pool: Pool) -> Listing:
    listing = Listing()
    await _add_folder(listing, root, "", fingerprint, pool, 0)
    return listing


async def _add_folder(
    listing: Listing, root: Path, prefix: str, fingerprint: Fingerprint, pool: Pool, depth: int
) -> None:
    with open_git(pool.supervisor, root / prefix, pool.yard.root) as git:
        is_own = git is not None and (not prefix or git.location.work_tree == root / prefix) and depth < _MAX_NESTING
        try:
            tracked, untracked, ignored = await _ask(git) if git and is_own else ({}, [], [])
        except GitError as error:
            listing.notices.append(f"Git could not list {prefix or 'the target'} ({error}); every file was taken.")
            tracked, untracked, ignored = {}, [], []
        if git and not prefix and (tracked or untracked):
            head = await git.attempt("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
            listing.head = head.stdout.decode().strip() if head.ok else None
    # Nothing is listed of a folder that an enclosing repository ignores, or of one that ignores all of itself.
    if not tracked and not untracked:
        _add_everything(listing, prefix, fingerprint)
        return
    listing.omitted += [Omission(file=prefix + path, reason=OmissionReason.IGNORED) for path in ignored]
    for path in (*tracked, *untracked):
        full = prefix + path.rstrip("/")
        mark = fingerprint.marks.get(full)
        if mark and stat.S_ISDIR(mark.mode) and (path.endswith("/") or tracked.get(path) == _GITLINK):
            before = len(listing.paths)
            await _add_folder(listing, root, f"{full}/", fingerprint, pool, depth + 1)
            if len(listing.paths) == before:
                listing.omitted.append(Omission(file=full, reason=OmissionReason.SUBMODULE, detail="not checked out"))
        elif path in tracked or mark:
            listing.paths.add(full)
    _add_unentered(listing, prefix, fingerprint, skip=tuple(prefix + path for path in ignored))


async def _ask(git: Git) -> tuple[dict[str, str], list[str], list[str]]:
    """Tracked paths with their modes, untracked ones, and the topmost ignored ones."""
    staged = _names(await git.output("ls-files", "-z", "--stage"))
    tracked = {line.partition("\t")[2]: line.partition(" ")[0] for line in staged}
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    return (
        tracked,
        _names(await git.output(*others)),
        _names(await git.output(*others, "--ignored", "--directory")) if tracked else [],
    )


def _names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _add_everything(listing: Listing, prefix: str, fingerprint: Fingerprint) -> None:
    listing.paths.update(
        path
        for path, mark in fingerprint.marks.items()
        if path.startswith(prefix) and not stat.S_ISDIR(mark.mode) and "/.git/" not in f"/{path}/"
    )
    _add_unentered(listing, prefix, fingerprint, skip=())


def _add_unentered(listing: Listing, prefix: str, fingerprint: Fingerprint, skip: tuple[str, ...]) -> None:
    for folders, reason in (
        (fingerprint.installed, OmissionReason.VENDORED),
        (fingerprint.unlistable, OmissionReason.UNREADABLE),
    ):
        listing.omitted += [
            Omission(file=f"{folder or '.'}/", reason=reason)
            for folder in folders
            if folder.startswith(prefix) and not f"{folder}/".startswith(skip)
        ]
