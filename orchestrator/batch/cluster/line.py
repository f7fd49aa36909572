"""A worker's line to the coordinator, and the batch's budget as seen through it."""

import itertools
import time
import uuid
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import anyio
from distributed import Queue

from orchestrator.engine.budget import Admission, Budget
from workers.outcome import Usage
from workers.records import converter

BEAT_SECONDS = 0.25
PATIENCE_SECONDS = 20
_PACKING_SECONDS = 900


class Line:
    """Each question blocks for one round trip, so that the engine's synchronous decisions can depend on the answer."""

    def __init__(self, name: str) -> None:
        self._sender = uuid.uuid4().hex
        self._outbox, self._inbox = Queue(name), Queue(f"{name}-{self._sender}")
        self._news: list[tuple[Any, ...]] = []
        self._broken = False
        self.work = anyio.CancelScope()
        """Cancelled once the coordinator says stop, or says nothing."""

    def tell(self, *item: object) -> None:
        """It goes with the next question."""
        self._news.append(item)

    def ask(self, *question: object) -> Any:
        """None once the work is cancelled."""
        news, self._news, go_on, answer = self._news, [], False, None
        patience = _PACKING_SECONDS if question[0] == "offer" else PATIENCE_SECONDS
        try:
            if not self._broken:
                self._outbox.put((self._sender, news, question))
                go_on, answer = self._inbox.get(timeout=patience)
        except OSError:
            self._broken = True
        if not go_on:
            self.work.cancel()
        return answer

    async def download(self, archive: Path) -> None:
        with archive.open("wb") as file:
            while chunk := self.ask("read", file.tell()):
                file.write(chunk)
        await anyio.lowlevel.checkpoint()

    def close(self) -> None:
        self.ask("sync")
        self._inbox.close()
        self._outbox.close()


class RemoteBudget(Budget):
    def __init__(self, line: Line, terms: str) -> None:
        super().__init__()
        self._line, self._terms = line, terms
        self._numbers = itertools.count(1)
        self._admitted = 0
        self._tickets: dict[Hashable, int] = {}
        self._wait_until = 0.0

    def __str__(self) -> str:
        return self._terms

    @property
    def exceeded(self) -> bool:
        return bool(self._line.ask("exceeded"))

    def admit(self, estimate: Usage) -> Admission:
        if time.monotonic() < self._wait_until:
            return Admission.WAIT
        self._admitted = next(self._numbers)
        admission = Admission(
            self._line.ask("admit", self._admitted, converter.unstructure(estimate)) or Admission.WAIT
        )
        if admission is Admission.WAIT:
            self._wait_until = time.monotonic() + BEAT_SECONDS / 2
        return admission

    def reserve(self, job: Hashable, estimate: Usage) -> None:
        self._tickets[job] = self._admitted

    def charge(self, job: Hashable, usage: Usage) -> None:
        self._line.tell("charge", self._tickets.get(job, 0), converter.unstructure(usage))

    def release(self, job: Hashable) -> None:
        if ticket := self._tickets.pop(job, None):
            self._line.tell("release", ticket)
            self._wait_until = 0.0

    def learn(self, calls: Iterable[Usage]) -> None:
        for usage in calls:
            self._line.tell("learn", converter.unstructure(usage))
