"""Chooses where the targets of a batch are audited: in this process, or on a Dask cluster."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from attrs import frozen

from orchestrator.audit.context import Shared
from orchestrator.batch.target_audit import Assignment, audit_target
from orchestrator.engine.run import Run
from orchestrator.runs.session import Session
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from workers.contract.pool import cpu_count

# Enough open targets to keep the pool busy, and so few that memory does not grow with the batch.
_MIN_OPEN, _MAX_OPEN = 10, 32
# Workers may join a cluster later, and then find tasks waiting.
_MIN_OPEN_ON_CLUSTER = 4


@frozen(kw_only=True)
class Auditor:
    audit: Callable[[Session, Run, Assignment, Shared], Awaitable[None]]
    at_once: int
    """How many targets may be open."""
    notice: str = ""
    """What the user should know before the first target starts."""


@contextlib.asynccontextmanager
async def open_auditor(session: Session, settings: Settings, tell: Callable[[str], None]) -> AsyncIterator[Auditor]:
    if session.extensions.client is None and (settings.scheduler or "none").lower() == "none":
        wanted = settings.jobs or 2 * cpu_count()
        yield Auditor(audit=audit_target, at_once=min(max(wanted, _MIN_OPEN), _MAX_OPEN))
        return
    try:
        from orchestrator.batch.cluster.coordinator import open_cluster
    except ModuleNotFoundError as error:
        raise UsageError("--scheduler needs Dask; install orchestrate-audit[dask]") from error
    async with open_cluster(session.extensions, settings, tell) as cluster:
        notice = "" if cluster.threads else "The Dask scheduler has no worker; the batch waits until one joins."
        yield Auditor(audit=cluster.audit, at_once=max(cluster.threads, _MIN_OPEN_ON_CLUSTER), notice=notice)


async def check_cluster(session: Session, settings: Settings) -> None:
    """Connect once before a run exists, so that a mistyped address leaves nothing to resume."""
    async with open_auditor(session, settings, tell=lambda _: None):
        pass
