"""An audit's report, from its state alone."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from orchestrator import tally
from orchestrator.audit.context import CLOSING, IMPORTS_STEP, ordinal_of, step_id
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.baseline import Baseline, LookedAt
from orchestrator.ledger.ledger import Ledger
from orchestrator.reports.model import Coverage, PhaseResult, Report, SignalResult
from orchestrator.reports.verdict import decide
from orchestrator.tree_watch import TreeChange, change_of
from sandbox.text import counted, some
from skills_index.catalogue import PHASES, Phase, Plane
from workers.finding import Severity
from workers.outcome import Omission, OmissionReason, Outcome, Reason, Status

SURVEY = "survey"

# Among the parts of one phase, the first of these that any part has is the phase's own.
_PRECEDENCE = (Status.FAILED, Status.PENDING, Status.COMPLETED, Status.DEGRADED, Status.SKIPPED_OFFLINE)
_JUDGES = (70, 71)
_INCOMPLETE_IF_STRICT = (Status.DEGRADED, Status.SKIPPED_OFFLINE, Status.MISSING_SKILL)

_Parts = Sequence[tuple[str, Outcome]]


@frozen(kw_only=True)
class Survey:
    """What the inventory found, as far as a report needs it."""

    digest: str = ""
    omitted: tuple[Omission, ...] = ()
    signals: tuple[SignalResult, ...] = ()
    notices: tuple[str, ...] = ()


def audit_report(folder: RunFolder, state: RunState) -> Report:
    settings, survey = tally.settings_of(state), state.note(SURVEY, Survey) or Survey()
    change = change_of(state)
    parts = _parts_by_phase(state)
    every_part = [part for ordinal in sorted(parts) for part in parts[ordinal]]
    coverage = _coverage(every_part, survey)
    baseline = state.note(tally.BASELINE, Baseline) or Baseline()
    ledger = tally.ledger_of(state, looked_at=_looked_at(every_part, coverage, baseline))
    phases = tuple(_with_totals(_phase_result(phase, parts[phase.ordinal]), ledger) for phase in PHASES)
    unfinished = any(phase.status in (Status.PENDING, Status.FAILED) for phase in phases)
    incomplete = (*_gaps(state, phases, change), *(_strict_gaps(phases, coverage) if settings.strict else ()))
    return Report(
        **tally.common_fields(folder, state, ledger, [*survey.notices, *_notices(parts, change, ledger)]),
        verdict=decide(ledger.issues, fail_on=settings.fail_on, incomplete=bool(incomplete)),
        halt_reason=tally.halt_reason(state),
        resumable=unfinished or not state.is_settled or change.count > 0,
        incomplete=incomplete,
        phases=phases,
        signals=survey.signals,
        coverage=coverage,
    )


def _parts_by_phase(state: RunState) -> dict[int, list[tuple[str, Outcome]]]:
    """Each phase's outcomes with their sources. A job that has not finished, or was never planned, is pending."""
    pending = Outcome(status=Status.PENDING, reason=tally.pending_reason(state))
    parts: dict[int, list[tuple[str, Outcome]]] = defaultdict(list)
    for step, plan in sorted(state.steps.items()):
        own = parts[ordinal_of(step)]
        own += [(step.partition(".")[2], plan.outcome)] if plan.outcome else []
        own += [(job.source, result.outcome if (result := state.result_of(job)) else pending) for job in plan.jobs]
    for phase in PHASES:
        if step_id(phase.ordinal, CLOSING) not in state.steps or not parts[phase.ordinal]:
            parts[phase.ordinal].append((CLOSING, pending))
    return parts


def _phase_result(phase: Phase, parts: _Parts) -> PhaseResult:
    def rank(part: tuple[str, Outcome]) -> tuple[int, bool]:
        status = part[1].status
        # A guided phase is not complete because its static half is.
        if phase.plane is Plane.MODEL and status not in _PRECEDENCE[:2]:
            return 2, part[0] not in (CLOSING, phase.skill)
        return (*_PRECEDENCE, status).index(status), part[1].reason is Reason.TOOL_ABSENT

    source, telling = min(parts, key=rank)
    signal = telling.data.get("signal")
    whose = f"{source}: " if telling.detail and source not in (CLOSING, phase.skill) else ""
    return PhaseResult(
        ordinal=phase.ordinal,
        skill=phase.skill,
        group=phase.group,
        status=telling.status,
        reason=f"{telling.reason}:{signal}" if telling.reason is Reason.SIGNAL_ABSENT else telling.reason.value,
        detail=whose + telling.detail,
        summary="\n\n".join(dict.fromkeys(outcome.summary for _, outcome in parts if outcome.summary)),
        findings=sum(len(outcome.findings) for _, outcome in parts),
    )


def _with_totals(result: PhaseResult, ledger: Ledger) -> PhaseResult:
    if result.skill != "findings-consolidator" or result.status is not Status.COMPLETED:
        return result
    findings = counted(sum(len(issue.findings) for issue in ledger.issues), "finding")
    return evolve(result, summary=f"{findings} reduced to {counted(len(ledger.issues), 'issue')}.")


def _coverage(parts: _Parts, survey: Survey) -> Coverage:
    ours = [outcome for source, outcome in parts if source != IMPORTS_STEP.partition(".")[2]]
    omitted = dict.fromkeys([*survey.omitted, *(omission for _, outcome in parts for omission in outcome.omitted)])
    examined = set[str]().union(*(outcome.examined for outcome in ours))
    return Coverage(
        files=tuple(sorted(examined - {omission.file for omission in omitted})),
        omitted=tuple(sorted(omitted, key=lambda omission: (omission.file, omission.source or ""))),
    )


def _looked_at(parts: _Parts, coverage: Coverage, baseline: Baseline) -> LookedAt:
    by_source: dict[str | None, list[Outcome]] = defaultdict(list)
    by_import: dict[str | None, set[str]] = defaultdict(set)
    imported = baseline.imported()
    for source, outcome in parts:
        by_source[source].append(outcome)
        for tool, files in outcome.data.get("examined_by", {}).items():
            by_import[tool or None].update(files)
    reviews = {phase.skill for phase in PHASES if phase.plane is Plane.MODEL}
    unseen = [omission for omission in coverage.omitted if omission.reason is not OmissionReason.DELETED]

    def looked_at(source: str | None, file: str | None) -> bool:
        if (source, file) in imported:
            # Our own scanner of that name runs other rules, so its silence proves nothing.
            return source in by_import and (file is None or file in by_import[source])
        outcomes = by_source.get(source, ())
        if any(file in outcome.examined for outcome in outcomes):
            return True
        if not outcomes or any(outcome.status not in (Status.COMPLETED, Status.NOT_APPLICABLE) for outcome in outcomes):
            return False
        if file is None:
            return True
        # A scanner that ran to its end has seen every file of its kind, so one that nobody lists is gone.
        left_out = any(file == each.file or (each.file.endswith("/") and file.startswith(each.file)) for each in unseen)
        sees_whole_tree = all(outcome.status is Status.COMPLETED and not outcome.examined for outcome in outcomes)
        return not left_out and (source in reviews or sees_whole_tree or file not in coverage.files)

    return looked_at


def _gaps(state: RunState, phases: Sequence[PhaseResult], change: TreeChange) -> Iterator[str]:
    yield from change.gaps()
    for outcome in state.outcomes([IMPORTS_STEP]):
        if outcome.status is Status.FAILED:
            yield outcome.detail
    failures = defaultdict(list)
    for phase in phases:
        if phase.status is Status.FAILED:
            failures[phase.reason, phase.detail].append(f"{phase.ordinal} {phase.skill}")
    for (reason, detail), names in failures.items():
        yield f"{'Phase' if len(names) == 1 else 'Phases'} {some(names)} failed ({reason}): {detail}"
    if pending := sum(phase.status is Status.PENDING for phase in phases):
        yield f"{counted(pending, 'phase')} pending: {tally.why_stopped(state)}."
    elif not state.is_settled:
        yield f"The results are not final: {tally.why_stopped(state)}."


def _notices(parts: Mapping[int, _Parts], change: TreeChange, ledger: Ledger) -> Iterator[str]:
    yield from change.notices()
    objectors = [source for own in parts.values() for source, outcome in own if outcome.approved is False]
    if objectors and not any(issue.severity > Severity.NOTE for issue in ledger.issues):
        yield f"{some(sorted(set(objectors)))} said NO but named no fault; the summary of each is in --format json."
    for source, outcome in (part for ordinal in _JUDGES for part in parts[ordinal]):
        if outcome.approved is False and outcome.summary:
            yield f"{source} says NO: {textwrap.shorten(outcome.summary, 400)}"


def _strict_gaps(phases: Sequence[PhaseResult], coverage: Coverage) -> Iterator[str]:
    if lacking := [phase.skill for phase in phases if phase.status in _INCOMPLETE_IF_STRICT]:
        yield f"--strict: {counted(len(lacking), 'phase')} degraded or skipped: {some(lacking)}."
    if unread := sorted({omission.file for omission in coverage.omitted if omission.reason.is_gap}):
        yield f"--strict: {counted(len(unread), 'file')} not fully read: {some(unread)}."
