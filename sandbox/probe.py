"""Finds out which isolation holds on this machine, by trying to break it."""

import sys
from pathlib import Path

from sandbox.base.errors import UsageError
from sandbox.isolation import Confinement, Isolation
from sandbox.supervisor import Command, Supervisor

FIXES = {
    Isolation.BUBBLEWRAP: "install bubblewrap and allow unprivileged user namespaces",
    Isolation.LANDLOCK: "use Linux 5.13 or later, on x86_64 or aarch64, with Landlock enabled",
}

_ATTEMPT = 'if (: > "$1/escaped") 2>/dev/null; then echo "a write was not blocked" >&2; exit 1; fi'


async def obstacle(supervisor: Supervisor, isolation: Isolation, scratch: Path) -> str | None:
    """Why `isolation` cannot be had, or None if it really stopped a write to the folder `scratch`."""
    if isolation is Isolation.ADVISORY:
        return None
    if sys.platform != "linux":
        return "it needs Linux"
    command = Command(
        argv=["/bin/sh", "-c", _ATTEMPT, "probe", scratch],
        cwd=scratch,
        env={},
        confinement=Confinement(isolation=isolation, readable=(scratch,)),
        timeout=30,
    )
    done = await supervisor.run(command)
    return None if done.ok else done.explain()


async def choose_isolation(supervisor: Supervisor, demanded: Isolation | None, scratch: Path) -> Isolation:
    if demanded:
        if cause := await obstacle(supervisor, demanded, scratch):
            raise UsageError(f"{demanded} isolation is not available ({cause}); {FIXES[demanded]}, or drop --isolation")
        return demanded
    for isolation in (Isolation.BUBBLEWRAP, Isolation.LANDLOCK):
        if await obstacle(supervisor, isolation, scratch) is None:
            return isolation
    return Isolation.ADVISORY
