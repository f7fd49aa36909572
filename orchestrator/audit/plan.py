"""The 71 phases as steps for the scheduler: one for each scanner of a phase, then one that closes the phase."""

from collections.abc import Sequence
from functools import partial

from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import findings_gate, settings_gate, target_gate
from orchestrator.audit.selection import selected_ordinals
from orchestrator.audit.step_ids import CLOSING, IMPORTS_STEP, LATE_CHECK, all_steps, part_of, step_id, steps_before
from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.runs.scanning import plan_scan
from skills_index.catalogue import PHASES, Phase, PhaseRole, Plane
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status
from workers.scanners.contract import Scanner

_CHECKS = (PhaseRole.FALSE_POSITIVE_CHECK, PhaseRole.REACHABILITY_TRIAGE, PhaseRole.RETEST)
_UNGUIDED = Outcome(status=Status.DEGRADED, reason=Reason.MODEL_PLANE_UNAVAILABLE)


def plan_audit(context: AuditContext, folder: RunFolder, *, imported: Outcome) -> list[Step]:
    selected = selected_ordinals(context.settings)
    signals = [signal.name for signal in context.signals if signal.evidence]
    steps = [Step(id=IMPORTS_STEP, plan=lambda _: imported)]
    last_steps: dict[int, str] = {}
    checkers: list[Phase] = []
    gates = [
        settings_gate(phase, context.settings, selected) or target_gate(phase, signals, context.skills)
        for phase in PHASES
    ]
    scanners = [scanner for scanner in context.scanners if _passes(scanner, gates[scanner.phase - 1])]

    def add_scan(scanner: Scanner) -> str:
        """What it builds on is brought forward from a later phase, unless one slot must keep the strict sequence."""
        step = step_id(scanner.phase, scanner.name)
        if all(each.id != step for each in steps):
            for feeder in scanners[: scanners.index(scanner)] if context.settings.jobs != 1 else ():
                if feeder.name == scanner.after:
                    add_scan(feeder)
            steps.append(_scan_step(context, folder, scanner, steps))
        return step

    for phase, gate in zip(PHASES, gates, strict=True):
        scans = [add_scan(scanner) for scanner in scanners if scanner.phase == phase.ordinal]
        earlier = (last_steps[ordinal] for ordinal in phase.needs)
        plan = partial(_plan_closing, context, phase, gate, has_scanners=bool(scans))
        steps.append(Step(id=step_id(phase.ordinal, CLOSING), needs=(IMPORTS_STEP, *earlier, *scans), plan=plan))
        if phase.role in _CHECKS and not gate:
            checkers.append(phase)
        if checkers and (phase is PHASES[-1] or (phase.role is PhaseRole.CONSOLIDATION and not gate)):
            steps += _late_check(context, checkers[0], phase, steps)
        last_steps[phase.ordinal] = steps[-1].id
    return steps


def _late_check(context: AuditContext, checker: Phase, phase: Phase, earlier: Sequence[Step]) -> list[Step]:
    if not (reviewer := context.reviewer):
        return []
    from orchestrator.audit.verification import plan_late_check

    needs = tuple(step.id for step in earlier)

    def plan(state: RunState) -> list[Job]:
        steps = [step for step in all_steps(state) if step in needs]
        return plan_late_check(context, reviewer, checker, phase.ordinal, steps, state)

    return [Step(id=step_id(phase.ordinal, LATE_CHECK), needs=needs, plan=plan)]


def _passes(scanner: Scanner, gate: Outcome | None) -> bool:
    return gate is None or (gate.reason is Reason.SIGNAL_ABSENT and not scanner.needs_signal)


def _scan_step(context: AuditContext, folder: RunFolder, scanner: Scanner, earlier: Sequence[Step]) -> Step:
    step = step_id(scanner.phase, scanner.name)
    feeders = tuple(each.id for each in earlier if part_of(each.id) == scanner.after)
    plan = partial(
        plan_scan,
        scanner=scanner,
        target=context.inventory.target,
        step=step,
        feeders=feeders,
        folder=folder,
        tool_cache=context.tool_cache,
        skill=context.staged_skill(PHASES[scanner.phase - 1]),
    )
    # A scanner that another waits for begins the longest chain of work. One slot must keep the strict sequence.
    feeds_another = any(other.after == scanner.name for other in context.scanners)
    return Step(id=step, needs=feeders, plan=plan, goes_first=feeds_another and context.settings.jobs != 1)


def _plan_closing(
    context: AuditContext, phase: Phase, gate: Outcome | None, state: RunState, *, has_scanners: bool
) -> Sequence[Job] | Outcome:
    """With neither jobs nor an outcome, the phase's scanners speak for it."""
    if closed := gate or findings_gate(phase, state.outcomes(steps_before(state, phase))):
        return () if has_scanners and phase.plane is Plane.EXECUTION else closed
    if context.reviewer and (phase.plane is Plane.MODEL or phase.role is PhaseRole.CONSOLIDATION):
        from orchestrator.audit.guided import plan_consolidation, plan_review
        from orchestrator.audit.verification import plan_check

        if phase.role in _CHECKS:
            return plan_check(context, context.reviewer, phase, state)
        plan = plan_review if phase.plane is Plane.MODEL else plan_consolidation
        return plan(context, context.reviewer, phase, state)
    if phase.plane is Plane.MODEL:
        return _UNGUIDED
    if phase.role in (PhaseRole.SARIF_PARSING, PhaseRole.CONSOLIDATION):
        # Reading and reducing happen whenever the ledger is built, by the same code as in `merge`.
        return Outcome()
    return () if has_scanners else Outcome(status=Status.SKIPPED_OFFLINE, reason=Reason.TOOL_ABSENT)
