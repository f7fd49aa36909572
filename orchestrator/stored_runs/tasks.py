"""Handing out the reviews of `--agent host`, and taking the replies. Any number of processes may do both at once."""

import contextlib
import enum
import os
import re
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import frozen

from orchestrator.engine.run import storing
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder, Store
from orchestrator.engine.tasks import WAITING, TaskFolder
from orchestrator.runs.notes import settings_of
from orchestrator.runs.session import Extensions
from orchestrator.stored_runs import resuming
from orchestrator.target.fingerprint import take_fingerprint
from sandbox.base.errors import UsageError
from sandbox.base.text import printable
from sandbox.locks import try_lock
from workers.agents.host import HostAgent, remarks_on

LEASE_SECONDS = 1800.0
_ASK_AGAIN_SECONDS = 0.2


class Progress(enum.StrEnum):
    READY = "ready"
    """There are tasks to do."""
    WAITING = "waiting"
    """Other reviewers hold every open task, or another process is working on the run."""
    DONE = "done"
    """No task will follow. The report says how the run ended, which may be at a budget or an UGLY issue."""


@frozen(kw_only=True)
class Task:
    id: str
    run_id: str
    role: str
    worker: str
    model: str | None
    """The one that a persona asks for."""
    folder: Path
    """The code under review, to which the paths in the prompt are relative."""
    prompt_file: Path
    prompt: str


@frozen(kw_only=True)
class Offer:
    run_id: str
    state: Progress
    tasks: tuple[Task, ...]
    unanswered: int
    """The open tasks, these among them. More may follow, since later reviews build on earlier ones."""


@frozen(kw_only=True)
class Receipt:
    id: str
    run_id: str
    accepted: bool
    """If not, the reply was in order but is not needed."""
    detail: str = ""
    remarks: tuple[str, ...] = ()
    """How each finding's citation held."""

    def in_words(self, next_step: str) -> str:
        said = "Reply taken" if self.accepted else f"Reply not needed: {self.detail}"
        return "\n".join([f"{said}. {next_step}", *(f"  {printable(remark)}" for remark in self.remarks)])


def host_runs(store: Store) -> list[RunFolder]:
    """Those that have ever had a task, newest first."""
    return [run for run in store.runs() if run.tasks.is_dir()]


def find_run(store: Store, run_id: str | None) -> RunFolder:
    """The run named, or else the latest one that has `--agent host`."""
    for run in [store.find(run_id)] if run_id else store.runs():
        with contextlib.nullcontext() if run_id else contextlib.suppress(UsageError):
            if settings_of(run.load()).agent == HostAgent.name:
                return run
    which = f"{run_id} does not have" if run_id else f"no run in {store.root} has"
    raise UsageError(f"{which} --agent host; start one with `orchestrate run --agent host`")


async def next_tasks(store: Store, run: RunFolder, count: int = 1, lease: float = LEASE_SECONDS) -> Offer:
    """Up to `count` tasks that nobody was given in the last `lease` seconds. With none left, the run moves on first."""
    with storing(run.path):
        if await anyio.to_thread.run_sync(_was_edited, run):
            await move_on(store, run)
        if not (tasks := _lease(run, count, lease)):
            await move_on(store, run)
            tasks = _lease(run, count, lease)
    # Asked first: a process that holds the run may finish at any moment, and leave new tasks.
    is_live, state = run.is_live, run.load()
    without_tasks = Progress.WAITING if is_live or _may_go_on(state) else Progress.DONE
    unanswered = unanswered_in(run, state)
    return Offer(
        run_id=run.run_id, state=Progress.READY if tasks else without_tasks, tasks=tasks, unanswered=unanswered
    )


def unanswered_in(run: RunFolder, state: RunState) -> int:
    return sum(task.is_open for task in _waiting(run, state))


async def submit(store: Store, task_id: str, reply: str) -> Receipt:
    """Keep the reply, or raise UsageError if it is no review. The last one that a run waits for moves it on."""
    task = find_task(store, task_id)
    run = task.run
    folder = Path(task.record().folder)
    try:
        remarks = await anyio.to_thread.run_sync(remarks_on, reply, folder)
    except ValueError as why:
        raise UsageError(f"the reply to task {task.id} was not taken: {why}; correct it and submit it again") from why
    with storing(run.path):
        if not task.answer(reply):
            return Receipt(id=task.id, run_id=run.run_id, accepted=False, detail="the task has a reply already")
        waiting = _waiting(run, state := run.load())
        if task not in waiting and state.ended:
            detail = "the run no longer waits for it, as it has stopped or the code has changed; the reply is kept"
            return Receipt(id=task.id, run_id=run.run_id, accepted=False, detail=detail)
        # An UGLY finding must stop the run at once, and not after every other review has been paid for.
        if "UGLY" in reply or not any(each.is_open for each in waiting):
            await move_on(store, run)
    return Receipt(id=task.id, run_id=run.run_id, accepted=True, remarks=remarks)


def find_task(store: Store, task_id: str) -> TaskFolder:
    found = store.root.glob(f"runs/run_*/tasks/{task_id}") if re.fullmatch("[0-9a-f]{1,64}", task_id) else ()
    for path in found:
        return TaskFolder(path)
    raise UsageError(f"there is no task {task_id!r} in {store.root}; give the id that `orchestrate task next` printed")


def _may_go_on(state: RunState) -> bool:
    """Whether it waits for replies, or its last attempt was cut short."""
    return not state.ended or state.stop in (Stop.WAITING, Stop.INTERRUPTED)


def _waiting(run: RunFolder, state: RunState) -> list[TaskFolder]:
    return [TaskFolder(run.tasks / name) for name in state.notes.get(WAITING) or ()] if _may_go_on(state) else []


def _was_edited(run: RunFolder) -> bool:
    """Since the last attempt. Its tasks may then be out of date, and handing them out would waste the reviews."""
    if (state := run.load()).stop is not Stop.WAITING:
        return False
    now = take_fingerprint(Path(state.start.target))
    times = [*now.folder_times.values(), *(mark.changed for mark in now.marks.values())]
    return max(times, default=0) >= run.journal.stat().st_mtime_ns


def _lease(run: RunFolder, count: int, seconds: float) -> tuple[Task, ...]:
    leased: list[Task] = []
    for task in _waiting(run, run.load()):
        if len(leased) < count and task.lease(seconds):
            # Somebody whose lease had run out may have answered it after all.
            with contextlib.suppress(FileNotFoundError):
                leased.append(_described(task))
    return tuple(leased)


def _described(task: TaskFolder) -> Task:
    record = task.record()
    return Task(
        id=task.id,
        run_id=task.run.run_id,
        role=record.role,
        worker=record.worker,
        model=record.model,
        folder=Path(record.folder),
        prompt_file=task.prompt,
        prompt=task.prompt.read_text(encoding="utf-8", errors="replace"),
    )


async def move_on(store: Store, run: RunFolder) -> None:
    """Make an attempt, if it would have something new to work with."""
    async with _turn(run):
        if run.is_live or not _may_go_on(state := run.load()):
            return
        was_cut_short = not state.ended or state.stop is Stop.INTERRUPTED
        if was_cut_short or not all(task.is_open for task in _waiting(run, state)) or _was_edited(run):
            await resuming.resume(store, run, {}, (), Extensions())


@contextlib.asynccontextmanager
async def _turn(run: RunFolder) -> AsyncIterator[None]:
    """Those who would move a run on queue here, since the run's own lock refuses a second process."""
    run.tasks.mkdir(exist_ok=True)
    while (lock := try_lock(run.tasks)) is None:
        if not run.tasks.is_dir():
            raise UsageError(f"{run.run_id} has been deleted; start a new run")
        await anyio.sleep(_ASK_AGAIN_SECONDS)
    try:
        yield
    finally:
        os.close(lock)
