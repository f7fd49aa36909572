"""The 71 phases as steps for the scheduler: one for each scanner of a phase, then one that closes the phase."""

from collections.abc import Sequence
from functools import partial

from orchestrator.audit import roles
from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import closed_gate, findings_gate
from orchestrator.audit.needs import needs
from orchestrator.audit.selection import selected_ordinals
from orchestrator.audit.step_ids import CLOSING, IMPORTS_STEP, ordinal_of, part_of, step_id, steps_before
from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from skills_index.catalogue import PHASES, Phase, Plane
from workers.contract import Job
from workers.outcome import Outcome, Reason, Status
from workers.records import digest
from workers.scanners.contract import Scanner
from workers.scanners.jobs import scanner_jobs

_UNGUIDED = Outcome(status=Status.DEGRADED, reason=Reason.MODEL_PLANE_UNAVAILABLE)


def plan_audit(context: AuditContext, folder: RunFolder, *, imported: Outcome) -> list[Step]:
    selected = selected_ordinals(context.settings)
    signals = [signal.name for signal in context.signals if signal.evidence]
    steps = [Step(id=IMPORTS_STEP, plan=lambda _: imported)]
    for phase in PHASES:
        gate = closed_gate(
            phase,
            context.settings,
            selected=phase.ordinal in selected,
            signals=signals,
            has_skill=phase.skill in context.skills,
        )
        scans = []
        for scanner in context.scanners:
            if scanner.phase == phase.ordinal and _passes(scanner, gate):
                feeders = tuple(step.id for step in steps if part_of(step.id) == scanner.after)
                scans.append(step_id(phase.ordinal, scanner.name))
                plan_scan = partial(_plan_scanner, context, folder, scanner, feeders)
                steps.append(Step(id=scans[-1], needs=feeders, plan=plan_scan))
        earlier = (step_id(ordinal, CLOSING) for ordinal in needs(phase.ordinal))
        plan = partial(_plan_closing, context, phase, gate, has_scanners=bool(scans))
        steps.append(Step(id=step_id(phase.ordinal, CLOSING), needs=(IMPORTS_STEP, *earlier, *scans), plan=plan))
    return steps


def _passes(scanner: Scanner, gate: Outcome | None) -> bool:
    return gate is None or (gate.reason is Reason.SIGNAL_ABSENT and not scanner.needs_signal)


def _plan_scanner(
    context: AuditContext, folder: RunFolder, scanner: Scanner, feeders: Sequence[str], state: RunState
) -> Sequence[Job] | Outcome:
    """`feeders` are the steps whose artifacts the scanner reads, as the licence audit reads the SBOM."""
    if any(outcome.status is Status.FAILED for outcome in state.outcomes(feeders)):
        ordinal = ordinal_of(feeders[0])
        return Outcome.failed(f"it needs the results of {scanner.after}, which failed in phase {ordinal}")
    results = [result for step in feeders for result in state.finished(step)]
    return scanner_jobs(
        scanner,
        context.inventory.target,
        step=step_id(scanner.phase, scanner.name),
        tool_cache=context.tool_cache,
        skill=context.staged_skill(PHASES[scanner.phase - 1]),
        inputs=[folder.job_folder(result.job) / name for result in results for name in result.outcome.artifacts],
        inputs_key=digest([result.key for result in results]),
    )


def _plan_closing(
    context: AuditContext, phase: Phase, gate: Outcome | None, state: RunState, *, has_scanners: bool
) -> Sequence[Job] | Outcome:
    """With neither jobs nor an outcome, the phase's scanners speak for it."""
    if closed := gate or findings_gate(phase, state.outcomes(steps_before(state, phase))):
        return () if has_scanners and phase.plane is Plane.EXECUTION else closed
    if context.reviewer and (phase.plane is Plane.MODEL or phase.ordinal == roles.CONSOLIDATOR):
        from orchestrator.audit.guided import plan_consolidation, plan_review

        plan = plan_review if phase.plane is Plane.MODEL else plan_consolidation
        return plan(context, context.reviewer, phase, state)
    if phase.plane is Plane.MODEL:
        return _UNGUIDED
    if phase.ordinal in (roles.SARIF_PARSING, roles.CONSOLIDATOR):
        # Reading and reducing happen whenever the ledger is built, by the same code as in `merge`.
        return Outcome()
    return () if has_scanners else Outcome(status=Status.SKIPPED_OFFLINE, reason=Reason.TOOL_ABSENT)
