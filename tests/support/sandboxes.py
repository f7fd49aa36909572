"""Isolation levels for tests."""

import functools
import tempfile
import threading
from pathlib import Path

import anyio

from sandbox.isolation import Isolation
from sandbox.probe import obstacle
from sandbox.supervisor import Supervisor
from tests.support.programs import missing

ENFORCED = [Isolation.BUBBLEWRAP, Isolation.LANDLOCK]


def require_isolation(isolation):
    if cause := _obstacle(Isolation(isolation)):
        missing(f"{isolation} isolation ({cause})")
    return Isolation(isolation)


@functools.cache
def _obstacle(isolation):
    found = []

    async def probe():
        with Supervisor() as supervisor, tempfile.TemporaryDirectory() as scratch:
            found.append(await obstacle(supervisor, isolation, Path(scratch)))

    # In a thread, because the test that asks may already be inside an event loop.
    thread = threading.Thread(target=lambda: anyio.run(probe, backend="trio"))
    thread.start()
    thread.join()
    return found[0]
