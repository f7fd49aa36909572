"""The gates that a phase must pass, in order. Each gives the outcome of a phase that fails it, or None. No I/O."""

from collections.abc import Collection, Iterable

from orchestrator.audit.signals import ANY_FINDING, CONFIRMED_FINDING, FROM_FINDINGS
from orchestrator.settings.table import Settings
from skills_index.catalogue import Phase
from workers.contract.finding import Severity
from workers.contract.outcome import Outcome, Reason, Status

NO_FINDINGS = Outcome(status=Status.NOT_APPLICABLE, reason=Reason.NO_FINDINGS_TO_PROCESS)


def settings_gate(phase: Phase, settings: Settings, selected: Collection[int]) -> Outcome | None:
    """The gates that can be told without a look at the target."""
    if phase.ordinal not in selected:
        return Outcome(status=Status.NOT_APPLICABLE, reason=Reason.DESELECTED)
    if phase.licence_gated and not settings.enable_codeql:
        return Outcome(status=Status.SKIPPED_LICENSE, reason=Reason.LICENSE_NOT_CONFIRMED)
    if phase.runs_target_code and not settings.allow_local_test_execution:
        return Outcome(status=Status.NOT_APPLICABLE, reason=Reason.POLICY_STATIC_ONLY)
    return None


def target_gate(phase: Phase, signals: Collection[str], skills: Collection[str]) -> Outcome | None:
    if phase.signal and phase.signal not in (*signals, *FROM_FINDINGS):
        return Outcome.signal_absent(phase.signal)
    if phase.skill not in skills:
        return Outcome(status=Status.MISSING_SKILL, reason=Reason.SKILL_BODY_ABSENT)
    return None


def findings_gate(phase: Phase, earlier: Iterable[Outcome]) -> Outcome | None:
    """For the phases that work on what earlier ones found."""
    findings = (finding for outcome in earlier for finding in outcome.findings)
    if phase.signal == CONFIRMED_FINDING:
        solid = any(finding.severity > Severity.NOTE and not finding.doubt for finding in findings)
        return None if solid else Outcome.signal_absent(phase.signal)
    if phase.signal == ANY_FINDING or phase.group == "normalisation":
        return None if any(findings) else NO_FINDINGS
    return None
