"""`orchestrate doctor`: probes everything that a run depends on, by really trying it."""

import enum
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import click
from attrs import evolve, frozen

from orchestrator.audit.scanners import scanners_for
from orchestrator.audit.selection import skills_for
from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.options import config_option, setting_options, state_dir_option, table_format_option
from orchestrator.cli.tables import show_rows
from orchestrator.engine.store import Store
from orchestrator.review.setup import agent_for, diagnosis
from orchestrator.runs.session import Extensions, open_session
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Settings, Topic
from sandbox.base.errors import UsageError
from sandbox.isolation import Isolation
from sandbox.probe import FIXES, obstacle
from sandbox.programs import find_program, search_path
from skills_index.catalogue import PHASES
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Status
from workers.contract.pool import Pool
from workers.contract.workspace import Workspace
from workers.scanners.contract import Scanner
from workers.scanners.jobs import program_of

_AGENT_PROGRAMS = ("claude", "codex")
_PROBE_SECONDS = 60


class Result(enum.StrEnum):
    OK = "ok"
    ABSENT = "absent"
    """A run can do without it."""
    FAILED = "FAILED"


@frozen
class Check:
    check: str
    result: Result
    detail: str
    """What was found, or the fault and its fix."""


def _lacking(name: str, fault: str, *, needed: bool) -> Check:
    return Check(name, Result.FAILED if needed else Result.ABSENT, fault)


async def examine(store: Store, settings: Settings) -> list[Check]:
    checks = [Check("python", Result.OK, f"{sys.version.split()[0]} at {sys.executable}"), _git(), _skills(settings)]
    try:
        store.prepare()
    except UsageError as error:
        return [*checks, Check("state folder", Result.FAILED, str(error))]
    checks.append(Check("state folder", Result.OK, str(store.root)))
    try:
        # Without a demand, so that the other probes run even where the demanded isolation does not.
        async with open_session(store, evolve(settings, isolation=None), None) as session:
            pool = session.pool
            checks += [await _isolation(pool, kind, settings) for kind in Isolation if kind is not Isolation.ADVISORY]
            checks += [await _scanner(pool, scanner) for scanner in scanners_for(settings) if scanner.program]
            for name in [settings.agent] if settings.agent else _AGENT_PROGRAMS:
                checks.append(await _agent(pool, evolve(settings, agent=name), needed=name == settings.agent))
    except UsageError as error:
        checks.append(Check("settings", Result.FAILED, str(error)))
    return checks


def _git() -> Check:
    if git := find_program("git", search=search_path()):
        return Check("git", Result.OK, str(git))
    return Check("git", Result.ABSENT, "install git; without it, ignored files are audited too")


def _skills(settings: Settings) -> Check:
    try:
        found = len(skills_for(settings))
    except UsageError as error:
        return Check("skills", Result.FAILED, str(error))
    if found < len(PHASES):
        return Check("skills", Result.ABSENT, f"{found} of {len(PHASES)}; `orchestrate pipeline` shows which")
    return Check("skills", Result.OK, f"all {found}")


async def _isolation(pool: Pool, kind: Isolation, settings: Settings) -> Check:
    name = f"isolation {kind}"
    if cause := await obstacle(pool.supervisor, kind, pool.scratch.root):
        return _lacking(name, f"{cause}; {FIXES[kind]}", needed=kind is settings.isolation)
    return Check(name, Result.OK, "blocked a write; used by default" if kind is pool.isolation else "blocked a write")


async def _scanner(pool: Pool, scanner: Scanner) -> Check:
    name = f"scanner {scanner.name}"
    if (program := program_of(scanner)) is None:
        return _lacking(name, scanner.install, needed=not scanner.optional)
    outcome = await _in_sandbox(pool, partial(_version, program))
    if outcome.status is Status.FAILED:
        fault = f"{program} does not start in the sandbox ({outcome.detail}); {scanner.install}"
        return Check(name, Result.FAILED, fault)
    if lack := scanner.unavailable(pool.tool_cache):
        return Check(name, Result.ABSENT, lack.detail)
    return Check(name, Result.OK, f"{outcome.summary} at {program}")


async def _version(program: Path, workspace: Workspace) -> Outcome:
    done = await workspace.run([program, "--version"])
    lines = [line for line in done.stdout.decode(errors="replace").splitlines() if any(map(str.isdigit, line))]
    return Outcome(summary=lines[0].strip() if lines else "found") if done.ok else Outcome.failed(done.explain())


async def _agent(pool: Pool, settings: Settings, *, needed: bool) -> Check:
    endpoint = None
    try:
        agent = agent_for(settings, Extensions())
        endpoint = agent.endpoint() if agent else None
        fault = (await _in_sandbox(pool, partial(diagnosis, agent))).detail if agent else None
    except UsageError as error:
        fault = str(error)
    name = f"agent {settings.agent}"
    where = f"; the code goes to {endpoint}" if endpoint else ""
    return _lacking(name, fault + where, needed=needed) if fault else Check(name, Result.OK, f"ready{where}")


async def _in_sandbox(pool: Pool, work: Callable[[Workspace], Awaitable[Outcome]]) -> Outcome:
    empty = pool.scratch.new_stage()
    job = Job(id="doctor", source="doctor", key="", work=work, target=empty.work)
    return await pool.execute(job, job_folder=empty.tmp, timeout=_PROBE_SECONDS)


@click.command(epilog="\b\nExample:\n  orchestrate doctor --agent claude")
@table_format_option
@setting_options(Topic.AGENT, Topic.SKILLS, Topic.SANDBOX)
@config_option
@state_dir_option
def command(output_format: str, state_dir: Path | None, **flags: Any) -> int:
    """Probe isolation, scanners, skills and agents by running them, and name each fix. It spends nothing.

    Exits 1 if an audit with these options could not complete.
    """
    checks = run_interruptibly(examine, Store.at(state_dir), load_settings(flags))
    show_rows([attrs.asdict(check) for check in checks], output_format)
    return 1 if any(check.result is Result.FAILED for check in checks) else 0
