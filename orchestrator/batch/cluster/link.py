"""A worker's link to the coordinator, and the budget behind it. The package's docstring lists the messages."""

import contextlib
import itertools
import time
import uuid
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import anyio
from distributed import Queue

from orchestrator.engine.budget import Admission, Budget
from workers.contract.outcome import Usage
from workers.contract.records import converter

POLL_SECONDS = 0.25
_ANSWER_SECONDS = 20
_PACKING_SECONDS = 900


class Link:
    """Each question blocks for one round trip, so that the engine's synchronous decisions can depend on the answer."""

    def __init__(self, name: str) -> None:
        self._sender = uuid.uuid4().hex
        self._outbox, self._inbox = Queue(name), Queue(f"{name}-{self._sender}")
        self._updates: list[tuple[Any, ...]] = []
        self._broken = False
        self.timed_out = False
        """Whether the coordinator did not answer in time. It may only have been paused."""
        self.work = anyio.CancelScope()
        """Cancelled once the coordinator says stop, or does not answer in time."""

    def tell(self, *update: object) -> None:
        """The update is sent with the next question."""
        self._updates.append(update)

    def ask(self, *question: object) -> Any:
        """The coordinator's answer, or None once the work is cancelled."""
        go_on, answer = False, None
        timeout = _PACKING_SECONDS if question[0] == "offer" else _ANSWER_SECONDS
        try:
            if not self._broken:
                self._put(question)
                go_on, answer = self._inbox.get(timeout=timeout)
        except OSError as error:
            self._broken, self.timed_out = True, isinstance(error, TimeoutError)
        if not go_on:
            self.work.cancel()
        return answer

    def _put(self, question: tuple[object, ...]) -> None:
        updates, self._updates = self._updates, []
        self._outbox.put((self._sender, updates, question))

    async def download(self, archive: Path) -> None:
        with archive.open("wb") as file:
            while chunk := self.ask("read", file.tell()):
                file.write(chunk)
        await anyio.lowlevel.checkpoint()

    def close(self) -> None:
        self.ask("sync")
        if self.timed_out:
            # What was spent and finished since waits in the queue, in case the coordinator wakes.
            with contextlib.suppress(OSError):
                self._put(("sync",))
        self._inbox.close()
        self._outbox.close()


class RemoteBudget(Budget):
    """Every decision is the coordinator's. A ticket is a number that names one reservation on both sides."""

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
