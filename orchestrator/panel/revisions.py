"""Refs, commits and raw blobs. Nothing here passes through a filter, an attribute or a hook."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from orchestrator.panel.subject import Mode, Subject
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE
from workers.git import Git, GitError, fields, open_git
from workers.pool import Pool

LARGEST_BLOB = 256 * MEBIBYTE
_BATCH_BYTES = 32 * MEBIBYTE
_DEEPEN = "this clone is shallow, so run `git fetch --unshallow` (in GitHub Actions, set fetch-depth: 0)"


@contextlib.contextmanager
def repository(pool: Pool, root: Path) -> Iterator[Git]:
    with open_git(pool.supervisor, root, pool.yard.root) as git:
        if git is None:
            raise UsageError(f"{root} is not in a git repository; name one with --repo, or review files with --paths")
        try:
            yield git
        except GitError as error:
            raise UsageError(f"cannot read the repository {root}: {error}; check it with `git fsck`") from error


async def pinned(git: Git, subject: Subject) -> Subject:
    """Names that keep their meaning while a fix is committed or another branch is checked out."""
    if subject.mode is not Mode.COMMITS:
        nothing = await _answer(git, "hash-object", "-t", "tree", "--stdin")
        return evolve(subject, base=await _lookup(git, "HEAD") or nothing)
    base, head = await commit_of(git, "--base", subject.base), await commit_of(git, "--head", subject.head)
    naming = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name")
    base_name, head_name = await _answer(git, *naming, subject.base), await _answer(git, *naming, subject.head)
    return evolve(subject, base=base_name if base_name.startswith("refs/") else base, head=head_name or head)


async def commit_of(git: Git, flag: str, ref: str) -> str:
    if commit := await _lookup(git, ref):
        return commit
    if ".." in ref:
        fix = "give the two ends of a range as --base and --head"
    elif await _lookup(git, f"origin/{ref}"):
        fix = f"did you mean origin/{ref}?"
    else:
        fix = f"fetch it; {_DEEPEN}" if git.location.is_shallow else "check the name with `git branch -a`, or fetch it"
    raise UsageError(f"{flag} {ref} is no commit of {git.location.work_tree}; {fix}")


async def merge_base(git: Git, subject: Subject, base: str, head: str) -> str:
    if found := await _answer(git, "merge-base", base, head):
        return found
    fix = _DEEPEN if git.location.is_shallow else "name a base that the change branched from"
    raise UsageError(f"{short(subject.base)} and {short(subject.head)} have no merge base; {fix}")


def short(ref: str) -> str:
    return ref.split("/", 2)[-1] if ref.startswith("refs/") else ref[:12]


async def files_at(git: Git, revision: str, names: Sequence[str]) -> dict[str, bytes]:
    """Those of the named files that the revision has. A link to another of its files is followed."""
    listed = fields(await git.output("ls-tree", "-z", "--name-only", "--full-tree", revision, "--", *names))
    asked = "".join(f"{revision}:{name}\n" for name in listed).encode()
    answers = _objects(await git.output("cat-file", "--batch", "--follow-symlinks", stdin=asked))
    files = {}
    for name, (header, content) in zip(listed, answers, strict=True):
        if header[1] == "missing":
            raise UsageError(
                f"this partial clone lacks the base's {name}; `git show {revision[:12]}:{name}` fetches it"
            )
        if header[1] == "blob":
            files[name] = content
    return files


async def read_blobs(git: Git, ids: Iterable[str], take: Callable[[str, bytes], None]) -> None:
    """Hand over each blob, a batch at a time, except those that the clone lacks or that exceed `LARGEST_BLOB`."""
    batches, room = list[list[str]](), 0
    for line in (await git.output("cat-file", "--batch-check", stdin="\n".join(ids).encode())).decode().splitlines():
        blob, kind, *rest = line.split()
        if kind == "blob" and (size := int(rest[0])) <= LARGEST_BLOB:
            if size >= room:
                batches.append([])
                room = _BATCH_BYTES
            batches[-1].append(blob)
            room -= size
    for batch in batches:
        for header, content in _objects(await git.output("cat-file", "--batch", stdin="\n".join(batch).encode())):
            take(header[0], content)


def _objects(output: bytes) -> Iterator[tuple[list[str], bytes]]:
    position = 0
    while position < len(output):
        start = output.index(b"\n", position) + 1
        header = output[position:start].decode().split()
        size = int(header[-1]) if header[-1].isdigit() else -1
        yield header, output[start : start + max(size, 0)]
        position = start + size + 1


async def _lookup(git: Git, ref: str) -> str:
    found = "" if ref.startswith(("-", "^")) else await _answer(git, "rev-parse", "--verify", "-q", f"{ref}^{{commit}}")
    return found if found.isalnum() else ""


async def _answer(git: Git, *args: str) -> str:
    done = await git.attempt(*args)
    if done.problem:
        raise GitError(f"git {done.explain()}")
    return os.fsdecode(done.stdout).strip() if done.ok else ""
