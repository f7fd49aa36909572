"""The 71 phases as steps for the scheduler: one for each scanner of a phase, then one that closes the phase."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from attrs import evolve

from orchestrator.audit.context import AuditContext
from orchestrator.audit.gates import findings_gate, settings_gate, target_gate
from orchestrator.audit.scope import WHOLE
from orchestrator.audit.selection import selected_ordinals
from orchestrator.audit.step_ids import (
    CLOSING,
    IMPORTS_STEP,
    LATE_CHECK,
    PREPARATION,
    all_steps,
    part_of,
    step_id,
    steps_before,
)
from orchestrator.engine.plan import Step
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.runs.scanning import plan_scan
from skills_index.catalogue import PHASES, SWEEP, Phase, PhaseRole, Plane
from workers.contract.job import Job
from workers.contract.outcome import Outcome, Reason, Status
from workers.scanners.contract import Scanner

if TYPE_CHECKING:
    from orchestrator.audit.mapping import MapSteps

_ENTRY_POINTS = 5
_CHECKS = (PhaseRole.FALSE_POSITIVE_CHECK, PhaseRole.REACHABILITY_TRIAGE, PhaseRole.RETEST)
_UNGUIDED = Outcome(status=Status.DEGRADED, reason=Reason.MODEL_PLANE_UNAVAILABLE)


def plan_audit(context: AuditContext, folder: RunFolder, *, imported: Outcome, with_sweep: bool = True) -> list[Step]:
    plan = _Plan(context, folder, imported, with_sweep=with_sweep)
    for phase in PHASES:
        plan.add(phase)
    return plan.steps


class _Plan:
    def __init__(self, context: AuditContext, folder: RunFolder, imported: Outcome, *, with_sweep: bool) -> None:
        self._context, self._folder = context, folder
        selected = selected_ordinals(context.settings)
        signals = [signal.name for signal in context.signals if signal.evidence]
        self._gates = {
            phase.ordinal: settings_gate(phase, context.settings, selected)
            or target_gate(phase, signals, context.skills)
            for phase in PHASES
        }
        self._scanners = [scanner for scanner in context.scanners if _passes(scanner, self._gates[scanner.phase])]
        self._sweeps = with_sweep and not self._gates[SWEEP.ordinal]
        self._last_steps: dict[int, str] = {}
        self._twins: dict[str, str] = {}
        self._checkers: list[Phase] = []
        self._mapped: MapSteps | None = None
        self.steps = [Step(id=IMPORTS_STEP, plan=lambda _: imported)]

    def add(self, phase: Phase) -> None:
        context, gate = self._context, self._gates[phase.ordinal]
        scans = [self._add_scan(each, phase.ordinal) for each in self._scanners if each.phase == phase.ordinal]
        mapped = self._add_map(phase) if context.reviewer and not gate and _reads_the_map(phase) else None
        if phase.role in _CHECKS:
            mapped = self._mapped
        needs = (IMPORTS_STEP, *(self._last_steps[ordinal] for ordinal in phase.needs), *scans)
        plan = partial(_plan_closing, context, phase, gate, mapped, has_scanners=bool(scans))
        closing = Step(
            id=step_id(phase.ordinal, CLOSING), needs=(*needs, mapped.map_step) if mapped else needs, plan=plan
        )
        if phase is SWEEP and self._sweeps and context.reviewer and context.source and mapped:
            from orchestrator.audit.sweep import Sweep

            self.steps += Sweep(context, context.reviewer, context.source, mapped).in_place_of(closing)
        else:
            self.steps.append(closing)
        if phase.role in _CHECKS and not gate:
            self._checkers.append(phase)
        if self._checkers and (phase is PHASES[-1] or (phase.role is PhaseRole.CONSOLIDATION and not gate)):
            self.steps += _late_check(context, self._checkers[0], phase, self.steps, self._mapped)
        self._last_steps[phase.ordinal] = self.steps[-1].id

    def _add_scan(self, scanner: Scanner, ordinal: int) -> str:
        """`ordinal` is the phase that needs it.

        One slot must keep the strict sequence. An earlier phase then runs a twin, and leaves its results in the cache.
        """
        if self._context.settings.jobs == 1 and ordinal < scanner.phase:
            step = self._twins.setdefault(scanner.name, step_id(ordinal, PREPARATION + scanner.name))
        else:
            step = step_id(scanner.phase, scanner.name)
        if all(each.id != step for each in self.steps):
            is_fed = any(feeder.name == scanner.after for feeder in self._scanners[: self._scanners.index(scanner)])
            brought = [self._bring_forward(ordinal, scanner.after)] if is_fed else []
            feeders = [each.id for each in self.steps if part_of(each.id) == scanner.after or each.id in brought]
            made = _scan_step(self._context, self._folder, scanner, step, tuple(feeders))
            twin = self._twins.get(scanner.name, step)
            self.steps.append(made if twin == step else evolve(made, needs=(*made.needs, twin)))
        return step

    def _bring_forward(self, ordinal: int, name: str | None) -> str | None:
        """The step of what may be a later phase's scanner, unless that does not run."""
        scanner = next((each for each in self._scanners if each.name == name), None)
        return self._add_scan(scanner, ordinal) if scanner else None

    def _add_map(self, phase: Phase) -> "MapSteps":
        from orchestrator.audit.mapping import plan_map

        if self._mapped is None:
            borrow = partial(self._bring_forward, phase.ordinal)
            self._mapped, steps = plan_map(self._context, self._folder, phase.ordinal, borrow, with_flows=self._sweeps)
            self.steps += steps
        return self._mapped


def _reads_the_map(phase: Phase) -> bool:
    """The first phases need not wait for it, and those that work on issues have no use for it."""
    is_about_issues = phase.role in (*_CHECKS, PhaseRole.REMEDIATION, PhaseRole.JUDGE)
    return phase.plane is Plane.MODEL and phase.ordinal >= _ENTRY_POINTS and not is_about_issues


def _is_beyond_scope(context: AuditContext, phase: Phase) -> bool:
    """A change or a file gets the sweep, the review of the diff and the work on issues, unless --only asks for more."""
    is_narrow = phase is SWEEP or phase.role in (*_CHECKS, PhaseRole.DIFF_REVIEW, PhaseRole.REMEDIATION)
    return context.scope != WHOLE and phase.plane is Plane.MODEL and not (is_narrow or context.settings.only)


def _late_check(
    context: AuditContext, checker: Phase, phase: Phase, earlier: Sequence[Step], mapped: "MapSteps | None"
) -> list[Step]:
    if not (reviewer := context.reviewer):
        return []
    from orchestrator.audit.verification import plan_late_check

    needs = tuple(step.id for step in earlier)

    def plan(state: RunState) -> list[Job]:
        steps = [step for step in all_steps(state) if step in needs]
        return plan_late_check(context, reviewer, checker, phase.ordinal, steps, mapped, state)

    return [Step(id=step_id(phase.ordinal, LATE_CHECK), needs=needs, plan=plan)]


def _passes(scanner: Scanner, gate: Outcome | None) -> bool:
    return gate is None or (gate.reason is Reason.SIGNAL_ABSENT and not scanner.needs_signal)


def _scan_step(context: AuditContext, folder: RunFolder, scanner: Scanner, step: str, feeders: tuple[str, ...]) -> Step:
    plan = partial(
        plan_scan,
        scanner=scanner,
        target=context.inventory.target,
        copy_of=context.inventory.copy_of,
        step=step,
        feeders=feeders,
        folder=folder,
        tool_cache=context.tool_cache,
        skill=context.staged_skill(PHASES[scanner.phase - 1]),
    )
    return Step(id=step, needs=feeders, plan=plan, priority=_priority(context, scanner))


def _priority(context: AuditContext, scanner: Scanner) -> int:
    """What takes longest starts first: a scanner's one-time preparation, and then a scanner that another waits for."""
    if context.settings.jobs == 1:
        # One slot must keep the strict sequence.
        return 0
    if scanner.preparation(context.tool_cache):
        return 2
    return int(any(other.after == scanner.name for other in context.scanners))


def _plan_closing(
    context: AuditContext,
    phase: Phase,
    gate: Outcome | None,
    mapped: "MapSteps | None",
    state: RunState,
    *,
    has_scanners: bool,
) -> Sequence[Job] | Outcome:
    """With neither jobs nor an outcome, the phase's scanners speak for it."""
    if closed := gate or findings_gate(phase, state.outcomes(steps_before(state, phase))):
        return () if has_scanners and phase.plane is Plane.EXECUTION else closed
    if context.reviewer and _is_beyond_scope(context, phase):
        return Outcome(status=Status.NOT_APPLICABLE, reason=Reason.WHOLE_TARGET_ONLY)
    if context.reviewer and (phase.plane is Plane.MODEL or phase.role is PhaseRole.CONSOLIDATION):
        from orchestrator.audit.guided import plan_consolidation, plan_review
        from orchestrator.audit.verification import plan_check

        if phase.role in _CHECKS:
            return plan_check(context, context.reviewer, phase, mapped, state)
        if phase.plane is Plane.MODEL:
            return plan_review(context, context.reviewer, phase, state, mapped.text(state) if mapped else None)
        return plan_consolidation(context, context.reviewer, phase, state)
    if phase.plane is Plane.MODEL:
        return _UNGUIDED
    if phase.role in (PhaseRole.SARIF_PARSING, PhaseRole.CONSOLIDATION):
        # Reading and reducing happen whenever the ledger is built, by the same code as in `merge`.
        return Outcome()
    return () if has_scanners else Outcome(status=Status.SKIPPED_OFFLINE, reason=Reason.TOOL_ABSENT)
