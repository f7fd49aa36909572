"""The 71 phases as steps for the scheduler."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from orchestrator.audit.context import CLOSING, IMPORTS_STEP, AuditContext, ordinal_of, step_id, steps_before
from orchestrator.audit.gates import closed_gate, findings_gate
from orchestrator.audit.needs import needs
from orchestrator.audit.selection import selected_ordinals
from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from skills_index.catalogue import PHASES, Phase, Plane
from workers.contract import Job
from workers.outcome import Outcome, Reason, Status
from workers.records import digest
from workers.scanners.contract import Scanner
from workers.scanners.jobs import scanner_jobs

_CONSOLIDATOR = 64
_UNGUIDED = Outcome(status=Status.DEGRADED, reason=Reason.MODEL_PLANE_UNAVAILABLE)


def plan_audit(
    context: AuditContext,
    *,
    scanners: Sequence[Scanner],
    signals: Collection[str],
    imported: Outcome,
    folder: RunFolder,
    tool_cache: Path,
) -> list[Step]:
    selected = selected_ordinals(context.settings)
    steps = [Step(id=IMPORTS_STEP, plan=lambda _: imported)]
    for phase in PHASES:
        gate = closed_gate(
            phase,
            context.settings,
            selected=phase.ordinal in selected,
            signals=signals,
            has_skill=phase.skill in context.skills,
        )
        lacks_signal = gate is not None and gate.reason is Reason.SIGNAL_ABSENT
        for scanner in scanners:
            if scanner.phase == phase.ordinal and (not gate or (lacks_signal and not scanner.needs_signal)):
                after = [step.id for step in steps if step.id.partition(".")[2] == scanner.after]
                plan = partial(_plan_scanner, context, phase, scanner, after, folder, tool_cache)
                steps.append(Step(id=step_id(phase.ordinal, scanner.name), needs=tuple(after), plan=plan))
        own = [step.id for step in steps if ordinal_of(step.id) == phase.ordinal]
        earlier = (step_id(ordinal, CLOSING) for ordinal in needs(phase.ordinal))
        plan_closing = partial(_plan_closing, context, phase, gate, bool(own))
        steps.append(Step(id=step_id(phase.ordinal, CLOSING), needs=(IMPORTS_STEP, *earlier, *own), plan=plan_closing))
    return steps


def _plan_scanner(
    context: AuditContext,
    phase: Phase,
    scanner: Scanner,
    after: Sequence[str],
    folder: RunFolder,
    tool_cache: Path,
    state: RunState,
) -> Sequence[Job] | Outcome:
    feeders = [result for step in after for result in state.finished(step)]
    if any(outcome.status is Status.FAILED for outcome in state.outcomes(after)):
        return Outcome.failed(f"it needs the results of {scanner.after}, which failed in phase {ordinal_of(after[0])}")
    return scanner_jobs(
        scanner,
        context.inventory.target,
        step=step_id(phase.ordinal, scanner.name),
        tool_cache=tool_cache,
        skill=context.staged_skill(phase),
        inputs=[folder.keepsakes(result.job) / name for result in feeders for name in result.outcome.artifacts],
        inputs_key=digest([result.key for result in feeders]),
    )


def _plan_closing(
    context: AuditContext, phase: Phase, gate: Outcome | None, has_scanners: bool, state: RunState
) -> Sequence[Job] | Outcome:
    if closed := gate or findings_gate(phase, state.outcomes(steps_before(state, phase))):
        return () if has_scanners and phase.plane is Plane.EXECUTION else closed
    if phase.plane is Plane.MODEL and context.reviewer is None:
        return _UNGUIDED
    if context.reviewer and (phase.plane is Plane.MODEL or phase.ordinal == _CONSOLIDATOR):
        from orchestrator.audit.guided import plan_consolidation, plan_review

        plan = plan_review if phase.plane is Plane.MODEL else plan_consolidation
        return plan(context, context.reviewer, phase, state)
    if phase.group == "normalisation":
        # Reading and reducing happen whenever the ledger is built, by the same code as in `merge`.
        return Outcome()
    return () if has_scanners else Outcome(status=Status.SKIPPED_OFFLINE, reason=Reason.TOOL_ABSENT)
