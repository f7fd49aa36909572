"""The transitions that run nothing. Each happens whole, under the lock."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestrator.workflow import journal, machine, store
from orchestrator.workflow.glance import JOURNAL_FILE, STATE_FILE
from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.project import Project
from orchestrator.workflow.record import ACTIVE, Phase, now
from orchestrator.workflow.repository import keep_out_of_git
from orchestrator.workflow.verdicts import PASSING, Verdict, parse_verdict, strictest
from sandbox.errors import UsageError
from sandbox.files import read_user_text

_SHORTEST_REPORT = 200


@contextlib.contextmanager
def inspecting(root: Path, command: str, began_as: Phase | None = None) -> Iterator[Project]:
    """The project of the open phase, locked. `began_as` is the phase that slow work was started for."""
    if not began_as:
        # Taking the lock would leave a file behind in a folder that has no phase.
        store.load_open(root)
    with store.locked(root):
        phase = store.load(root) if began_as else store.load_open(root)
        project = Project(root, phase) if phase and phase.active else None
        if not project or (began_as and project.phase.declaration_hash != began_as.declaration_hash):
            raise RefusedError(f"the phase was reset, closed or redeclared during {command}; nothing was recorded")
        yield project


@contextlib.contextmanager
def attempting(root: Path, command: str, began_as: Phase | None = None) -> Iterator[Project]:
    """Like `inspecting`, but only if the command may happen now."""
    with inspecting(root, command, began_as) as project:
        machine.check(project.phase, command, project.content)
        yield project


def record(project: Project, command: str, details: dict[str, Any] | None = None, **facts: Any) -> Phase:
    """Make the transition. `details` go into its event only."""
    phase = machine.advance(project.phase, command, project.content, **facts)
    if project.repository:
        keep_out_of_git(project.repository)
    store.save(project.root, machine.TRANSITIONS[command].event_type, phase, **details or {})
    return phase


def approve(root: str | Path, *, by: str) -> Phase:
    """Approve the open phase's declaration; `by` says who did, for the journal. Refused if it is approved already."""
    with attempting(Path(root), "approve") as project:
        declared = project.phase.declaration_hash
        if project.phase.status == ACTIVE and project.phase.approved_hash == declared:
            raise RefusedError("the phase is already approved; see `orchestrate phase status` for the next step")
        return record(project, "approve", approved_hash=declared, approved_at=now(), approved_by=by)


def audit(root: Path, reports: Sequence[Path], open_exploited: int = 0) -> Phase:
    """A refusal is recorded, then raised."""
    reports = list({os.path.realpath(report): report for report in reports}.values())
    verdict = strictest(map(_read_verdict, reports))
    if verdict is Verdict.EXPLOITED and not open_exploited:
        raise UsageError("a report says EXPLOITED; give the number of its open findings with --open-exploited")
    with attempting(root, "audit") as project:
        before = project.phase
        optional = before.level.review_mode == "none" and not before.audit_refused
        if not (reports or open_exploited or optional):
            raise RefusedError("audit refused: this phase needs a report; pass --report FILE")
        passed = verdict in PASSING and not open_exploited
        phase = record(
            project,
            "audit",
            {"verdict": verdict if reports else None},
            audit_passed=passed,
            audit_refused=not passed,
            audit_hash=project.content,
            audit_reports=[_shown(root, report) for report in reports],
            audit_agent_count=len(reports),
            audited_at=now(),
            open_exploited=open_exploited,
        )
    if not passed:
        cause = f"exploited findings are open ({open_exploited})" if open_exploited else f"a report says {verdict}"
        raise RefusedError(f"audit refused: {cause}; fix what it found, prove, and audit again")
    return phase


def runtime(root: Path, report: Path) -> Phase:
    """A refusal is recorded, then raised."""
    verdict = _read_verdict(report)
    with attempting(root, "runtime") as project:
        phase = record(
            project,
            "runtime",
            {"verdict": verdict},
            runtime_passed=verdict in PASSING,
            runtime_refused=verdict not in PASSING,
            runtime_hash=project.content,
            runtime_report=_shown(root, report),
        )
    if phase.runtime_refused:
        raise RefusedError(f"runtime refused: the report says {verdict}; fix what it found and record a new one")
    return phase


def human_approve(root: Path, validator: str) -> Phase:
    if not validator.strip():
        raise UsageError("--validator is empty; name the person who validates the phase")
    with attempting(root, "human-approve") as project:
        if not project.phase.level.needs_sign_off:
            raise RefusedError("human-approve is for level 3; this phase closes without it")
        return record(
            project,
            "human-approve",
            human_validation_passed=True,
            human_hash=project.content,
            human_validator=validator.strip(),
            human_validated_at=now(),
        )


def reset(root: Path) -> None:
    """Abandon the phase, whatever its state file holds. The project's files stay as they are."""
    if not any(os.path.lexists(root / name) for name in (STATE_FILE, JOURNAL_FILE)):
        return
    with store.locked(root):
        try:
            try:
                phase, corrupt = store.load(root), False
            except UsageError:
                phase, corrupt = None, True
            phase = phase or journal.last_state(root)
            if phase or corrupt:
                journal.append(root, journal.RESET, phase and machine.advance(phase, "reset", ""))
        finally:
            store.publish(root, None)


def rebuild(root: Path) -> Phase | None:
    """Restore the state from the journal alone. None if the journal ends in a reset."""
    if not (root / JOURNAL_FILE).is_file():
        raise UsageError(f"{root} has no {JOURNAL_FILE} to rebuild from; run `orchestrate phase reset` and `init`")
    with store.locked(root):
        phase = journal.last_state(root)
        if phase is None and not journal.has_reset(root):
            raise UsageError(f"{JOURNAL_FILE} has no intact snapshot; run `orchestrate phase reset` and `init`")
        store.publish(root, phase)
        return phase


def _read_verdict(report: Path) -> Verdict:
    text = read_user_text(report)
    if len(text.strip().encode(errors="replace")) + 1 < _SHORTEST_REPORT:
        raise UsageError(f"{report} is under {_SHORTEST_REPORT} bytes; say what was examined and what was found")
    try:
        return parse_verdict(text)
    except ValueError as error:
        choices = "PASS, PASS_WITH_NOTES, REFUS or EXPLOITED"
        raise UsageError(f"{report}: {error}; write `VERDICT:` and {choices} on a line of their own") from error


def _shown(root: Path, report: Path) -> str:
    path = report.resolve()
    return os.fspath(path.relative_to(root) if path.is_relative_to(root) else path)
