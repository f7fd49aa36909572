"""A panel's report, from its state alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder
from orchestrator.panel.notes import HALT, Epoch, epochs_left, epochs_of, setup_of
from orchestrator.panel.steps import StepKind, all_steps, part_of, step_id, steps_in
from orchestrator.panel.votes import coverage_of, reviewers_of
from orchestrator.reports.model import Coverage, HaltReason, ReviewerResult
from orchestrator.reports.report import Report
from orchestrator.reports.verdict import decide
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.notes import settings_of
from orchestrator.runs.report_fields import common_fields, halt_reason, why_stopped
from orchestrator.target import tree_watch
from sandbox.base.text import counted, some
from workers.contract.outcome import OmissionReason, Status

_CAN_GO_ON = (HaltReason.ESCALATE_UGLY, HaltReason.BUDGET, HaltReason.ABORTED)
_NAMES_SHOWN = 7


def panel_report(folder: RunFolder, state: RunState) -> Report:
    settings, ledger, change = settings_of(state), ledger_of(state, all_steps(state)), tree_watch.change_of(state)
    epochs = epochs_of(state)
    reviewers = [reviewer for epoch in epochs for reviewer in reviewers_of(state, epoch)]
    coverage = coverage_of(state, epochs[-1]) if epochs else Coverage()
    halt = state.note(HALT, HaltReason) or halt_reason(state)
    unfinished = [*_failures(state, len(epochs)), *_pending(state, epochs, reviewers, halt)]
    unparsed = list(_unparsed(state, epochs[-1])) if epochs else []
    incomplete = [*unfinished, *_unreviewed(coverage), *change.gaps()]
    notices = [*_described(state, epochs), *change.notices()]
    if settings.strict:
        incomplete += unparsed
    else:
        notices += unparsed
    unconverged = halt is not HaltReason.CONVERGED
    return Report(
        **common_fields(folder, state, ledger, notices),
        verdict=decide(ledger.issues, fail_on=settings.fail_on, incomplete=bool(incomplete), unconverged=unconverged),
        halt_reason=halt,
        resumable=bool(unfinished) or halt in _CAN_GO_ON or (change.excused and change.count > 0),
        incomplete=tuple(incomplete),
        reviewers=tuple(reviewers),
        coverage=coverage,
    )


def _described(state: RunState, epochs: Sequence[Epoch]) -> Iterator[str]:
    if epochs:
        origins = " and ".join(dict.fromkeys(persona.origin for persona in setup_of(state).personas))
        yield f"Surface: {epochs[-1].title}. Personas: {origins}."
        if not any(epochs[-1].shards):
            yield "The surface holds no text, so reviewers saw only the names of what changed."
    for epoch in epochs:
        yield from (f"Guidance after epoch {epoch.number}: {line}" for line in epoch.guidance)


def _failures(state: RunState, last: int) -> Iterator[str]:
    """Those of the last epoch only: the work that failed in an earlier one was done again."""
    failures: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for step in steps_in(state, last, *StepKind):
        outcomes = [(result.source, result.outcome) for result in state.finished(step)]
        if in_place_of_jobs := state.steps[step].outcome:
            outcomes.append((part_of(step), in_place_of_jobs))
        for source, outcome in outcomes:
            if outcome.status is Status.FAILED:
                failures[outcome.reason, outcome.detail][source] = None
    for (reason, detail), names in failures.items():
        yield f"{some(list(names), _NAMES_SHOWN)} failed in epoch {last} ({reason}): {detail}"


def _pending(
    state: RunState, epochs: Sequence[Epoch], reviewers: Sequence[ReviewerResult], halt: HaltReason | None
) -> Iterator[str]:
    last = len(epochs)
    absent = [each.persona for each in reviewers if each.epoch == last and each.status is Status.PENDING]
    steps = {*steps_in(state, last, *StepKind), step_id(last, StepKind.ADJUDICATE)}
    if absent or not all(map(state.is_done, steps)):
        what = f"{some(absent, _NAMES_SHOWN)} did not finish" if absent else "its issues were not all ruled on"
        yield f"In epoch {max(last, 1)}, {what}: {why_stopped(state)}."
    elif not state.is_settled or state.stop is Stop.AGENT_UNAVAILABLE:
        yield f"The panel stopped after epoch {last}: {why_stopped(state)}."
    elif halt is HaltReason.BUDGET and epochs_left(epochs, settings_of(state)) > 0:
        yield f"No budget was left for epoch {last + 1}; resume with a larger one."


def _unreviewed(coverage: Coverage) -> Iterator[str]:
    gaps = defaultdict(list)
    for omission in coverage.omitted:
        if omission.reason.is_gap:
            gaps[omission.reason].append(omission.file)
    for reason, files in gaps.items():
        why = "" if reason is OmissionReason.UNREVIEWED else f" ({reason}); if that is intended, pass --exclude"
        yield f"{counted(len(files), 'file')} went unreviewed: {some(files)}{why}."


def _unparsed(state: RunState, epoch: Epoch) -> Iterator[str]:
    scans = state.outcomes(steps_in(state, epoch.number, StepKind.SCAN))
    gaps = {omission.file for scan in scans for omission in scan.omitted if omission.reason.is_gap}
    if files := sorted(gaps & epoch.files):
        yield f"A scanner could not fully read {some(files)}."
