"""Resuming a run whose reviews were asked for in other words.

A job's key covers its prompt, so a release that rewords a prompt would pay again for every finished review. Instead,
the first attempt after an upgrade notes which reviews are done, and those stand for as long as the code is the same.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve, field, frozen

from orchestrator.engine.events import PlannedJob
from orchestrator.engine.plan import Breaker, Step
from orchestrator.engine.run import Run
from orchestrator.engine.state import RunState
from workers.contract.finding import Finding
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status, Usage
from workers.contract.workspace import Workspace

PROMPTS_VERSION = 3
"""Raise it in each release that changes what a reviewer is told."""

_TOPIC = "kept_reviews"


@frozen(kw_only=True)
class KeptReviews:
    version: int = 1
    content_key: str = ""
    """Of the code that they read."""
    jobs: Mapping[str, tuple[PlannedJob, ...]] = field(factory=dict)
    """By step."""

    def in_steps(self, steps: Iterable[Step], target: Path) -> list[Step]:
        return [
            evolve(step, plan=partial(self._plan, step, target)) if step.id in self.jobs else step for step in steps
        ]

    def stands(self, step: str, state: RunState) -> bool:
        return bool(self._standing(step, state))

    def _standing(self, step: str, state: RunState) -> list[PlannedJob]:
        return [job for job in self.jobs.get(step, ()) if _is_done(state, job) and not job.questioned]

    def in_breaker(self, breaker: Breaker) -> Breaker:
        if breaker.second_look is None:
            return breaker
        return evolve(breaker, second_look=partial(self._second_look, breaker.second_look))

    def _plan(self, step: Step, target: Path, state: RunState) -> Sequence[Job] | Outcome:
        """A kept job takes the place of the new one with its id, and stays even if the new plan has no such job."""
        planned = step.plan(state)
        kept = {job.id: _finished(job, target) for job in self._standing(step.id, state)}
        if not kept:
            return planned
        new = {} if isinstance(planned, Outcome) else {job.id: job for job in planned}
        return list((new | kept).values())

    def _second_look(
        self, make: Callable[[Job, Sequence[Finding]], Job], finder: Job, findings: Sequence[Finding]
    ) -> Job:
        job, asked = make(finder, findings), tuple(finding.key for finding in findings)
        kept = (old for jobs in self.jobs.values() for old in jobs if (old.id, old.questioned) == (job.id, asked))
        return next((evolve(job, key=old.key) for old in kept), job)


def note_finished_reviews(run: Run, steps: Iterable[str], content_key: str) -> None:
    """Call it before anything is planned. `content_key` is that of the code which the `steps` were planned for."""
    state = run.state
    if (state.note(_TOPIC, KeptReviews) or KeptReviews()).version < PROMPTS_VERSION:
        done = {step: tuple(job for job in state.steps[step].jobs if _is_done(state, job)) for step in steps}
        jobs = {step: jobs for step, jobs in done.items() if jobs}
        run.note(_TOPIC, KeptReviews(version=PROMPTS_VERSION, content_key=content_key, jobs=jobs))


def kept_reviews(state: RunState, content_key: str) -> KeptReviews:
    kept = state.note(_TOPIC, KeptReviews)
    return kept if kept and kept.content_key == content_key else KeptReviews()


def _is_done(state: RunState, job: PlannedJob) -> bool:
    result = state.result_of(job)
    return result is not None and result.outcome.status is not Status.FAILED


def _finished(job: PlannedJob, target: Path) -> Job:
    """The scheduler finds its result in the journal. The estimate marks it as paid for."""
    return Job(id=job.id, source=job.source, key=job.key, work=_lost, target=target, estimate=Usage(), cacheable=False)


async def _lost(_: Workspace) -> Outcome:
    return Outcome.failed("the result of an earlier release is missing from the journal; resume to ask again")
