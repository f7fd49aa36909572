"""What audits, panels and batches share: the pool that settings ask for, and an engine for each attempt at a run."""

import contextlib
import getpass
import math
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from orchestrator.engine import events
from orchestrator.engine.budget import Budget, Limits
from orchestrator.engine.run import Listener, Run, create_run, hold_run, storing
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.store import Store
from orchestrator.runs.outage import OutageWatch
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, exists, real_path, user_path
from workers.contract.outcome import Status
from workers.contract.pool import Pool, open_pool
from workers.contract.workspace import Grants
from workers.scanners.contract import Scanner

if TYPE_CHECKING:
    from distributed import Client

    from workers.agents.contract import Agent

Notes = Mapping[str, object]
"""Facts for a new run's journal, by topic."""


@frozen(kw_only=True)
class Extensions:
    """A library caller's own objects. No journal can hold them, so `resume` must be given them again."""

    agent: "Agent | None" = None
    scanners: tuple[Scanner, ...] = ()
    on_event: Listener | None = None
    gate: Callable[[Any], Any] | None = None
    """A `panel.gate.Gate`."""
    client: "Client | None" = None
    logins: Mapping[str, str] = field(factory=dict, repr=False)
    """The `user:password` that was given in a batch's git URL, by the URL without it."""
    outputs: tuple[Path, ...] = ()
    """Where the report will be written."""


@frozen(kw_only=True)
class Session:
    store: Store
    pool: Pool
    extensions: Extensions

    @contextlib.contextmanager
    def new_run(self, kind: str, target: Path | str, notes: Notes) -> Iterator[Run]:
        folder = create_run(self.store, kind=kind, target=os.fspath(target), notes=notes)
        with hold_run(folder, self.extensions.on_event) as run:
            yield run

    @contextlib.contextmanager
    def unstored_attempt(
        self, kind: str, settings: Settings, limits: Limits, listener: Listener | None = None
    ) -> Iterator[Engine]:
        """For work that needs budgets but is never resumed. Its journal goes with the session."""
        refuse_host(settings, f"a {kind}")
        scratch = Store(self.pool.scratch.root / "store")
        scratch.prepare()
        folder = create_run(scratch, kind=kind, target="", notes={})
        with hold_run(folder, listener) as run, self.attempt(run, settings, limits) as engine:
            yield engine

    @contextlib.contextmanager
    def attempt(self, run: Run, settings: Settings, limits: Limits, within: Budget | None = None) -> Iterator[Engine]:
        """One attempt at a run. Unless the block ends normally, the journal shows the run as unfinished."""
        run.record(events.AttemptStarted(isolation=self.pool.isolation))
        budget = Budget(limits, run.state.usage, within)
        budget.learn(result.usage for result in run.state.results.values() if result.outcome.status is Status.COMPLETED)
        yield Engine(
            run=run,
            pool=self.pool,
            cache=self.store.cache,
            budget=budget,
            throttle=OutageWatch(),
            read_cache=not settings.no_cache,
            timeout=settings.timeout,
            time_budget=math.inf if settings.time_budget is None else settings.time_budget,
        )
        run.record(events.AttemptEnded())


@contextlib.asynccontextmanager
async def open_session(
    store: Store, settings: Settings, target: Path | None, extensions: Extensions | None = None
) -> AsyncIterator[Session]:
    store.prepare(target)
    with storing(store.root):
        async with open_pool(
            stages=store.stages,
            tool_cache=store.tool_cache(target),
            isolation=settings.isolation,
            jobs=settings.jobs,
            grants=grants_for(settings, target),
            memory_limit=settings.memory_limit * MEBIBYTE if settings.memory_limit else _physical_memory() // 2,
        ) as pool:
            yield Session(store=store, pool=pool, extensions=extensions or Extensions())


def refuse_host(settings: Settings, work: str) -> None:
    if settings.agent == "host":
        raise UsageError(f"{work} cannot wait for --agent host; choose another agent, or use `run` or `panel`")


def existing_folder(path: str | os.PathLike[str], what: str = "the target") -> Path:
    # Most likely a variable that the shell found unset. Taking the working folder instead could pass a wrong tree.
    if not os.fspath(path):
        raise UsageError(f"{what} is empty; name a folder, or . for this one")
    try:
        folder = real_path(user_path(path))
        os.scandir(folder).close()
    except NotADirectoryError as error:
        raise UsageError(f"{what} {os.fspath(path)} is a file; name the folder that holds it") from error
    except OSError as error:
        raise UsageError(f"cannot open {what} {os.fspath(path)}: {error.strerror}; check the path") from error
    return folder


def grants_for(settings: Settings, target: Path | None) -> Grants:
    grants = Grants.parse(settings.mount, settings.pass_env)
    for path in (*grants.readable, *grants.writable):
        if not exists(path):
            raise UsageError(f"--mount {path} does not exist; check the path")
    for path in map(real_path, grants.writable):
        if target and (path.is_relative_to(target) or target.is_relative_to(path)):
            raise UsageError(f"--mount {path}:rw would let workers change the target; name a folder apart from it")
    return grants


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def _physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
