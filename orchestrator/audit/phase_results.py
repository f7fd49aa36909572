"""Each phase's one status and reason, from the outcomes of its scanners and its review."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from attrs import evolve, field, frozen

from orchestrator.audit.gates import settings_gate
from orchestrator.audit.selection import selected_ordinals
from orchestrator.audit.step_ids import CLOSING, PREPARATION, UNITS, ordinal_of, part_of, step_id
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.reports.model import PhaseResult
from orchestrator.reports.scope import describe_reason
from orchestrator.runs.notes import settings_of
from orchestrator.runs.report_fields import pending_reason
from sandbox.base.text import counted
from skills_index.catalogue import PHASES, SWEEP, Phase, PhaseRole, Plane
from workers.contract.attachments import AbsentSignal
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status

UNFINISHED = (Status.FAILED, Status.PENDING)
_PRECEDENCE = (*UNFINISHED, Status.COMPLETED, Status.DEGRADED, Status.SKIPPED_OFFLINE)


class Part(NamedTuple):
    """What one job of a phase came to, or the outcome that stands in for a step with no job."""

    source: str
    outcome: Outcome


@frozen
class Assignments:
    """The files of each of the sweep's jobs, by its id."""

    assigned: Mapping[str, tuple[str, ...]] = field(factory=dict)
    is_partial: bool = False
    """Whether the user asked for some units only."""


def parts_by_phase(state: RunState) -> dict[int, list[Part]]:
    """A job that has not finished, or a phase that was never planned, is pending, unless the settings rule it out."""
    settings = settings_of(state)
    selected = selected_ordinals(settings)
    pending = Outcome(status=Status.PENDING, reason=pending_reason(state))
    parts: dict[int, list[Part]] = defaultdict(list)
    units = next(state.outcomes([step_id(SWEEP.ordinal, UNITS)]), Outcome()).attached(Assignments).assigned
    for step, plan in sorted(state.steps.items()):
        if part_of(step).startswith(PREPARATION):
            continue
        own = parts[ordinal_of(step)]
        if plan.outcome:
            own.append(Part(part_of(step), plan.outcome))
        for job in plan.jobs:
            result = state.result_of(job)
            own.append(Part(job.source, _with_unreviewed(result.outcome if result else pending, units.get(job.id, ()))))
    if units and step_id(SWEEP.ordinal, CLOSING) not in state.steps:
        parts[SWEEP.ordinal] += [Part(SWEEP.skill, _with_unreviewed(pending, files)) for files in units.values()]
    for phase in PHASES:
        if step_id(phase.ordinal, CLOSING) not in state.steps or not parts[phase.ordinal]:
            parts[phase.ordinal].append(Part(CLOSING, settings_gate(phase, settings, selected) or pending))
    return parts


def _with_unreviewed(outcome: Outcome, assigned: Sequence[str]) -> Outcome:
    if not assigned or outcome.status not in UNFINISHED:
        return outcome
    why = describe_reason(outcome.reason)
    omitted = (
        Omission(file=path, reason=OmissionReason.UNREVIEWED, source=SWEEP.skill, detail=why) for path in assigned
    )
    return evolve(outcome, omitted=tuple(omitted))


def phase_result(phase: Phase, parts: Sequence[Part], issues: Sequence[Issue]) -> PhaseResult:
    decisive = min(parts, key=partial(_rank, phase))
    outcome = decisive.outcome
    names_its_scanner = outcome.detail and not _is_review(phase, decisive)
    has_reduced = phase.role is PhaseRole.CONSOLIDATION and outcome.status is Status.COMPLETED
    return PhaseResult(
        ordinal=phase.ordinal,
        skill=phase.skill,
        group=phase.group,
        status=outcome.status,
        reason=reason_of(outcome),
        detail=f"{decisive.source}: {outcome.detail}" if names_its_scanner else outcome.detail,
        summary=_totals(issues) if has_reduced else _summaries(parts),
        findings=sum(len(part.outcome.findings) for part in parts),
    )


def reason_of(outcome: Outcome) -> str:
    if outcome.reason is Reason.SIGNAL_ABSENT:
        return f"{outcome.reason}:{outcome.attached(AbsentSignal).signal}"
    return outcome.reason.value


def _rank(phase: Phase, part: Part) -> tuple[int, bool]:
    """The part with the lowest rank gives the phase its status."""
    status = part.outcome.status
    if phase.plane is Plane.MODEL and status not in UNFINISHED:
        # A guided phase is not complete because its static half is.
        return len(UNFINISHED) + (not _is_review(phase, part)), status is Status.COMPLETED
    precedence = _PRECEDENCE.index(status) if status in _PRECEDENCE else len(_PRECEDENCE)
    return precedence, part.outcome.reason is Reason.TOOL_ABSENT


def _is_review(phase: Phase, part: Part) -> bool:
    return part.source in (CLOSING, phase.skill)


def _summaries(parts: Sequence[Part]) -> str:
    return "\n\n".join(dict.fromkeys(part.outcome.summary for part in parts if part.outcome.summary))


def _totals(issues: Sequence[Issue]) -> str:
    findings = sum(len(issue.findings) for issue in issues)
    return f"{counted(findings, 'finding')} reduced to {counted(len(issues), 'issue')}."
