"""Which files differ from the base, and what each of them held before and after."""

import hashlib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import anyio.lowlevel
import platformdirs
from attrs import evolve, frozen

from orchestrator.audit.file_facts import is_binary
from orchestrator.panel.revisions import read_blobs
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_regular
from sandbox.text import decode
from workers.git import Git, fields
from workers.outcome import OmissionReason
from workers.target import MAX_FILE_BYTES

ABSENT, PLAIN, EXECUTABLE, SYMLINK, GITLINK = "000000", "100644", "100755", "120000", "160000"
_RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty")


class Entry(NamedTuple):
    mode: str = ABSENT
    blob: str = ""


@frozen(kw_only=True)
class Version:
    """One side of a change: its text with `\\n` line ends, or why it has none."""

    mode: str
    digest: str = ""
    text: str = ""
    obstacle: OmissionReason | None = None
    detail: str = ""


@frozen
class Change:
    path: str
    old: Version | None
    new: Version | None


Differences = dict[str, tuple[Entry, Entry]]


async def between_commits(git: Git, base: str, head: str) -> list[Change]:
    return await _loaded(git, _differences(await git.output("diff-tree", *_RAW, base, head)))


async def in_index(git: Git, base: str) -> list[Change]:
    raw = await git.output("diff-index", "--cached", "--ita-invisible-in-index", *_RAW, base, env=index_variable(git))
    if unmerged := [path for summary, path in _pairs(raw) if summary.endswith("U")]:
        raise UsageError(f"{unmerged[0]} has a merge conflict; resolve it and `git add` it")
    return await _loaded(git, _differences(raw))


async def in_working_tree(git: Git, base: str) -> list[Change]:
    """Git names every file whose times have changed, so the content has the last word."""
    tracked = _differences(await git.output("diff-index", *_RAW, base))
    tracked |= await _unwatched(git, tracked)
    untracked = fields(await git.output("ls-files", "-z", "--others", "--exclude-standard", *await _own_ignores(git)))
    before = await _loaded(git, {path: (old, Entry()) for path, (old, _) in tracked.items()})
    changes = {change.path: change for change in before}
    for path, (old, new) in tracked.items():
        await anyio.lowlevel.checkpoint()
        if new.mode != ABSENT:
            changes[path] = evolve(changes[path], new=on_disk(git.location.work_tree, path, new.mode))
        if new.mode == old.mode != GITLINK and await _is_as_checked_out(git, changes[path], old.blob):
            del changes[path]
    for path in (name.rstrip("/") for name in untracked):
        await anyio.lowlevel.checkpoint()
        changes[path] = evolve(changes.get(path, Change(path, None, None)), new=on_disk(git.location.work_tree, path))
    return [changes[path] for path in sorted(changes) if changes[path].old or changes[path].new]


async def _unwatched(git: Git, known: Differences) -> Differences:
    """Git takes the index's word for a file marked assume-unchanged or skip-worktree, so any of them may differ."""
    suspects = {}
    for line in fields(await git.output("ls-files", "-z", "-v", "--stage")):
        summary, _, path = line.partition("\t")
        tag, mode, blob, _ = summary.split()
        if tag not in "hSs" or mode == GITLINK:
            continue
        old = known[path][0] if path in known else Entry(mode, blob)
        if os.path.lexists(git.location.work_tree / path):
            suspects[path] = old, Entry(mode)
        # A missing skip-worktree file is outside a sparse checkout, and was not deleted.
        elif tag == "h":
            suspects[path] = old, Entry()
    return suspects


def index_variable(git: Git) -> dict[str, str]:
    """In a pre-commit hook, `git commit -a` has staged the change in an index of its own."""
    index = (git.location.work_tree / os.environ.get("GIT_INDEX_FILE", "")).resolve()
    return {"GIT_INDEX_FILE": os.fspath(index)} if index.parent == git.location.git_dir and index.is_file() else {}


def on_disk(root: Path, path: str, mode: str | None = None) -> Version:
    """`mode` is git's word on it, which knows of file systems without links or an executable bit."""
    file = root / path
    try:
        status = file.lstat()
        if stat.S_ISLNK(status.st_mode):
            return _version(path, SYMLINK, os.fsencode(file.readlink()))
        if stat.S_ISDIR(status.st_mode):
            return _unloaded(Entry(GITLINK))
        if not stat.S_ISREG(status.st_mode):
            return Version(mode=PLAIN, obstacle=OmissionReason.SPECIAL_FILE)
        mode = mode or (EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN)
        if status.st_size <= MAX_FILE_BYTES:
            return _version(path, mode, read_regular(file, MAX_FILE_BYTES))
        with file.open("rb") as large:
            version = _version(path, mode, large.read(MAX_FILE_BYTES + 1))
            large.seek(0)
            return evolve(version, digest=hashlib.file_digest(large, "sha256").hexdigest())
    except OSError as error:
        return Version(mode=mode or PLAIN, obstacle=OmissionReason.UNREADABLE, detail=error.strerror or "")


def _pairs(raw: bytes) -> list[tuple[str, str]]:
    parts = fields(raw)
    return list(zip(parts[::2], parts[1::2], strict=True))


def _differences(raw: bytes) -> Differences:
    summaries = {path: summary.lstrip(":").split() for summary, path in _pairs(raw)}
    return {path: (Entry(words[0], words[2]), Entry(words[1], words[3])) for path, words in summaries.items()}


async def _loaded(git: Git, differences: Differences) -> list[Change]:
    wanted: dict[str, list[tuple[str, Entry]]] = {}
    for path, sides in differences.items():
        for entry in sides:
            if entry.mode not in (ABSENT, GITLINK):
                wanted.setdefault(entry.blob, []).append((path, entry))
    versions: dict[tuple[str, Entry], Version] = {}

    def take(blob: str, content: bytes) -> None:
        versions.update({(path, entry): _version(path, entry.mode, content) for path, entry in wanted[blob]})

    def side(path: str, entry: Entry) -> Version | None:
        return None if entry.mode == ABSENT else versions.get((path, entry)) or _unloaded(entry)

    await read_blobs(git, wanted, take)
    return [Change(path, side(path, old), side(path, new)) for path, (old, new) in sorted(differences.items())]


def _version(path: str, mode: str, content: bytes) -> Version:
    version = Version(mode=mode, digest=hashlib.sha256(content).hexdigest())
    if mode == SYMLINK:
        return evolve(version, obstacle=OmissionReason.SYMLINK, detail=f"to {os.fsdecode(content[:1000])}")
    if is_binary(path, content) and not _is_disguised_text(content):
        return evolve(version, obstacle=OmissionReason.BINARY)
    if len(content) > MAX_FILE_BYTES:
        return evolve(version, obstacle=OmissionReason.TOO_LARGE, detail=f"over {MAX_FILE_BYTES // MEBIBYTE} MiB")
    return evolve(version, text=decode(content).replace("\r\n", "\n").replace("\r", "\n"))


def _is_disguised_text(content: bytes) -> bool:
    """A stray NUL must not take a script or a Makefile out of the review."""
    start = content[:8000]
    return start.startswith(b"#!") or 50 * (start.count(b"\0") + start.decode(errors="replace").count("\ufffd")) < len(
        start
    )


def _unloaded(entry: Entry) -> Version:
    if entry.mode == GITLINK:
        detail = f"at {entry.blob[:12]}" if entry.blob else ""
        return Version(mode=GITLINK, digest=entry.blob, obstacle=OmissionReason.SUBMODULE, detail=detail)
    detail = "this clone lacks its content, or it is huge; fetch without --filter"
    return Version(mode=entry.mode, digest=entry.blob, obstacle=OmissionReason.UNREADABLE, detail=detail)


async def _is_as_checked_out(git: Git, change: Change, blob: str) -> bool:
    """Whether it is unchanged, but for the line ends that git itself converts on the way in and out."""
    if not change.old or not change.new or change.old == change.new:
        return change.old == change.new
    if change.new.obstacle or change.old.text != change.new.text:
        return False
    return (await git.attempt("hash-object", "--", change.path)).stdout.decode().strip() == blob


async def _own_ignores(git: Git) -> Sequence[str]:
    """What the user ignores in every repository, `.env` for one, is no part of their change."""
    home, folder = Path.home(), platformdirs.user_config_path("git")
    ignores = folder / "ignore"
    for file in filter(os.path.isfile, (folder / "config", home / ".gitconfig")):
        asked = ("config", "--file", os.fspath(file), "--path", "--get", "core.excludesFile")
        if named := (await git.attempt(*asked, env={"HOME": os.fspath(home)})).stdout.strip():
            ignores = Path(os.fsdecode(named))
    return [f"--exclude-from={ignores}"] if os.path.isfile(ignores) else []  # noqa: PTH113 - pathlib raises without access
