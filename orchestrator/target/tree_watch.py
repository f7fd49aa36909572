"""Notices when a folder that workers read in place has changed under them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import anyio.to_thread
from attrs import frozen

from orchestrator.engine import events
from orchestrator.engine.run import Run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import RunState
from orchestrator.target.fingerprint import Fingerprint, take_fingerprint
from sandbox.isolation import Isolation

TREE_CHANGE = "tree_change"
_PATHS_SHOWN = 5


@frozen(kw_only=True)
class TreeChange:
    paths: tuple[str, ...] = ()
    count: int = 0
    excused: bool = True
    """Whether the sandbox rules out our workers as its cause."""
    void_keys: tuple[str, ...] = ()
    """The jobs that may have read other content than their keys stand for."""

    def gaps(self) -> Iterator[str]:
        if not self.excused:
            yield f"The target was modified during the run ({self._listed()}); a worker may have done it."

    def notices(self) -> Iterator[str]:
        if self.excused and self.count:
            yield f"The tree moved during the run ({self._listed()}); resume to bring the results up to date."

    def _listed(self) -> str:
        more = f" and {self.count - len(self.paths):,} more" if self.count > len(self.paths) else ""
        return ", ".join(path or "." for path in self.paths) + more


def change_of(state: RunState) -> TreeChange:
    return state.note(TREE_CHANGE, TreeChange) or TreeChange()


def make_up_for_change(run: Run) -> None:
    """Keys alone would miss a file that was changed and then changed back, as by `git stash` and `git stash pop`."""
    change = change_of(run.state)
    if change.void_keys:
        run.record(events.StepsDropped(steps=tuple(run.state.steps), void_keys=change.void_keys))
    for gap in change.gaps():
        run.tell(f"{gap} The run was then resumed on the tree as it stood.")
    run.note(TREE_CHANGE, None)


async def check_target(engine: Engine, root: Path, before: Fingerprint, in_scope: Iterable[str] = ()) -> None:
    """Also when interrupted, since that attempt's results are in the cache too."""
    with anyio.CancelScope(shield=True):
        after = await anyio.to_thread.run_sync(take_fingerprint, root)
    if not (paths := before.differences(after)):
        return
    # These results are filed under content that they may not have seen.
    for cache_key in engine.fresh_keys.values():
        engine.cache.forget(cache_key)
    isolation = engine.pool.isolation
    # Landlock stops every write, but not chmod.
    excused = isolation is Isolation.BUBBLEWRAP or (isolation is Isolation.LANDLOCK and not before.modes_differ(after))
    is_void = any(before.was_rewritten(path, after) for path in set(paths).intersection(in_scope))
    change = TreeChange(
        paths=tuple(paths[:_PATHS_SHOWN]),
        count=len(paths),
        excused=excused,
        void_keys=tuple(engine.fresh_keys) if is_void else (),
    )
    engine.run.note(TREE_CHANGE, change)
