"""The scheduler: the one task that decides what starts, and what a result means for the rest of the run.

Cancel scopes nest: the run (signal, breaker, time budget), each job (timeout, spend), and its processes.
"""

import contextlib
import math
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from pathlib import Path

import anyio
import anyio.abc
from attrs import evolve, field, frozen

from orchestrator.engine import events
from orchestrator.engine.agenda import Agenda, OpenJob
from orchestrator.engine.budget import Admission, Budget
from orchestrator.engine.cache import ResultCache
from orchestrator.engine.plan import Breaker, Step, Throttle
from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.tasks import WAITING, TaskFolder, task_of
from sandbox.base.errors import UsageError
from sandbox.base.text import counted
from workers.contract.exceptions import described, first_leaf, is_storage_error
from workers.contract.finding import Finding
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status, Usage
from workers.contract.pool import Pool
from workers.contract.workspace import Meter, PreviousResult

_ASK_AGAIN_SECONDS = 0.5
_WARMING_SECONDS = 5.0
"""A provider has cached a prompt once it begins to answer. Not every agent tells when that is."""

Verify = Callable[[Collection[str] | None], Awaitable[bool]]
"""Whether a job that has just ended read what its key names. It is given the job's `Workspace.files_read`."""


@frozen(kw_only=True)
class Engine:
    """What one attempt at a run works with. `execute` may be called for one plan after another."""

    run: Run
    pool: Pool
    cache: ResultCache
    budget: Budget = field(factory=Budget)
    read_cache: bool = True
    timeout: float = math.inf
    time_budget: float = math.inf
    throttle: Throttle = field(factory=Throttle)
    watch: Callable[[Job], Awaitable[Verify]] | None = None
    """Called before each job, if what the jobs read can change. Only a result that it verifies is ever cached."""
    fresh_keys: set[str] = field(factory=set)
    """The key of each job that this attempt really ran."""

    async def execute(self, steps: Sequence[Step], breaker: Breaker | None = None) -> None:
        """Run until every step is done or `run.state.stop` says why not. Jobs that failed before are tried again."""
        try:
            await _Scheduler(self, steps, breaker).work()
        finally:
            await self.run.journal.sync()

    @contextlib.asynccontextmanager
    async def task_group(self) -> AsyncIterator[anyio.abc.TaskGroup]:
        """For the run's work. The time budget or a signal ends it, and the journal then says which."""
        try:
            with self.within_time_budget():
                async with anyio.create_task_group() as tasks:
                    yield tasks
        except anyio.get_cancelled_exc_class():
            self.run.stop(Stop.INTERRUPTED, "the run was interrupted")
            raise
        except ExceptionGroup as group:
            # Task groups wrap even a lone error, which would hide a full disk from the handler that explains it.
            raise first_leaf(group) from group

    def stop_for_budget(self) -> None:
        self.run.stop(Stop.BUDGET, f"the budget of {self.budget} does not cover the next call")

    @contextlib.contextmanager
    def within_time_budget(self) -> Iterator[anyio.CancelScope]:
        """The run's cancel scope. Whoever cancels it early journals a higher reason first, and that one stands."""
        with anyio.move_on_after(self.time_budget - self.run.elapsed) as scope:
            yield scope
        if scope.cancelled_caught:
            self.run.stop(Stop.BUDGET, f"the time budget of {self.time_budget:g} s ran out")


class _Scheduler:
    def __init__(self, engine: Engine, steps: Sequence[Step], breaker: Breaker | None) -> None:
        self._engine, self._run, self._pool, self._budget = engine, engine.run, engine.pool, engine.budget
        self._agenda = Agenda(steps)
        self._cached_here: set[str] = set()
        """The keys of the free jobs whose cached results are this attempt's own, which `read_cache` does not bar."""
        self._breaker = breaker
        self._running: set[OpenJob] = set()
        self._ended: deque[tuple[OpenJob, Outcome | None]] = deque()
        self._awaiting_look: list[Finding] = []
        self._warm_at: dict[str, float] = {}
        self._left_unclosed: list[TaskFolder] = []
        """By a process that was killed just after it had journalled their results."""

    async def work(self) -> None:
        try:
            async with self._engine.task_group() as tasks:
                self._scope = tasks.cancel_scope
                await self._dispatch(tasks)
        finally:
            for entry in self._running:
                self._release(entry)
        for task in self._left_unclosed:
            await self._run.journal.sync()
            task.close()
        to_be_looked_at = [finding for entry in self._hand_out() for finding in entry.questioned]
        # An UGLY that nobody could take a second look at stands.
        self._trip([finding for finding in self._awaiting_look if finding not in to_be_looked_at])

    def _hand_out(self) -> list[OpenJob]:
        """Post the jobs that lack a reply as tasks, as far as the budget covers their prompts, and stop to wait."""
        if self._run.state.stop or not self._agenda.unanswered:
            return []
        posted, promised = [], self._budget.spent
        for entry in self._agenda.unanswered:
            if self._budget.limits.cover(with_it := promised + (entry.job.estimate or Usage())):
                task_of(self._run.folder, entry.job).post(entry.job, self._pool.scratch.root)
                posted.append(entry)
                promised = with_it
        self._run.note(WAITING, [task_of(self._run.folder, entry.job).id for entry in posted])
        if posted:
            self._run.stop(Stop.WAITING, f"the run waits for your agent to answer {counted(len(posted), 'task')}")
        else:
            self._engine.stop_for_budget()
        return posted

    async def _dispatch(self, tasks: anyio.abc.TaskGroup) -> None:
        while True:
            changed = self._pool.next_change()
            while self._ended:
                self._settle(*self._ended.popleft())
            for step in self._agenda.plannable():
                self._plan(step)
            if anyio.current_effective_deadline() <= anyio.current_time():
                await anyio.sleep_forever()
            self._launch(tasks)
            if not self._running and not self._agenda.waiting:
                return
            # The budget may make room while no job ends.
            with anyio.move_on_after(_ASK_AGAIN_SECONDS if self._agenda.waiting else math.inf):
                await changed.wait()

    def _plan(self, step: Step) -> None:
        planned = _jobs_of(step, self._run.state)
        jobs, outcome = ((), planned) if isinstance(planned, Outcome) else (planned, None)
        self._record_plan(events.StepPlanned(step=step.id, jobs=tuple(map(_as_planned, jobs)), outcome=outcome))
        for job in jobs:
            self._enter(OpenJob(step.id, job))
        if outcome and self._breaker:
            certain, questioned = self._breaker.split(self._run.state, outcome)
            self._trip([*certain, *questioned])

    def _record_plan(self, plan: events.StepPlanned) -> None:
        known = self._run.state.steps.get(plan.step)
        if known is None or evolve(known, at=0.0) != plan:
            self._run.record(plan)

    def _enter(self, entry: OpenJob) -> None:
        """Take the job's result from the journal or the cache, or else queue it."""
        job, engine = entry.job, self._engine
        self._agenda.open(entry)
        result = self._run.state.result_of(_as_planned(job))
        if result and (job.key in engine.fresh_keys or self._still_stands(job, result.outcome)):
            if job.handout and (task := task_of(self._run.folder, job)).is_answered:
                self._left_unclosed.append(task)
            self._conclude(entry, result.outcome)
        elif job.cacheable and (engine.read_cache or job.key in self._cached_here) and (hit := self._cached(job)):
            self._run.record(
                events.JobFinished(job=job.id, source=job.source, key=job.key, outcome=hit, cached=True, verified=True)
            )
            self._conclude(entry, hit)
        elif job.handout:
            if (task := task_of(self._run.folder, job)).is_answered:
                self._agenda.queue(evolve(entry, job=task.with_reply(job)))
            else:
                self._agenda.set_aside(entry)
        else:
            self._agenda.queue(entry)

    def _still_stands(self, job: Job, outcome: Outcome) -> bool:
        """Later jobs read a free job's artifacts. A paid job is not worth repeating for its own."""
        kept = (self._job_folder(job) / name for name in outcome.artifacts)
        # An empty file is what a loss of power leaves.
        whole = job.estimate is not None or all(file.is_file() and file.stat().st_size for file in kept)
        return whole and outcome.status is not Status.FAILED

    def _cached(self, job: Job) -> Outcome | None:
        cache, folder = self._engine.cache, self._job_folder(job)
        if (hit := cache.get(job.cache_key, folder)) or job.reuse is None:
            return hit
        earlier = cache.get(job.reuse.key, folder)
        return earlier if earlier and job.reuse.stands(earlier) else None

    def _launch(self, tasks: anyio.abc.TaskGroup) -> None:
        lanes = self._pool.lanes_with_room()
        for entry in list(self._agenda.waiting):
            if not lanes:
                return
            if entry.job.lane in lanes and (admission := self._admit(entry.job)) is not Admission.WAIT:
                self._agenda.waiting.remove(entry)
                if admission is Admission.GO:
                    self._start(entry, tasks)
                    lanes = self._pool.lanes_with_room()

    def _start(self, entry: OpenJob, tasks: anyio.abc.TaskGroup) -> None:
        self._pool.take(entry.job.lane)
        if entry.job.estimate:
            self._budget.reserve(entry.job.id, entry.job.estimate)
        if entry.job.prefix_key:
            self._warm_at.setdefault(entry.job.prefix_key, anyio.current_time() + _WARMING_SECONDS)
        self._running.add(entry)
        tasks.start_soon(self._perform, entry)

    def _admit(self, job: Job) -> Admission:
        # A reply that was submitted has been paid for.
        if job.estimate is None or job.handout:
            return Admission.GO
        if self._engine.throttle.stops(self._run):
            return Admission.NEVER
        if self._engine.throttle.one_at_a_time and any(entry.job.estimate for entry in self._running):
            return Admission.WAIT
        if anyio.current_time() < self._warm_at.get(job.prefix_key, -math.inf):
            return Admission.WAIT
        if (admission := self._budget.admit(job.estimate)) is Admission.NEVER:
            self._engine.stop_for_budget()
        return admission

    async def _perform(self, entry: OpenJob) -> None:
        """Journal the result from here, so that one which was paid for is kept even if the run is being cancelled.

        The job's slot is free once its result is on disk, while this task goes on to remove its stage.
        """
        job, allowance = entry.job, anyio.CancelScope()
        spends: list[Usage] = []
        is_stored = False

        def charge(usage: Usage) -> None:
            spends.append(usage)
            self._warm_at[job.prefix_key] = -math.inf
            self._budget.charge(job.id, usage)
            self._run.record(events.Spent(job=job.id, usage=usage))

        def stop_if_over_budget() -> None:
            if not self._budget.lets_go_on(job.id):
                allowance.cancel()

        async def store(outcome: Outcome, files_read: Collection[str] | None) -> None:
            nonlocal is_stored
            verified = verify is None or await verify(files_read)
            await self._store(job, outcome, self._run.elapsed - began, sum(spends, Usage()), verified=verified)
            is_stored = True
            self._end(entry, outcome)

        verify = await self._engine.watch(job) if self._engine.watch else None
        self._run.record(events.JobStarted(job=job.id, source=job.source))
        if job.announcement:
            self._run.tell(job.announcement, lasting=False)
        began = self._run.elapsed
        try:
            with allowance:
                await self._pool.execute(
                    job,
                    job_folder=self._job_folder(job),
                    timeout=self._engine.timeout,
                    meter=Meter(charge=charge, stop_if_over_budget=stop_if_over_budget),
                    previous=self._previous(job),
                    store=store,
                )
        finally:
            if not is_stored:
                self._run.record(events.JobCut(job=job.id))
        if not is_stored:
            self._end(entry, None)

    def _end(self, entry: OpenJob, outcome: Outcome | None) -> None:
        self._ended.append((entry, outcome))
        self._pool.announce_change()

    def _previous(self, job: Job) -> PreviousResult | None:
        return self._engine.cache.previous(job.incremental) if job.incremental and self._engine.read_cache else None

    async def _store(self, job: Job, outcome: Outcome, seconds: float, usage: Usage, *, verified: bool) -> None:
        result = events.JobFinished(
            job=job.id,
            source=job.source,
            key=job.key,
            outcome=outcome,
            seconds=round(seconds, 3),
            usage=usage,
            verified=verified,
        )
        self._run.record(result)
        self._engine.fresh_keys.add(job.key)
        if outcome.status is Status.COMPLETED:
            self._budget.learn([usage])
            if job.cacheable and verified and not outcome.files_over_limit:
                self._engine.cache.put(evolve(result, key=job.cache_key), self._job_folder(job), job.incremental)
                if job.estimate is None:
                    self._cached_here.add(job.key)
                if job.reuse and job.reuse.stands(outcome):
                    self._engine.cache.put(evolve(result, key=job.reuse.key), self._job_folder(job))
        if self._breaker:
            # Not only once it is settled: another job could start while the journal is being synced.
            certain, _ = self._breaker.split(self._run.state, outcome)
            self._trip(certain)
        await self._run.journal.sync()
        if job.handout:
            task_of(self._run.folder, job).close()

    def _settle(self, entry: OpenJob, outcome: Outcome | None) -> None:
        self._running.remove(entry)
        self._release(entry)
        if outcome is None:
            # Only its allowance cuts a job while the run goes on.
            self._engine.stop_for_budget()
            return
        if entry.job.estimate:
            self._engine.throttle.observe(outcome)
        self._conclude(entry, outcome)

    def _release(self, entry: OpenJob) -> None:
        self._warm_at[entry.job.prefix_key] = -math.inf
        self._budget.release(entry.job.id)
        self._pool.release(entry.job.lane)

    def _conclude(self, entry: OpenJob, outcome: Outcome) -> None:
        if self._breaker:
            certain, questioned = self._breaker.split(self._run.state, outcome)
            self._trip(certain)
            if entry.questioned:
                # This was the second look, and there is no third: whatever it has not refuted stands.
                self._trip([*entry.questioned, *questioned])
            elif questioned and self._breaker.second_look:
                self._look_again(entry.step, self._breaker.second_look(entry.job, questioned), questioned)
        self._agenda.close(entry)

    def _look_again(self, step: str, job: Job, findings: list[Finding]) -> None:
        """The second look joins the finder's step, so whatever needs that step sees the ruling too."""
        plan = self._run.state.steps[step]
        look = evolve(_as_planned(job), questioned=tuple(finding.key for finding in findings))
        self._run.record(evolve(plan, jobs=(*plan.jobs, look)))
        self._awaiting_look += findings
        self._enter(OpenJob(step, job, tuple(findings)))

    def _trip(self, findings: Sequence[Finding]) -> None:
        if self._breaker and not self._breaker.keep_going:
            for finding in findings:
                if self._breaker.is_live(self._run.state, finding):
                    self._run.stop(Stop.UGLY, finding.title)
                    self._scope.cancel()

    def _job_folder(self, job: Job) -> Path:
        return self._run.folder.job_folder(job.id)


def _as_planned(job: Job) -> events.PlannedJob:
    return events.PlannedJob(id=job.id, source=job.source, key=job.key)


def _jobs_of(step: Step, state: RunState) -> Sequence[Job] | Outcome:
    """Planning calls a caller's own code, which may raise anything."""
    try:
        return step.plan(state)
    except Exception as error:
        if isinstance(error, UsageError) or is_storage_error(error):
            raise
        return Outcome.failed(f"planning it raised {described(error)}")
