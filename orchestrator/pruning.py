"""Frees the state folder of old runs, old cached results and leftover stages."""

import contextlib
import os
import time
from pathlib import Path

from attrs import define, field

from orchestrator import kinds
from orchestrator.engine.store import RunFolder, Store
from sandbox.errors import UsageError
from sandbox.locks import try_lock
from sandbox.stage import remove_tree, sweep

# A run is published by renaming a draft within a moment, so an old draft is a crash's.
_DRAFT_SECONDS = 3600


@define
class Pruned:
    runs: list[str] = field(factory=list)
    unfinished_kept: int = 0
    cache_entries: int = 0
    stages: int = 0


def prune(
    store: Store, *, runs_older_than: float, cache_older_than: float, keep: int, unfinished: bool, dry_run: bool
) -> Pruned:
    """A run that a process holds is never touched, and one with work left only if `unfinished`."""
    pruned, now = Pruned(), time.time()
    for folder in store.runs()[keep:]:
        if _modified(folder.journal) > now - runs_older_than or (lock := try_lock(folder.path)) is None:
            continue
        try:
            if not unfinished and _is_resumable(folder):
                pruned.unfinished_kept += 1
                continue
            pruned.runs.append(folder.run_id)
            if not dry_run:
                remove_tree(folder.path)
        finally:
            os.close(lock)
    stale = [entry for entry in store.cache.folder.glob("*") if _modified(entry) <= now - cache_older_than]
    pruned.cache_entries = len(stale)
    if not dry_run:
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
        return kinds.report_of(folder).resumable
    except UsageError:
        return True
