"""Probes everything that a run depends on, by really trying it."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from orchestrator.audit.scanners import scanners_for
from orchestrator.audit.selection import skills_for
from orchestrator.engine.store import Store
from orchestrator.review.setup import agent_for, diagnosis
from orchestrator.session import Extensions, open_session
from orchestrator.settings.table import Settings
from sandbox.errors import UsageError
from sandbox.isolation import Isolation
from sandbox.probe import FIXES, obstacle
from sandbox.programs import find_program, search_path
from skills_index.catalogue import PHASES
from workers.contract import Job
from workers.outcome import Outcome, Status
from workers.pool import Pool
from workers.scanners.contract import Scanner
from workers.scanners.jobs import locate
from workers.workspace import Workspace

_AGENT_PROGRAMS = ("claude", "codex")
_PROBE_SECONDS = 60


@frozen
class Check:
    check: str
    result: str
    """ok; absent, for what a run can do without; or FAILED."""
    detail: str


def _check(name: str, fault: str | None, found: str = "", *, needed: bool = True) -> Check:
    return Check(name, "FAILED" if needed else "absent", fault) if fault else Check(name, "ok", found)


async def examine(store: Store, settings: Settings) -> list[Check]:
    git = find_program("git", search=search_path())
    checks = [
        _check("python", None, f"{sys.version.split()[0]} at {sys.executable}"),
        _check(
            "git", None if git else "install git; without it, ignored files are audited too", str(git), needed=False
        ),
        _skills(settings),
    ]
    try:
        async with open_session(store, evolve(settings, isolation=None), None) as session:
            pool = session.pool
            checks.append(_check("state folder", None, str(store.root)))
            checks += [await _isolation(pool, kind, settings) for kind in Isolation if kind is not Isolation.ADVISORY]
            checks += [await _scanner(pool, scanner) for scanner in scanners_for(settings) if scanner.program]
            names = [settings.agent] if settings.agent else _AGENT_PROGRAMS
            checks += [await _agent(pool, evolve(settings, agent=name), bool(settings.agent)) for name in names]
    except UsageError as error:
        checks.append(_check("state folder", str(error)))
    return checks


def _skills(settings: Settings) -> Check:
    try:
        found = len(skills_for(settings))
    except UsageError as error:
        return _check("skills", str(error))
    lack = f"{found} of {len(PHASES)}; `orchestrate pipeline` shows which" if found < len(PHASES) else None
    return _check("skills", lack, f"all {found}", needed=False)


async def _isolation(pool: Pool, kind: Isolation, settings: Settings) -> Check:
    cause = await obstacle(pool.supervisor, kind, pool.yard.root)
    use = "blocked a write" + "; used by default" * (kind is pool.isolation)
    return _check(f"isolation {kind}", cause and f"{cause}; {FIXES[kind]}", use, needed=kind is settings.isolation)


async def _scanner(pool: Pool, scanner: Scanner) -> Check:
    name = f"scanner {scanner.name}"
    if (program := locate(scanner)) is None:
        return _check(name, scanner.install, needed=not scanner.optional)
    outcome = await _in_sandbox(pool, partial(_version, program))
    if outcome.status is Status.FAILED:
        return _check(name, f"{program} does not start in the sandbox ({outcome.detail}); {scanner.install}")
    lack = scanner.unavailable(pool.tool_cache)
    return _check(name, lack.detail if lack else None, f"{outcome.summary} at {program}", needed=False)


async def _version(program: Path, workspace: Workspace) -> Outcome:
    done = await workspace.run([program, "--version"])
    lines = [line for line in done.stdout.decode(errors="replace").splitlines() if any(map(str.isdigit, line))]
    return Outcome(summary=lines[0].strip() if lines else "found") if done.ok else Outcome.failed(done.explain())


async def _agent(pool: Pool, settings: Settings, needed: bool) -> Check:
    try:
        agent = agent_for(settings, Extensions())
        fault = (await _in_sandbox(pool, partial(diagnosis, agent))).detail if agent else None
    except UsageError as error:
        fault = str(error)
    return _check(f"agent {settings.agent}", fault, "ready", needed=needed)


async def _in_sandbox(pool: Pool, work: Callable[[Workspace], Awaitable[Outcome]]) -> Outcome:
    empty = pool.yard.new_stage()
    job = Job(id="doctor", source="doctor", key="", work=work, target=empty.work)
    return await pool.execute(job, keepsakes=empty.tmp, timeout=_PROBE_SECONDS)
