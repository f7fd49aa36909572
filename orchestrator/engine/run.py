"""A run that this process holds: its lock, its journal and its state, kept in step."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime

from attrs import evolve

from orchestrator import __version__
from orchestrator.engine import events
from orchestrator.engine.journal import Journal, encode
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder, Store
from sandbox.base.errors import UsageError
from sandbox.base.files import write_atomically
from sandbox.locks import try_lock
from workers.contract.exceptions import described, is_storage_error
from workers.contract.records import converter

Listener = Callable[[events.Event], None]
"""Told of each event once it is journalled. It runs in the event loop, so it must be quick."""


class Run:
    def __init__(self, folder: RunFolder, state: RunState, journal: Journal, listener: Listener | None) -> None:
        self.folder = folder
        self.state = state
        self.journal = journal
        self._listener = listener
        self._began = time.monotonic() - state.elapsed

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent waiting for a person is not running time."""
        elapsed = self.elapsed
        try:
            yield
        finally:
            self._began = time.monotonic() - elapsed

    def record(self, event: events.Event) -> None:
        """Nothing counts until the journal has it."""
        event = evolve(event, at=round(self.elapsed, 3))
        self.journal.append(event)
        self.state.apply(event)
        self.announce(event)

    def announce(self, event: events.Event) -> None:
        try:
            if self._listener:
                self._listener(event)
        except Exception as error:  # noqa: BLE001 - a caller's progress display must not cost them the run
            self._listener = None
            self.tell(f"The event listener raised {described(error)}, and was not called again.")

    def note(self, topic: str, value: object) -> None:
        if (plain := converter.unstructure(value)) != self.state.notes.get(topic):
            self.record(events.Noted(topic=topic, value=plain))

    def tell(self, text: str, *, lasting: bool = True) -> None:
        self.record(events.Notice(text=text, lasting=lasting))

    def stop(self, reason: Stop, detail: str = "") -> None:
        if self.state.stop is None or reason > self.state.stop:
            self.record(events.Stopping(reason=reason.name, detail=detail))


def create_run(
    store: Store, *, kind: str, target: str, notes: Mapping[str, object], folder: RunFolder | None = None
) -> RunFolder:
    """Publish a new run whole, so that one which can be seen can be resumed with its options."""
    folder = folder or store.new_run()
    started_at = datetime.now(UTC).isoformat(timespec="seconds")
    opening = [
        events.RunStarted(
            run_id=folder.run_id,
            kind=kind,
            target=target,
            started_at=started_at,
            version=__version__,
            opening_notes=len(notes),
        ),
        *(events.Noted(topic=topic, value=converter.unstructure(value)) for topic, value in notes.items()),
    ]
    draft = RunFolder(folder.path.with_name(f".{folder.run_id}"))
    with storing(store.root):
        draft.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(draft.journal, b"".join(map(encode, opening)))
        draft.path.rename(folder.path)
    return folder


@contextlib.contextmanager
def hold_run(folder: RunFolder, listener: Listener | None = None) -> Iterator[Run]:
    """Take a run up. A second process is refused."""
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, _lock(folder))
        state = folder.load()
        stack.enter_context(storing(folder.path, then=f"`orchestrate resume {folder.run_id}`"))
        journal = stack.enter_context(contextlib.closing(Journal(folder.journal)))
        run = Run(folder, state, journal, listener)
        run.announce(state.start)
        yield run


def _lock(folder: RunFolder) -> int:
    # `runs` and `status` hold the lock for an instant, to see whether anybody else does.
    for _ in range(5):
        if (lock := try_lock(folder.path)) is not None:
            return lock
        time.sleep(0.01)
    raise UsageError(f"{folder.run_id} is in use by another process; wait for it, or watch `orchestrate status`")


@contextlib.contextmanager
def storing(place: object, then: str = "try again") -> Iterator[None]:
    """A full or failing disk is the user's to fix. A run that cannot be journalled must not go on."""
    try:
        yield
    except OSError as error:
        if not is_storage_error(error):
            raise
        raise UsageError(f"cannot write to {place}: {error.strerror}; make room there, then {then}") from error
