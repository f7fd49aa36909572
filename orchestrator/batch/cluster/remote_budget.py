"""The batch's budget as a worker sees it: every decision is the coordinator's."""

import itertools
import time
from collections.abc import Hashable, Iterable

from orchestrator.batch.cluster.link import POLL_SECONDS, Link
from orchestrator.engine.budget import Admission, Budget
from workers.contract.outcome import Usage
from workers.contract.records import converter


class RemoteBudget(Budget):
    """A ticket is a number that names one reservation on both sides of the link."""

    def __init__(self, link: Link, terms: str) -> None:
        super().__init__()
        self._link, self._terms = link, terms
        self._numbers = itertools.count(1)
        self._last_ticket = 0
        self._tickets: dict[Hashable, int] = {}
        self._wait_until = 0.0

    def __str__(self) -> str:
        return self._terms

    def lets_go_on(self, job: Hashable) -> bool:
        return bool(self._link.ask("go on", self._tickets.get(job, 0)))

    def admit(self, estimate: Usage) -> Admission:
        if time.monotonic() < self._wait_until:
            return Admission.WAIT
        self._last_ticket = next(self._numbers)
        answer = self._link.ask("admit", self._last_ticket, converter.unstructure(estimate))
        admission = Admission.WAIT if answer is None else Admission(answer)
        if admission is Admission.WAIT:
            # The other waiting jobs would get the same answer, each at the cost of a round trip.
            self._wait_until = time.monotonic() + POLL_SECONDS / 2
        return admission

    def reserve(self, job: Hashable, estimate: Usage) -> None:
        """The coordinator made the reservation when it admitted the job."""
        self._tickets[job] = self._last_ticket

    def charge(self, job: Hashable, usage: Usage) -> None:
        self._link.tell("charge", self._tickets.get(job, 0), converter.unstructure(usage))

    def release(self, job: Hashable) -> None:
        if ticket := self._tickets.pop(job, None):
            self._link.tell("release", ticket)
            self._wait_until = 0.0

    def learn(self, calls: Iterable[Usage]) -> None:
        for usage in calls:
            self._link.tell("learn", converter.unstructure(usage))
