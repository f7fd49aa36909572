"""A worker's link to the coordinator. The package's docstring lists the messages."""

import uuid
from pathlib import Path
from typing import Any

import anyio
from distributed import Queue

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
        self.work = anyio.CancelScope()
        """Cancelled once the coordinator says stop, or does not answer in time."""

    def tell(self, *update: object) -> None:
        """The update is sent with the next question."""
        self._updates.append(update)

    def ask(self, *question: object) -> Any:
        """The coordinator's answer, or None once the work is cancelled."""
        updates, self._updates = self._updates, []
        go_on, answer = False, None
        timeout = _PACKING_SECONDS if question[0] == "offer" else _ANSWER_SECONDS
        try:
            if not self._broken:
                self._outbox.put((self._sender, updates, question))
                go_on, answer = self._inbox.get(timeout=timeout)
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
