"""A folder that is read in place can change under its readers. This ties each result to the bytes that its key names.

A key holds the hashes of files, and each hash comes with the mark that its file had before it was read. Every write
changes a mark for good, so a job whose files still have those marks when it ends has read those bytes and no others.
The engine asks before it stores a result, so a kill at any moment leaves nothing to put right. A commit or an index
that was written out cannot change, and needs no watch.
"""

import contextlib
import time
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial

import anyio.to_thread
from attrs import evolve, frozen

from orchestrator.engine import events
from orchestrator.engine.scheduler import Engine, Verify
from orchestrator.engine.state import RunState
from orchestrator.target.file_facts import read_facts
from orchestrator.target.fingerprint import Mark, await_later_time, current_mark, take_fingerprint, was_moved
from orchestrator.target.inventory import Inventory
from orchestrator.target.listing import ignored_by
from sandbox.base.text import some
from sandbox.isolation import Isolation
from workers.contract.job import Job

TREE_CHANGE = "tree_change"
_PATHS_SHOWN = 5


@frozen(kw_only=True)
class TreeChange:
    paths: tuple[str, ...] = ()
    count: int = 0
    excused: bool = True
    """Whether the sandbox rules out our workers as its cause."""
    changed_back: str = ""
    """Names the files that are as they were, but were written while a job could read them."""
    void_keys: tuple[str, ...] = ()
    """Only in the journals of the first release: the results that are not to be kept."""

    def gaps(self) -> Iterator[str]:
        if not self.excused:
            yield f"The target was modified during the run ({self._listed()}); a worker may have done it."
        elif self.changed_back:
            yield (
                f"Files were rewritten and then restored while they were being read ({self.changed_back}); "
                "resume to read them as they are."
            )

    def notices(self) -> Iterator[str]:
        if self.excused and self.count and not self.changed_back:
            yield f"The tree moved during the run ({self._listed()}); resume to bring the results up to date."

    def _listed(self) -> str:
        more = f" and {self.count - len(self.paths):,} more" if self.count > len(self.paths) else ""
        return ", ".join(path or "." for path in self.paths) + more


def change_of(state: RunState) -> TreeChange:
    return state.note(TREE_CHANGE, TreeChange) or TreeChange()


class TreeWatch:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._root = inventory, inventory.target.root
        self._latest = inventory.marks
        """For each file, the last mark under which it was seen to hold what the inventory says."""
        self._disturbed: set[str] = set()
        self._has_begun = False

    async def begin(self, job: Job) -> Verify:
        """Call it before a job starts, and what it returns once the job has ended."""
        marks, self._has_begun = self._inventory.marks, True
        # A file that was changed back must not cost every later call. A scanner has no such allowance, since in a
        # batch it may have done its reading before its job began.
        if job.estimate:
            marks = self._latest = await anyio.to_thread.run_sync(self._with_restored_files, self._latest)
        named = marks if job.reads is None else job.reads
        if job.handout and (taken_at := job.handout.taken_at):
            # Its reviewer read before this attempt began. A file without a mark counts as disturbed.
            marks = {path: mark for path, mark in marks.items() if mark.changed <= taken_at}

        async def verify(read: Collection[str] | None) -> bool:
            paths = named if read is None else [path for path in named if path in read]
            return await anyio.to_thread.run_sync(self._is_undisturbed, paths, marks)

        return verify

    def _is_undisturbed(self, paths: Collection[str], marks: Mapping[str, Mark]) -> bool:
        folders = self._inventory.fingerprint.folder_times
        moved = tuple(
            each for each in _folders_of(paths) if each in folders and was_moved(self._root, each, folders[each])
        )
        disturbed = [
            path for path in paths if path.startswith(moved) or current_mark(self._root, path) != marks.get(path)
        ]
        self._disturbed.update(disturbed)
        return not disturbed

    def _with_restored_files(self, marks: Mapping[str, Mark]) -> Mapping[str, Mark]:
        restored = {}
        now = [(file, current_mark(self._root, file.path)) for file in self._inventory.target.files]
        taken_by = time.time_ns()
        for file, mark in now:
            if mark and mark != marks[file.path] and mark.size == file.size:
                await_later_time(mark, taken_by)
                with contextlib.suppress(OSError):
                    if read_facts(self._root, file.path, mark.size).digest == file.digest:
                        restored[file.path] = mark
        return {**marks, **restored} if restored else marks

    async def change(self, isolation: Isolation) -> TreeChange | None:
        """What the report must say of the folder, now that the jobs have ended."""
        if not self._has_begun:
            # Every result came from the journal or the cache.
            return None
        before = self._inventory
        now = await anyio.to_thread.run_sync(take_fingerprint, self._root)
        is_untouched = not self._disturbed and before.destinations.issuperset(before.fingerprint.differences(now))
        if is_untouched or before.take_again is None:
            return None
        after = await before.take_again()
        is_ignored = ignored_by([*before.target.omitted, *after.target.omitted])
        paths = [
            path
            for path in before.fingerprint.differences(after.fingerprint)
            if path in before.marks or path in after.marks or not (is_ignored(path) or path in before.destinations)
        ]
        if not (paths := sorted({*paths, *self._disturbed})):
            return None
        # Landlock stops every write, but not chmod.
        same_modes = not before.fingerprint.modes_differ(after.fingerprint, paths)
        as_they_were = {file.path for file in set(before.target.files).intersection(after.target.files)}
        changed_back = sorted(self._disturbed & as_they_were)
        return TreeChange(
            paths=tuple(paths[:_PATHS_SHOWN]),
            count=len(paths),
            excused=isolation is Isolation.BUBBLEWRAP or (isolation is Isolation.LANDLOCK and same_modes),
            changed_back=some(changed_back) if changed_back else "",
        )


def _folders_of(paths: Iterable[str]) -> set[str]:
    """Each ends in a slash, but for the root, which is empty."""
    folders = {""}
    for path in paths:
        folder = path
        while (folder := folder[: folder.rfind("/", 0, -1) + 1]) not in folders:
            folders.add(folder)
    return folders


@contextlib.asynccontextmanager
async def watching(engine: Engine, inventory: Inventory | None) -> AsyncIterator[Engine]:
    """The engine for jobs that read the inventory's folder in place. With none, they read a tree that cannot change."""
    if inventory is None:
        yield engine
        return
    if inventory.take_again is None:
        yield evolve(engine, watch=partial(_write_out, inventory))
        return
    watch = TreeWatch(inventory)
    try:
        yield evolve(engine, watch=watch.begin)
    finally:
        with anyio.CancelScope(shield=True):
            # What a worker may have done stays on record.
            if change_of(engine.run.state).excused:
                engine.run.note(TREE_CHANGE, await watch.change(engine.pool.isolation))


async def _write_out(inventory: Inventory, job: Job) -> Verify:
    """A commit cannot change, but only what a job reads is put on disk. Most jobs come from the cache."""

    async def holds(_: Collection[str] | None) -> bool:
        return True

    # Only a scanner that takes its files one by one is sure to open no others.
    await inventory.write_out(job.reads if job.incremental else None)
    return holds


def unverified(
    state: RunState, results: Iterable[events.JobFinished], inventory: Inventory, *, was_cut_short: bool
) -> tuple[str, ...]:
    """The keys of those results of earlier attempts that may be about other bytes than the keys name.

    The first release verified nothing until an attempt ended. So its results stand only if they did not come from its
    cache, and if either its last attempt ended or no file has been written since the run began.
    """
    began = datetime.fromisoformat(state.start.started_at).timestamp()
    # The start is recorded in whole seconds.
    may_be_spoilt = was_cut_short and any(mark.changed / 1e9 > began + 1 for mark in inventory.marks.values())
    keys = (
        result.key
        for result in results
        if result.verified is False or (result.verified is None and (result.cached or may_be_spoilt))
    )
    return (*keys, *change_of(state).void_keys)
