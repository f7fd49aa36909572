"""The one inventory of a target. Every path in it ends up in scope, or omitted with a reason."""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio.from_thread
import anyio.to_thread
from attrs import evolve, frozen

from orchestrator.engine.cache import ResultCache
from orchestrator.target.file_facts import FactMemo, FileFacts
from orchestrator.target.fingerprint import Fingerprint, Mark, mark_of, take_fingerprint
from orchestrator.target.listing import Listing, list_target
from orchestrator.target.outputs import as_output, destinations
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE
from sandbox.base.globs import gitignore
from workers.contract.languages import language_of
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.pool import Pool
from workers.contract.target import MAX_FILE_BYTES, Target, TargetFile

_ALL_MAY_READ, _ALL_MAY_LIST = 0o444, 0o555
_FILES_BETWEEN_CHECKPOINTS = 200
_USUAL_LINE_BYTES = 40
"""The lines of a file that cannot be opened are estimated from its size."""
_NO_FINGERPRINT = Fingerprint({}, frozenset(), frozenset(), {})


class SourceFile(NamedTuple):
    path: str
    language: str
    lines: int


async def _all_on_disk(_: Collection[str] | None) -> None:
    return


@frozen(kw_only=True)
class Inventory:
    target: Target
    source: tuple[SourceFile, ...]
    """Every source file in scope, also one that is too large or cannot be read, and so is not in `target.files`."""
    found: Mapping[str, FileFacts | Omission]
    clues: Mapping[str, Sequence[tuple[str, str]]]
    """For each signal that is present, the files that show it and how."""
    allow_comments: tuple[tuple[str, int], ...]
    notices: tuple[str, ...]
    marks: Mapping[str, Mark]
    """What each of the target's files had before it was read."""
    fingerprint: Fingerprint = _NO_FINGERPRINT
    destinations: frozenset[str] = frozenset()
    """The paths that this command writes to. They are no part of the target."""
    take_again: Callable[[], Awaitable["Inventory"]] | None = None
    """None for a commit or an index, which cannot change."""
    copy_of: Path | None = None
    """The user's own folder, if this is another version of it."""
    write_out: Callable[[Collection[str] | None], Awaitable[None]] = _all_on_disk
    """A commit's files are on disk only once they have been asked for. None asks for all of them."""


async def take_inventory(
    root: Path, pool: Pool, *, memo_folder: Path, exclude: Sequence[str] = (), outputs: Collection[Path] = ()
) -> Inventory:
    fingerprint = await anyio.to_thread.run_sync(take_fingerprint, root, abandon_on_cancel=True)
    listing = await list_target(root, fingerprint, pool)
    again = partial(take_inventory, root, pool, memo_folder=memo_folder, exclude=exclude, outputs=outputs)
    read_all = partial(_read_all, ours=destinations(root, fingerprint, outputs), take_again=again)
    return await anyio.to_thread.run_sync(read_all, root, fingerprint, listing, memo_folder, exclusion(exclude))


def exclusion(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    try:
        return gitignore(pattern.removeprefix("./") for pattern in patterns)
    except ValueError as error:
        raise UsageError(f"an exclude pattern is not valid ({error}); write it as in .gitignore") from error


def _read_all(
    root: Path,
    fingerprint: Fingerprint,
    listing: Listing,
    memo_folder: Path,
    is_excluded: Callable[[str], bool],
    *,
    ours: frozenset[str],
    take_again: Callable[[], Awaitable[Inventory]],
) -> Inventory:
    marks, reports = {}, ResultCache(memo_folder).report_hashes()
    memo, closed = FactMemo(memo_folder, root), tuple(_closed_to_workers(root, fingerprint))
    found: dict[str, FileFacts | Omission] = {}
    for number, path in enumerate(sorted(listing.paths)):
        if number % _FILES_BETWEEN_CHECKPOINTS == 0:
            anyio.from_thread.check_cancelled()
        if mark := fingerprint.marks.get(path) or _mark_unwatched(root, path):
            marks[path] = mark
        if is_excluded(path):
            found[path] = Omission(file=path, reason=OmissionReason.EXCLUDED)
        else:
            facts = as_output(path) if path in ours else _read(memo, path, mark, closed)
            found[path] = as_output(path) if isinstance(facts, FileFacts) and facts.digest in reports else facts
    memo.save()
    inventory = inventory_of(root, found, listing, marks)
    return evolve(inventory, fingerprint=fingerprint, destinations=ours, take_again=take_again)


def inventory_of(
    root: Path, found: Mapping[str, FileFacts | Omission], listing: Listing, marks: Mapping[str, Mark]
) -> Inventory:
    files, omitted, allow_comments = [], list(listing.omitted), list[tuple[str, int]]()
    source = []
    clues: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for path, facts in sorted(found.items()):
        if isinstance(facts, Omission):
            omitted.append(facts)
            if facts.reason.is_gap and (language := language_of(path)):
                size = marks[path].size if path in marks else 0
                source.append(SourceFile(path, language, 1 + size // _USUAL_LINE_BYTES))
            continue
        if facts.language:
            source.append(SourceFile(path, facts.language, facts.lines))
        for signal, evidence in facts.clues:
            clues[signal].append((path, evidence))
        if facts.digest:
            files.append(TargetFile(path, facts.digest, facts.size, facts.lines, facts.utf8, facts.language))
            allow_comments += [(path, line) for line in facts.allow_comments]
        else:
            omitted.append(_not_text(path, facts))
    omitted = sorted(set(omitted), key=lambda omission: (omission.file, omission.reason))
    return Inventory(
        target=Target(root=root, files=tuple(files), omitted=tuple(omitted), head=listing.head),
        source=tuple(source),
        found=found,
        clues=dict(clues),
        allow_comments=tuple(allow_comments),
        notices=tuple(listing.notices),
        marks={file.path: marks[file.path] for file in files if file.path in marks},
    )


def _mark_unwatched(root: Path, path: str) -> Mark | None:
    """For a tracked file that the walk did not meet. Git's index may name anything, also behind a link."""
    folder = (root / path).parent
    try:
        return mark_of(os.lstat(root / path)) if folder.resolve() == folder and folder.is_relative_to(root) else None
    except (OSError, RuntimeError):
        return None


def _closed_to_workers(root: Path, fingerprint: Fingerprint) -> Iterator[str]:
    """Root can read anything, but its workers have no such privilege, and some pass over such a file in silence."""
    if os.geteuid() != 0:
        return
    for path, mark in fingerprint.marks.items():
        missing = ~mark.mode & (_ALL_MAY_LIST if stat.S_ISDIR(mark.mode) else _ALL_MAY_READ)
        if path and missing:
            with contextlib.suppress(OSError):
                if missing & _our_permission_bits(os.lstat(root / path)):
                    yield f"{path}/"


def _our_permission_bits(status: os.stat_result) -> int:
    if status.st_uid == os.geteuid():
        return stat.S_IRWXU
    return stat.S_IRWXG if status.st_gid == os.getegid() else stat.S_IRWXO


def _read(memo: FactMemo, path: str, mark: Mark | None, closed: tuple[str, ...]) -> FileFacts | Omission:
    if mark is None or stat.S_ISDIR(mark.mode):
        return Omission(file=path, reason=OmissionReason.DELETED)
    if stat.S_ISLNK(mark.mode):
        return Omission(file=path, reason=OmissionReason.SYMLINK)
    if not stat.S_ISREG(mark.mode):
        return Omission(file=path, reason=OmissionReason.SPECIAL_FILE)
    if f"{path}/".startswith(closed):
        return Omission(file=path, reason=OmissionReason.UNREADABLE, detail="Permission denied")
    try:
        return memo.facts(path, mark)
    except OSError as error:
        return Omission(file=path, reason=OmissionReason.UNREADABLE, detail=error.strerror or "")


def _not_text(path: str, facts: FileFacts) -> Omission:
    if facts.binary:
        return Omission(file=path, reason=OmissionReason.BINARY)
    return Omission(file=path, reason=OmissionReason.TOO_LARGE, detail=f"over {MAX_FILE_BYTES // MEBIBYTE} MiB")
