"""`approve`, `audit`, `runtime` and `human-approve`: the transitions that run nothing, each whole under the lock."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.paths import REVIEWS_FOLDER
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.record import ACTIVE, Phase, now
from orchestrator.workflow.transaction import check_allowed, locked_project, save_transition
from orchestrator.workflow.verdicts import PASSING, Verdict, parse_verdict, strictest
from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text

_FEWEST_BYTES = 200


def approve(root: str | Path, *, by: str) -> Phase:
    """Approve the open phase's declaration; `by` says who did, for the journal. Refused if it is approved already."""
    with locked_project(Path(root)) as project:
        declared = project.phase.declaration_hash
        if project.phase.status == ACTIVE and project.phase.approved_hash == declared:
            raise RefusedError("the phase is already approved; see `orchestrate phase status` for the next step")
        return save_transition(project, "approve", approved_hash=declared, approved_at=now(), approved_by=by)


def audit(root: Path, reports: Sequence[Path], open_exploited: int = 0) -> Phase:
    """A refusal is recorded, then raised."""
    verdict = strictest(map(_read_verdict, reports))
    if verdict is Verdict.EXPLOITED and not open_exploited:
        raise UsageError("a report says EXPLOITED; give the number of its open findings with --open-exploited")
    names = list(dict.fromkeys(_stored_name(root, report) for report in reports))
    passed = verdict in PASSING and not open_exploited
    with locked_project(root) as project:
        _refuse_misplaced(project, reports)
        check_allowed(project, "audit")
        needs_report = project.phase.level.needs_review or project.phase.audit_refused
        if passed and needs_report and not reports:
            raise RefusedError("audit refused: this phase needs a report; pass --report FILE")
        phase = save_transition(
            project,
            "audit",
            event_details={"verdict": verdict if reports else None},
            audit_passed=passed,
            audit_refused=not passed,
            audit_hash=project.content,
            audit_reports=names,
            audit_agent_count=len(names),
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
    passed = verdict in PASSING
    with locked_project(root) as project:
        _refuse_misplaced(project, [report])
        phase = save_transition(
            project,
            "runtime",
            event_details={"verdict": verdict},
            runtime_passed=passed,
            runtime_refused=not passed,
            runtime_hash=project.content,
            runtime_report=_stored_name(root, report),
        )
    if not passed:
        raise RefusedError(f"runtime refused: the report says {verdict}; fix what it found and record a new one")
    return phase


def human_approve(root: Path, validator: str) -> Phase:
    if not validator.strip():
        raise UsageError("--validator is empty; name the person who validates the phase")
    with locked_project(root) as project:
        if not project.phase.level.needs_sign_off:
            raise RefusedError("human-approve is for level 3; this phase closes without it")
        return save_transition(
            project,
            "human-approve",
            human_validation_passed=True,
            human_hash=project.content,
            human_validator=validator.strip(),
            human_validated_at=now(),
        )


def _read_verdict(report: Path) -> Verdict:
    text = read_user_text(report)
    # White space around the text is padding, except for a final line end.
    content = text.strip() + ("\n" if text.endswith("\n") else "")
    if len(content.encode(errors="replace")) < _FEWEST_BYTES:
        raise UsageError(f"{report} is under {_FEWEST_BYTES} bytes; say what was examined and what was found")
    try:
        return parse_verdict(text)
    except ValueError as error:
        choices = "PASS, PASS_WITH_NOTES, REFUS or EXPLOITED"
        raise UsageError(f"{report}: {error}; write `VERDICT:` and {choices} on a line of their own") from error


def _stored_name(root: Path, report: Path) -> str:
    """Relative to the root, or absolute for a report outside it."""
    path = report.resolve()
    return os.fspath(path.relative_to(root) if path.is_relative_to(root) else path)


def _refuse_misplaced(project: ProjectState, reports: Iterable[Path]) -> None:
    """A report that is written among the project's files voids the proof. Name that cause, which is easy to miss."""
    if not project.phase.proof_passed or project.phase.proof_hash == project.content:
        return
    for report in reports:
        name = _stored_name(project.root, report)
        if name in project.since_base:
            raise RefusedError(
                f"the content changed after the proof, and the report {name} counts as content; "
                f"move it to {REVIEWS_FOLDER}/ or out of the project, and prove again if anything else changed"
            )
