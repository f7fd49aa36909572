"""A panel's report, from its state alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator import tally, tree_watch
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder
from orchestrator.panel import minutes
from orchestrator.panel.attendance import coverage_of, reviewers_of
from orchestrator.panel.minutes import Epoch, Stage
from orchestrator.reports.model import Coverage, HaltReason, Report, ReviewerResult
from orchestrator.reports.verdict import decide
from sandbox.text import counted, some
from workers.outcome import OmissionReason, Status

_CAN_GO_ON = (HaltReason.ESCALATE_UGLY, HaltReason.BUDGET, HaltReason.ABORTED)


def panel_report(folder: RunFolder, state: RunState) -> Report:
    settings, ledger, change = tally.settings_of(state), tally.ledger_of(state), tree_watch.change_of(state)
    epochs = minutes.epochs_of(state)
    reviewers = [reviewer for epoch in epochs for reviewer in reviewers_of(state, epoch)]
    coverage = coverage_of(state, epochs[-1]) if epochs else Coverage()
    halt = state.note(minutes.HALT, HaltReason) or tally.halt_reason(state)
    unfinished = [*_failures(state, len(epochs), reviewers), *_pending(state, epochs, reviewers, halt)]
    unparsed = list(_unparsed(state, len(epochs)))
    incomplete = (*unfinished, *_unreviewed(coverage), *change.gaps(), *(unparsed if settings.strict else ()))
    notices = [*_described(state, epochs), *change.notices(), *(() if settings.strict else unparsed)]
    unconverged = halt is not HaltReason.CONVERGED
    return Report(
        **tally.common_fields(folder, state, ledger, notices),
        verdict=decide(ledger.issues, fail_on=settings.fail_on, incomplete=bool(incomplete), unconverged=unconverged),
        halt_reason=halt,
        resumable=bool(unfinished) or halt in _CAN_GO_ON or (change.excused and change.count > 0),
        incomplete=incomplete,
        reviewers=tuple(reviewers),
        coverage=coverage,
    )


def _described(state: RunState, epochs: Sequence[Epoch]) -> Iterator[str]:
    if epochs:
        origins = " and ".join(dict.fromkeys(persona.origin for persona in minutes.charter_of(state).personas))
        yield f"Surface: {epochs[-1].title}. Personas: {origins}."
        if not any(epochs[-1].shards):
            yield "The surface holds no text, so reviewers saw only the names of what changed."
    for epoch in epochs:
        yield from (f"Guidance after epoch {epoch.number}: {line}" for line in epoch.guidance)


def _failures(state: RunState, last: int, reviewers: Sequence[ReviewerResult]) -> Iterator[str]:
    """Those of the last epoch. An earlier one's absences are among the reviewers, and were made up for."""
    failures: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for step in minutes.steps_in(state, last, *Stage) if reviewers else ():
        unplanned = [(step.split(".", 2)[2], outcome) for outcome in [state.steps[step].outcome] if outcome]
        for source, outcome in (*unplanned, *((result.source, result.outcome) for result in state.finished(step))):
            if outcome.status is Status.FAILED:
                failures[outcome.reason, outcome.detail][source] = None
    for (reason, detail), names in failures.items():
        yield f"{some(list(names), 7)} failed in epoch {last} ({reason}): {detail}"


def _pending(
    state: RunState, epochs: Sequence[Epoch], reviewers: Sequence[ReviewerResult], halt: HaltReason | None
) -> Iterator[str]:
    last = len(epochs)
    absent = [each.persona for each in reviewers if each.epoch == last and each.status is Status.PENDING]
    steps = {*minutes.steps_in(state, last, *Stage), minutes.step_id(last, Stage.ADJUDICATE)}
    epochs_left = sum(not epoch.superseded for epoch in epochs) < tally.settings_of(state).max_epochs
    if absent or not all(map(state.is_done, steps)):
        what = f"{some(absent, 7)} did not finish" if absent else "its issues were not all ruled on"
        yield f"In epoch {max(last, 1)}, {what}: {tally.why_stopped(state)}."
    elif not state.is_settled or state.stop is Stop.AGENT_UNAVAILABLE:
        yield f"The panel stopped after epoch {last}: {tally.why_stopped(state)}."
    elif halt is HaltReason.BUDGET and epochs_left:
        yield f"No budget was left for epoch {last + 1}; resume with a larger one."


def _unreviewed(coverage: Coverage) -> Iterator[str]:
    gaps = defaultdict(list)
    for omission in coverage.omitted:
        if omission.reason.is_gap:
            gaps[omission.reason].append(omission.file)
    for reason, files in gaps.items():
        why = "" if reason is OmissionReason.UNREVIEWED else f" ({reason}); if that is intended, pass --exclude"
        yield f"{counted(len(files), 'file')} went unreviewed: {some(files)}{why}."


def _unparsed(state: RunState, last: int) -> Iterator[str]:
    changed = {file for epoch in minutes.epochs_of(state)[-1:] for files in epoch.shards for file in files}
    omissions = (each for scan in state.outcomes(minutes.steps_in(state, last, Stage.SCAN)) for each in scan.omitted)
    if files := sorted({omission.file for omission in omissions if omission.reason.is_gap} & changed):
        yield f"A scanner could not fully read {some(files)}."
