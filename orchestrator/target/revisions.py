"""Refs, commits and raw blobs, for panels and audits of a change. No filter, attribute or hook is obeyed."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE
from workers.contract.pool import Pool
from workers.git.command import fields
from workers.git.repository import Git, GitError, open_git

LARGEST_BLOB = 256 * MEBIBYTE
HOW_TO_DEEPEN = "this clone is shallow, so run `git fetch --unshallow` (in GitHub Actions, set fetch-depth: 0)"

_BATCH_BYTES = 32 * MEBIBYTE
_UPSTREAM = re.compile(r"(?i)@\{(?:u|upstream|push)\}")


class _Object(NamedTuple):
    """One answer of `git cat-file --batch`."""

    name: str
    kind: str
    content: bytes = b""


@contextlib.contextmanager
def repository(pool: Pool, root: Path, *, otherwise: str) -> Iterator[Git]:
    """Git for the repository that holds `root`. `otherwise` tells the user what to do if there is none."""
    with open_git(pool.supervisor, root, pool.scratch.root) as git:
        if git is None:
            raise UsageError(f"{root} is not in a git repository; {otherwise}")
        if git.trap:
            raise stalling_error(git.trap)
        try:
            yield git
        except GitError as error:
            raise UsageError(f"cannot read the repository {root}: {error}; check it with `git fsck`") from error


def stalling_error(path: str | Path) -> UsageError:
    return UsageError(f"{path} is a FIFO or a device, on which git would wait forever; remove it")


async def answer(git: Git, *args: str) -> str:
    """What a command prints, or "" if it exits with an error, as git does to say that there is no such thing."""
    done = await git.attempt(*args)
    if done.problem:
        raise GitError(f"git {done.explain()}")
    return os.fsdecode(done.stdout).strip() if done.ok else ""


async def find_commit(git: Git, ref: str) -> str | None:
    # Git would take these for an option and for the start of a range.
    if ref.startswith(("-", "^")):
        return None
    found = await answer(git, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
    return found if found.isalnum() else None


async def commit_of(git: Git, flag: str, ref: str) -> str:
    """The commit that the user named with `flag`. The error for a bad ref has the likeliest fix."""
    if commit := await find_commit(git, ref):
        return commit
    if ".." in ref and flag in ("--base", "--head"):
        fix = "give the two ends of a range as --base and --head"
    elif _UPSTREAM.search(ref):
        fix = f"git's configuration is not read, so give the name that `git rev-parse --abbrev-ref '{ref}'` prints"
    elif await find_commit(git, f"origin/{ref}"):
        fix = f"did you mean origin/{ref}?"
    elif git.location.is_shallow:
        fix = f"fetch it; {HOW_TO_DEEPEN}"
    else:
        fix = "check the name with `git branch -a`, or fetch it"
    raise UsageError(f"{flag} {ref} is no commit of {git.location.work_tree}; {fix}")


async def head_or_empty_tree(git: Git) -> str:
    """What uncommitted changes are compared with, even in a repository that has no commit yet."""
    return await find_commit(git, "HEAD") or await answer(git, "hash-object", "-t", "tree", "--stdin")


async def merge_base(git: Git, base: str, head: str, names: str) -> str:
    if found := await answer(git, "merge-base", base, head):
        return found
    fix = HOW_TO_DEEPEN if git.location.is_shallow else "name a base that the change branched from"
    raise UsageError(f"{names} have no merge base; {fix}")


async def old_names(git: Git, *commits: str) -> dict[str, str]:
    """For each file that has been renamed since the first commit, its name there."""
    asked = ("diff", "-z", "--name-status", "--find-renames", "--diff-filter=R", "--relative", *commits, "--")
    # Three fields for each rename: the status, the old name and the new one.
    renames = fields(await git.output(*asked))
    return dict(zip(renames[2::3], renames[1::3], strict=True))


async def files_at(git: Git, revision: str, names: Sequence[str]) -> dict[str, bytes | None]:
    """Those of the named paths that the revision has.

    A link to another of its files is followed. The content of a folder, or of a link that leads to no file, is None.
    """
    listed = fields(await git.output("ls-tree", "-z", "--name-only", "--full-tree", revision, "--", *names))
    if not listed:
        return {}
    asked = os.fsencode("".join(f"{revision}:{name}\n" for name in listed))
    objects = _objects(await git.output("cat-file", "--batch", "--follow-symlinks", stdin=asked))
    files = {}
    for name, found in zip(listed, objects, strict=True):
        if found.kind == "missing":
            raise UsageError(
                f"this partial clone lacks the base's {name}; `git show {revision[:12]}:{name}` fetches it"
            )
        files[name] = found.content if found.kind == "blob" else None
    return files


async def read_blobs(git: Git, ids: Iterable[str], take: Callable[[str, bytes], None]) -> None:
    """Hand over each blob, a batch at a time, except those that the clone lacks or that exceed `LARGEST_BLOB`."""
    batches: list[list[str]] = []
    room = 0
    for blob, size in await _sizes(git, ids):
        if size > LARGEST_BLOB:
            continue
        if size >= room:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(blob)
        room -= size
    for batch in batches:
        for found in _objects(await git.output("cat-file", "--batch", stdin="\n".join(batch).encode())):
            take(found.name, found.content)


async def _sizes(git: Git, ids: Iterable[str]) -> list[tuple[str, int]]:
    listing = await git.output("cat-file", "--batch-check", stdin="\n".join(ids).encode())
    rows = (line.split() for line in listing.decode().splitlines())
    return [(blob, int(size[0])) for blob, kind, *size in rows if kind == "blob"]


def _objects(output: bytes) -> Iterator[_Object]:
    """Each is `NAME missing`, or else `[NAME] KIND SIZE`, a line end, that many bytes and another line end."""
    position = 0
    while position < len(output):
        start = output.index(b"\n", position) + 1
        header = os.fsdecode(output[position:start]).split()
        if header[-1] == "missing":
            yield _Object(header[0], "missing")
            position = start
        else:
            end = start + int(header[-1])
            yield _Object(header[0], header[-2], output[start:end])
            position = end + 1
