"""From a run's state to its ledger."""

from collections.abc import Callable, Sequence
from datetime import date

from attrs import evolve

from orchestrator.engine.state import RunState
from orchestrator.ledger.baseline import Baseline, LookedAt
from orchestrator.ledger.first_release import with_old_traces
from orchestrator.ledger.ledger import Ledger, build_ledger
from orchestrator.runs.notes import (
    ALLOW_COMMENTS,
    BASELINE,
    FORMER_ANCHORS,
    NEWCOMERS,
    TRUSTED_COMMENTS,
    UNTRACED,
    settings_of,
)
from workers.citations.allow_comments import without_allow_comment
from workers.contract.attachments import Links
from workers.contract.finding import Finding, Ruling, Severity, State
from workers.contract.outcome import Outcome


def ledger_of(state: RunState, steps: Sequence[str], looked_at: LookedAt | None = None) -> Ledger:
    """`steps` are in the order that their kind of run gives them. Of two rulings or fixes, the later stands."""
    outcomes = list(state.outcomes(steps))
    settings = settings_of(state)
    findings = [_acknowledged(state, finding) for outcome in outcomes for finding in outcome.findings]
    comments = [] if settings.no_target_config else state.notes.get(ALLOW_COMMENTS) or []
    if former := state.notes.get(FORMER_ANCHORS):
        findings = [evolve(each, anchor=former[each.key]) if each.key in former else each for each in findings]
    if TRUSTED_COMMENTS in state.notes or (settings.trusted_ref and state.start.kind == "audit"):
        trusted = {(file, line) for file, line in state.notes.get(TRUSTED_COMMENTS) or []}
        comments = [place for place in comments if tuple(place) in trusted]
        findings = [f if (f.file, f.allowed_at) in trusted else without_allow_comment(f) for f in findings]
    return build_ledger(
        map(without_allow_comment, findings) if settings.no_target_config else findings,
        rulings=_rulings(outcomes),
        fixes={key: fix for outcome in outcomes for key, fix in outcome.fixes.items()},
        links=[link for outcome in outcomes for link in outcome.attached(Links).links],
        suppressions=settings.suppress,
        newcomers=state.notes.get(NEWCOMERS) or {},
        allow_comments=[(file, line) for file, line in comments],
        baseline=_baseline(state),
        untraced=state.notes.get(UNTRACED) or (),
        looked_at=looked_at or (lambda source, file: False),
        # A stored run's report must not change on the day that a suppression expires.
        today=date.fromisoformat(state.start.started_at[:10]),
    )


def _baseline(state: RunState) -> Baseline | None:
    """An older journal has only a flag in the place of `old_traces`."""
    baseline = state.note(BASELINE, Baseline)
    return with_old_traces(baseline) if baseline and state.notes[BASELINE].get("has_old_ranks") else baseline


def _rulings(outcomes: Sequence[Outcome]) -> dict[str, Ruling]:
    rulings: dict[str, Ruling] = {}
    for outcome in outcomes:
        for key, ruling in outcome.rulings.items():
            rulings[key] = ruling.after(rulings.get(key))
    return rulings


def _acknowledged(state: RunState, finding: Finding) -> Finding:
    if state.acknowledged and (decision := state.acknowledged.get(finding.key)):
        return evolve(finding, notes=(*finding.notes, f"acknowledged by {decision.by or 'a person'}"))
    return finding


def is_live_ugly(all_steps: Callable[[RunState], Sequence[str]], state: RunState, finding: Finding) -> bool:
    """Whether this UGLY finding is still open, in an issue that nobody has acknowledged."""
    for issue in ledger_of(state, all_steps(state)).issues:
        members = {member.key: member for member in issue.findings}
        if (member := members.get(finding.key)) and issue.is_open and issue.severity is Severity.UGLY:
            return member.state is State.OPEN and not members.keys() & state.acknowledged.keys()
    return False
