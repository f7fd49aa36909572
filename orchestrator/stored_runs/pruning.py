"""Frees the state folder of old runs, old cached results and leftover stages."""

import contextlib
import os
import time
from pathlib import Path

from attrs import define, field, frozen

from orchestrator.engine.store import RunFolder, Store
from orchestrator.stored_runs import kinds
from sandbox.base.errors import UsageError
from sandbox.locks import is_locked, try_lock
from sandbox.stage import remove_tree, sweep

# A run is published by renaming a draft within a moment, so an old draft is a crash's.
_DRAFT_SECONDS = 3600


@frozen(kw_only=True)
class Retention:
    """What is kept. A run that a process holds always is."""

    run_seconds: float
    """Runs that were written to within this time."""
    cache_seconds: float
    """Cached results that were used within this time."""
    latest_runs: int
    unfinished_runs: bool


@define
class Pruned:
    runs: list[str] = field(factory=list)
    unfinished_kept: int = 0
    cache_entries: int = 0
    stages: int = 0


def prune(store: Store, retention: Retention, *, dry_run: bool) -> Pruned:
    pruned, now = Pruned(), time.time()
    for folder in store.runs()[retention.latest_runs :]:
        if _modified(folder.journal) > now - retention.run_seconds or (lock := try_lock(folder.path)) is None:
            continue
        try:
            if retention.unfinished_runs and _is_resumable(folder):
                pruned.unfinished_kept += 1
                continue
            pruned.runs.append(folder.run_id)
            if not dry_run:
                remove_tree(folder.path)
        finally:
            os.close(lock)
    entries = store.cache.folder.parent.glob("v*/*")
    stale = [entry for entry in entries if _modified(entry) <= now - retention.cache_seconds]
    pruned.cache_entries = len(stale)
    if dry_run:
        pruned.stages = sum(not is_locked(scratch) for scratch in store.stages.glob("*") if scratch.is_dir())
        return pruned
    for entry in stale:
        entry.unlink(missing_ok=True)
    for draft in store.root.glob("runs/.run_*"):
        if _modified(draft) < now - _DRAFT_SECONDS:
            remove_tree(draft)
    pruned.stages = sweep(store.stages)
    return pruned


def _modified(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime
    return 0.0


def _is_resumable(folder: RunFolder) -> bool:
    """A run that this version cannot read may be one that a newer version can finish."""
    try:
        return kinds.has_work_left(folder)
    except UsageError:
        return True
