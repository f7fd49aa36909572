"""`approve`, `audit`, `runtime` and `human-approve`: the transitions that run nothing, each whole under the lock."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.workflow.machine import RefusedError
from orchestrator.workflow.record import ACTIVE, Phase, now
from orchestrator.workflow.report_files import read_verdict, refuse_misplaced, stored_name
from orchestrator.workflow.transaction import check_allowed, locked_project, save_transition
from orchestrator.workflow.verdicts import PASSING, Verdict, strictest
from sandbox.base.errors import UsageError


def approve(root: str | Path, *, by: str) -> Phase:
    """Approve the open phase's declaration; `by` says who did, for the journal. Refused if it is approved already."""
    with locked_project(Path(root)) as project:
        declared = project.phase.declaration_hash
        if project.phase.status == ACTIVE and project.phase.approved_hash == declared:
            raise RefusedError("the phase is already approved; see `orchestrate phase status` for the next step")
        return save_transition(project, "approve", approved_hash=declared, approved_at=now(), approved_by=by)


def audit(root: Path, reports: Sequence[Path], open_exploited: int = 0) -> Phase:
    """A refusal is recorded, then raised."""
    verdict = strictest(map(read_verdict, reports))
    if verdict is Verdict.EXPLOITED and not open_exploited:
        raise UsageError("a report says EXPLOITED; give the number of its open findings with --open-exploited")
    names = list(dict.fromkeys(stored_name(root, report) for report in reports))
    passed = verdict in PASSING and not open_exploited
    with locked_project(root) as project:
        refuse_misplaced(project, reports)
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
    verdict = read_verdict(report)
    passed = verdict in PASSING
    with locked_project(root) as project:
        refuse_misplaced(project, [report])
        phase = save_transition(
            project,
            "runtime",
            event_details={"verdict": verdict},
            runtime_passed=passed,
            runtime_refused=not passed,
            runtime_hash=project.content,
            runtime_report=stored_name(root, report),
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
