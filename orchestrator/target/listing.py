"""Which paths belong to the target: what git tracks or would add, or everything in a plain folder."""

import itertools
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs
from attrs import define, field

from orchestrator.target.fingerprint import Fingerprint
from sandbox.base.files import is_file
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.pool import Pool
from workers.git.command import fields
from workers.git.repository import WORK_TREE_FILES, Git, GitError, open_git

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
    if trap := stalling_file(fingerprint):
        listing.notices.append(f"Git was not asked, since {trap} is no regular file; every file was taken.")
    else:
        await _add_folder(listing, root, "", fingerprint, pool, 0)
    _add_the_unmentioned(listing, fingerprint)
    return listing


def stalling_file(fingerprint: Fingerprint) -> str | None:
    """A FIFO in place of some folder's `.gitignore` or the like, which git opens when it looks at the working tree."""
    for path, mark in fingerprint.marks.items():
        if stat.S_ISFIFO(mark.mode) and path.rpartition("/")[2] in WORK_TREE_FILES:
            return path
    return None


def ignored_by(omitted: Iterable[Omission]) -> Callable[[str], bool]:
    """Whether a path that git does not track is among the ignored ones, or lies beneath one."""
    ignored = {each.file.rstrip("/") for each in omitted if each.reason is OmissionReason.IGNORED}

    def is_ignored(path: str) -> bool:
        if not ignored or (names := path.split("/"))[0] == ".git":
            return False
        return not ignored.isdisjoint([".", *itertools.accumulate(names, "{}/{}".format)])

    return is_ignored


async def ignore_options(git: Git) -> list[str]:
    """For `git ls-files`. Our git runs without the user's configuration, so their own ignore file is looked up here."""
    home, folder = Path.home(), platformdirs.user_config_path("git")
    chosen, ignores = os.environ.get("GIT_CONFIG_GLOBAL"), folder / "ignore"
    for file in filter(is_file, [Path(chosen).absolute()] if chosen else [folder / "config", home / ".gitconfig"]):
        asked = ("config", "--file", os.fspath(file), "--includes", "--path", "--get", "core.excludesFile")
        if named := (await git.attempt(*asked, env={"HOME": os.fspath(home)})).stdout.strip():
            ignores = Path(os.fsdecode(named))
    # The later option wins, as the repository's own rules must.
    return [*([f"--exclude-from={ignores}"] if is_file(ignores) else []), "--exclude-standard"]


def _add_the_unmentioned(listing: Listing, fingerprint: Fingerprint) -> None:
    """Git passes over special files in silence, and whatever a doctored index tells it to."""
    is_ignored = ignored_by(listing.omitted)

    def counts(path: str) -> bool:
        return ".git" not in path.split("/") and not is_ignored(path)

    unlisted = fingerprint.marks.keys() - listing.paths
    listing.paths.update(path for path in unlisted if not stat.S_ISDIR(fingerprint.marks[path].mode) and counts(path))
    for folders, reason in (
        (fingerprint.installed, OmissionReason.VENDORED),
        (fingerprint.unlistable, OmissionReason.UNREADABLE),
    ):
        listing.omitted += [Omission(file=f"{folder or '.'}/", reason=reason) for folder in folders if counts(folder)]


async def _add_folder(
    listing: Listing, root: Path, prefix: str, fingerprint: Fingerprint, pool: Pool, depth: int
) -> None:
    with open_git(pool.supervisor, root / prefix, pool.scratch.root) as git:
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
        return
    listing.omitted += [Omission(file=prefix + path, reason=OmissionReason.IGNORED) for path in ignored]
    for path in (*tracked, *untracked):
        full = prefix + path.rstrip("/")
        mark = fingerprint.marks.get(full)
        if mark and stat.S_ISDIR(mark.mode) and (path.endswith("/") or tracked.get(path) == _GITLINK):
            await _add_folder(listing, root, f"{full}/", fingerprint, pool, depth + 1)
            if not any(name.startswith(f"{full}/") for name in fingerprint.marks):
                listing.omitted.append(Omission(file=full, reason=OmissionReason.SUBMODULE, detail="not checked out"))
        elif path in tracked or mark:
            listing.paths.add(full)


async def _ask(git: Git) -> tuple[dict[str, str], list[str], list[str]]:
    """Tracked paths with their modes, untracked ones, and the topmost ignored ones."""
    staged = fields(await git.output("ls-files", "-z", "--stage"))
    tracked = {line.partition("\t")[2]: line.partition(" ")[0] for line in staged}
    others = ("ls-files", "-z", "--others", *await ignore_options(git))
    untracked = fields(await git.output(*others))
    ignored = fields(await git.output(*others, "--ignored", "--directory")) if tracked or untracked else []
    return tracked, untracked, ignored
