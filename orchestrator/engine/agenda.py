"""Which steps can be planned and which jobs wait, with no I/O."""

import bisect
from collections.abc import Iterator, Sequence

from attrs import frozen

from orchestrator.engine.plan import Step
from workers.contract.finding import Finding
from workers.contract.job import Job


@frozen(eq=False)
class OpenJob:
    step: str
    job: Job
    questioned: tuple[Finding, ...] = ()
    """The UGLY findings that this job takes a second look at."""


class Agenda:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._ranks: dict[str, tuple[int, int]] = {}
        for position, step in enumerate(steps):
            if unknown := set(step.needs) - self._ranks.keys():
                raise ValueError(f"step {step.id} needs {sorted(unknown)}, which do not come before it")
            self._ranks[step.id] = (-step.priority, position)
        self._unplanned = list(steps)
        self._open_jobs: dict[str, int] = {}
        self.waiting: list[OpenJob] = []
        """Second looks, and then the rest by priority and in the order of the plan."""
        self.unanswered: list[OpenJob] = []
        """The jobs that need a reply from outside, in the same order."""

    def plannable(self) -> Iterator[Step]:
        """Each step whose needs are done. One pass finds them all, because needs point backwards."""
        for step in list(self._unplanned):
            if all(self._open_jobs.get(need) == 0 for need in step.needs):
                self._unplanned.remove(step)
                self._open_jobs[step.id] = 0
                yield step

    def open(self, entry: OpenJob) -> None:
        self._open_jobs[entry.step] += 1

    def queue(self, entry: OpenJob) -> None:
        bisect.insort(self.waiting, entry, key=self._rank)

    def set_aside(self, entry: OpenJob) -> None:
        bisect.insort(self.unanswered, entry, key=self._rank)

    def _rank(self, entry: OpenJob) -> tuple[bool, tuple[int, int]]:
        return not entry.questioned, self._ranks[entry.step]

    def close(self, entry: OpenJob) -> None:
        self._open_jobs[entry.step] -= 1
