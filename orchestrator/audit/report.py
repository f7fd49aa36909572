"""An audit's report, from its state alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from orchestrator.audit.coverage import BaselineCoverage, coverage_of
from orchestrator.audit.phase_results import UNFINISHED, Part, parts_by_phase, phase_result
from orchestrator.audit.scope import Scope, scope_of
from orchestrator.audit.step_ids import IMPORTS_STEP, all_steps
from orchestrator.audit.target_summary import TargetSummary, target_summary_of
from orchestrator.audit.unread import unread_gaps, unreviewed_gaps
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.folding import folded
from orchestrator.ledger.issue import Issue
from orchestrator.reports.model import Coverage, PhaseResult
from orchestrator.reports.report import Report
from orchestrator.reports.scope import describe_reason, describe_unread
from orchestrator.reports.verdict import decide
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.notes import BASELINE, settings_of
from orchestrator.runs.report_fields import common_fields, halt_reason, why_stopped
from orchestrator.target.tree_watch import change_of
from sandbox.base.text import counted, one_line, some
from skills_index.catalogue import PHASES, PhaseRole, ordinals_with
from workers.contract.finding import Severity
from workers.contract.outcome import OmissionReason, Status

_INCOMPLETE_IF_STRICT = (Status.DEGRADED, Status.SKIPPED_OFFLINE, Status.MISSING_SKILL)
_OBJECTION_CHARACTERS = 400


def audit_report(folder: RunFolder, state: RunState) -> Report:
    settings, target, change = settings_of(state), target_summary_of(state), change_of(state)
    parts = parts_by_phase(state)
    every_part = [part for ordinal in sorted(parts) for part in parts[ordinal]]
    coverage = coverage_of(parts, target)
    baseline = state.note(BASELINE, Baseline) or Baseline()
    by_source = BaselineCoverage(every_part, coverage, baseline)
    ledger = ledger_of(state, all_steps(state), looked_at=by_source.looked_at)
    scope = scope_of(state)
    issues, gone = (tuple(filter(scope.includes, each)) for each in (ledger.issues, ledger.vanished))
    ledger = evolve(ledger, issues=issues, vanished=gone)
    phases = tuple(phase_result(phase, parts[phase.ordinal], ledger.issues) for phase in PHASES)
    gaps = [*change.gaps(), *_failures(state, phases), *_outstanding(state, phases)]
    resumable = bool(change.count) or not _is_final(state) or any(phase.status in UNFINISHED for phase in phases)
    gaps += [*_nothing_in_scope(target), *unreviewed_gaps(coverage, parts), *unread_gaps(coverage, parts, settings)]
    if scope.file and not gaps:
        gaps += _file_not_read(scope.file, coverage)
    if settings.strict:
        gaps += _strict_gaps(phases, coverage)
    notices = [*_compared_with(scope, target), *target.notices, *change.notices(), *_objections(parts, ledger.issues)]
    return Report(
        **common_fields(folder, state, evolve(ledger, issues=folded(ledger.issues)), notices),
        verdict=decide(ledger.issues, fail_on=settings.fail_on, incomplete=bool(gaps)),
        base=scope.base or scope.base_folder or None,
        file=scope.file or None,
        halt_reason=halt_reason(state),
        resumable=resumable,
        incomplete=tuple(gaps),
        phases=phases,
        signals=target.signals,
        coverage=coverage,
        first_seen={old.id: day for old in (*issues, *gone) if (day := baseline.first_seen.get(old.id))},
    )


def _is_final(state: RunState) -> bool:
    """An attempt that was stopped before it took stock of the target leaves the steps of the one before."""
    return state.is_settled and state.stop in (None, Stop.UGLY)


def _failures(state: RunState, phases: Sequence[PhaseResult]) -> Iterator[str]:
    """Phases that failed in the same way share a line."""
    yield from (outcome.detail for outcome in state.outcomes([IMPORTS_STEP]) if outcome.status is Status.FAILED)
    failures = defaultdict(list)
    for phase in phases:
        if phase.status is Status.FAILED:
            failures[phase.reason, phase.detail].append(f"{phase.ordinal} {phase.skill}")
    for (reason, detail), names in failures.items():
        yield f"{'Phase' if len(names) == 1 else 'Phases'} {some(names)} failed: {detail or describe_reason(reason)}"


def _outstanding(state: RunState, phases: Sequence[PhaseResult]) -> Iterator[str]:
    if pending := sum(phase.status is Status.PENDING for phase in phases):
        yield f"{counted(pending, 'phase')} pending: {why_stopped(state)}."
    elif not _is_final(state):
        yield f"The results are not final: {why_stopped(state)}."


def _nothing_in_scope(target: TargetSummary) -> Iterator[str]:
    if target.is_empty:
        is_excluded = any(omission.reason is OmissionReason.EXCLUDED for omission in target.omitted)
        fix = "exclude less" if is_excluded else "check the path"
        yield f"The target has no text file in scope, so nothing was looked at; {fix}."


def _file_not_read(file: str, coverage: Coverage) -> Iterator[str]:
    if file not in coverage.files:
        about = (each for each in coverage.omitted if f"{file}/".startswith(f"{each.file.rstrip('/')}/"))
        why = next((describe_unread(each.reason) for each in about), "no selected phase reads such a file")
        yield f"{file} was not looked at ({why}); check the path, the excludes, .gitignore and --only."


def _compared_with(scope: Scope, target: TargetSummary) -> Iterator[str]:
    if target.changed_files is not None:
        what, base = "What is staged" if scope.staged else "The target", scope.base_folder or scope.base[:12]
        yield f"{what} differs from {base} in {counted(target.changed_files, 'file')}."


def _strict_gaps(phases: Sequence[PhaseResult], coverage: Coverage) -> Iterator[str]:
    if lacking := [phase.skill for phase in phases if phase.status in _INCOMPLETE_IF_STRICT]:
        yield f"--strict: {counted(len(lacking), 'phase')} skipped or not done in full: {some(lacking)}."
    if unread := sorted({omission.file for omission in coverage.omitted if omission.reason.is_gap}):
        yield f"--strict: {counted(len(unread), 'file')} not fully read: {some(unread)}."


def _objections(parts: Mapping[int, Sequence[Part]], issues: Sequence[Issue]) -> Iterator[str]:
    """Only issues decide the verdict, so a reviewer's NO that the ledger does not show is told apart."""
    objectors = {part.source for own in parts.values() for part in own if part.outcome.approved is False}
    if objectors and not any(issue.severity > Severity.NOTE for issue in issues):
        yield f"{some(sorted(objectors))} said NO but named no fault; the summary of each is in --format json."
    for part in (part for ordinal in ordinals_with(PhaseRole.JUDGE) for part in parts[ordinal]):
        if part.outcome.approved is False and part.outcome.summary:
            yield f"{part.source} says NO: {one_line(part.outcome.summary, _OBJECTION_CHARACTERS)}"
