"""`init`: checks a declaration, and opens its phase."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from orchestrator.workflow import journal, store
from orchestrator.workflow.analysis import analysis_problem
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.paths import PENDING_APPROVAL, PROJECT_ID_FILE
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.record import BINDING_VERSION, LEVELS, Phase, new_id, now
from orchestrator.workflow.repository import current_branch, find_repository, keep_out_of_git, resolve_commit
from sandbox.base.errors import UsageError
from sandbox.base.files import real_path
from sandbox.base.globs import expand_braces

_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")

_ALWAYS_SUCCEEDS = re.compile(r"((/usr)?/bin/)?true|:|exit( 0+)?")
_COMMAND_SEPARATOR = re.compile(r";|&&|\n")


def init(
    root: Path,
    *,
    objective: str,
    files: Iterable[str],
    proof: str,
    level: int = 0,
    full_suite: bool = False,
    inherited_from: str | None = None,
    require_analysis: bool = False,
    analysis: dict[str, Any] | None = None,
) -> Phase:
    asked = LEVELS[level]
    phase = Phase(
        active=True,
        status=PENDING_APPROVAL,
        objective=objective.strip(),
        files_allowed=parse_entries(root, files),
        proof_command=proof.strip(),
        risk_level=level,
        phase_id=new_id("ph"),
        session_id=new_id("ses"),
        created_at=now(),
        inherited_from=inherited_from,
        full_suite_declared=full_suite,
        proof_scope=asked.proof_scope,
        review_mode=asked.review_mode,
        audit_required="review" if asked.needs_review else "none",
        analysis_required=require_analysis,
        analysis=analysis,
        binding_version=BINDING_VERSION,
    )
    _check(root, phase)
    with store.locked(root):
        return _open(root, phase)


def _check(root: Path, phase: Phase) -> None:
    if not phase.objective:
        raise UsageError("--objective is empty; say in one sentence what the phase is for")
    if not phase.files_allowed:
        raise UsageError("--files is empty; name the files, folders or globs that the phase may change")
    if _cannot_fail(phase.proof_command):
        raise UsageError(f"the proof {phase.proof_command!r} cannot fail; give a command that tests the work")
    if phase.level.proof_scope == "full" and not phase.full_suite_declared:
        raise UsageError(f"level {phase.risk_level} needs the whole test suite as its proof; say so with --full-suite")
    if problem := analysis_problem(root, phase):
        raise RefusedError(f"init refused: {problem}; see `orchestrate phase prepare-analysis --help`")


def _cannot_fail(proof: str) -> bool:
    commands = (" ".join(command.split()) for command in _COMMAND_SEPARATOR.split(proof))
    return all(_ALWAYS_SUCCEEDS.fullmatch(command) for command in commands if command)


def _open(root: Path, phase: Phase) -> Phase:
    if (current := store.load(root)) and current.active:
        raise RefusedError(f"a phase is already open ({current.objective[:60]!r}); close it or reset it first")
    if repository := find_repository(root):
        keep_out_of_git(repository)
    base_commit = resolve_commit(root, "HEAD") if repository else None
    branch = current_branch(root) if repository else None
    phase = phase._replace(project_id=_project_id(root), base_commit=base_commit, branch=branch)
    store.save(root, journal.INITIALIZED, phase, baseline=ProjectState(root, phase).since_base)
    if phase.analysis:
        journal.append(root, journal.ANALYSED, phase)
    return phase


def _project_id(root: Path) -> str:
    path = root / PROJECT_ID_FILE
    if not path.exists():
        path.write_text(new_id("prj"))
    return path.read_text(errors="replace").strip()


def parse_entries(root: Path, values: Iterable[str]) -> list[str]:
    """Distinct files, folders and globs, relative to the root."""
    entries = []
    for value in values:
        for part in _split(root, value):
            entries += [_relative(root, entry) for entry in expand_braces(part)]
    return list(dict.fromkeys(entries))


def _split(root: Path, value: str) -> list[str]:
    """A value is a comma-separated list, unless a file has that very name."""
    parts = [value] if os.path.lexists(root / value) else _COMMA_OUTSIDE_BRACES.split(value)
    return [part.strip() for part in parts if part.strip()]


def _relative(root: Path, entry: str) -> str:
    """Git and the hooks both name a file by its real path, so links in an entry are resolved here."""
    path = real_path(root / entry)
    if not path.is_relative_to(root):
        raise UsageError(f"--files {entry} is outside the project {root}; name paths within it, or pass --root")
    return os.fspath(path.relative_to(root)) + ("/" if entry.endswith("/") else "")
