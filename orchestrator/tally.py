"""From a run's state to its ledger, and to the parts of a report that every kind of run has."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from typing import Any

from attrs import evolve

from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.baseline import LookedAt
from orchestrator.ledger.ledger import Baseline, Ledger, build_ledger
from orchestrator.reports.model import HaltReason, JobTrace
from orchestrator.settings.table import Settings
from workers.finding import Finding, Judgement, Ruling, Severity, State
from workers.outcome import Outcome, Reason, Status

SETTINGS, BASELINE, ALLOW_COMMENTS = "settings", "baseline", "allow_comments"
TRUSTED_COMMENTS = "trusted_comments"
"""Topics of the notes that these functions read."""

_HALTS = {Stop.UGLY: HaltReason.ESCALATE_UGLY, Stop.BUDGET: HaltReason.BUDGET}
_NEXT_STEPS = {
    Stop.BUDGET: "resume with a larger --token-budget, --cost-budget or --time-budget",
    Stop.AGENT_UNAVAILABLE: "then resume",
    Stop.TARGET_UNAVAILABLE: "then resume",
    Stop.INTERRUPTED: "resume it",
}


def settings_of(state: RunState) -> Settings:
    return state.note(SETTINGS, Settings) or Settings()


def ledger_of(state: RunState, steps: Iterable[str] | None = None, looked_at: LookedAt | None = None) -> Ledger:
    """The ledger of some steps, or of all. Step ids sort in the order of the plan, and a later ruling stands."""
    outcomes = list(state.outcomes(sorted(state.steps if steps is None else steps)))
    settings = settings_of(state)
    findings = [_acknowledged(state, finding) for outcome in outcomes for finding in outcome.findings]
    comments = [] if settings.no_target_config else state.notes.get(ALLOW_COMMENTS) or []
    if settings.trusted_ref and state.start.kind == "audit":
        trusted = {(file, line) for file, line in state.notes.get(TRUSTED_COMMENTS) or []}
        comments = [place for place in comments if tuple(place) in trusted]
        findings = [f if (f.file, f.allowed_at) in trusted else without_allow_comment(f) for f in findings]
    return build_ledger(
        map(without_allow_comment, findings) if settings.no_target_config else findings,
        rulings=_rulings(outcomes),
        fixes={key: fix for outcome in outcomes for key, fix in outcome.fixes.items()},
        links=[(one, other) for outcome in outcomes for one, other in outcome.data.get("links", ())],
        suppressions=settings.suppress,
        allow_comments=[(file, line) for file, line in comments],
        baseline=state.note(BASELINE, Baseline),
        looked_at=looked_at or (lambda source, file: False),
        # A stored run's report must not change on the day that a suppression expires.
        today=date.fromisoformat(state.start.started_at[:10]),
    )


def without_allow_comment(finding: Finding) -> Finding:
    return evolve(finding, allowed_at=None, suppression=None) if finding.allowed_at else finding


def _rulings(outcomes: Sequence[Outcome]) -> dict[str, Ruling]:
    rulings: dict[str, Ruling] = {}
    for outcome in outcomes:
        for key, ruling in outcome.rulings.items():
            if ruling.ruling is not Judgement.UNSURE or key not in rulings:
                rulings[key] = ruling
    return rulings


def _acknowledged(state: RunState, finding: Finding) -> Finding:
    if state.acknowledged and (decision := state.acknowledged.get(finding.key)):
        return evolve(finding, notes=(*finding.notes, f"acknowledged by {decision.by or 'a person'}"))
    return finding


def is_live_ugly(state: RunState, finding: Finding) -> bool:
    """Whether this UGLY finding is still open, in an issue that nobody has acknowledged."""
    for issue in ledger_of(state).issues:
        members = {member.key: member for member in issue.findings}
        if (member := members.get(finding.key)) and issue.is_open and issue.severity is Severity.UGLY:
            return member.state is State.OPEN and not members.keys() & state.acknowledged.keys()
    return False


def halt_reason(state: RunState) -> HaltReason | None:
    return None if state.stop is None else _HALTS.get(state.stop, HaltReason.ABORTED)


def pending_reason(state: RunState) -> Reason:
    reasons = {Stop.BUDGET: Reason.BUDGET_EXHAUSTED, Stop.AGENT_UNAVAILABLE: Reason.AGENT_UNAVAILABLE, None: None}
    return reasons.get(state.stop) or Reason.RUN_STOPPED


def why_stopped(state: RunState) -> str:
    """The cause and the way on, for a run with pending work."""
    if state.stop is None:
        return "the run has not finished" if state.is_intact else "a line of the journal is damaged; resume it"
    if state.stop is Stop.UGLY:
        return "an UGLY issue stopped the run; resume with --acknowledge ID or --keep-going"
    return f"{state.stop_detail}; {_NEXT_STEPS[state.stop]}"


def common_fields(folder: RunFolder, state: RunState, ledger: Ledger, notices: Iterable[str] = ()) -> dict[str, Any]:
    """Keyword arguments for `Report`."""
    settings = settings_of(state)
    said = (notice for outcome in state.outcomes(sorted(state.steps)) for notice in outcome.notices)
    return {
        "run_id": state.start.run_id,
        "kind": state.start.kind,
        "target": state.start.target,
        "started_at": state.start.started_at,
        "seconds": state.elapsed,
        "fail_on": settings.fail_on,
        "isolation": state.isolation,
        "agent": settings.agent,
        "notices": tuple(dict.fromkeys([*settings.notices, *state.notices, *notices, *said])),
        "usage": state.usage,
        "issues": ledger.issues,
        "vanished": ledger.vanished,
        "suppressions": ledger.suppressions,
        "jobs": tuple(_traces(folder, state)),
    }


def _traces(folder: RunFolder, state: RunState) -> Iterable[JobTrace]:
    for job in (job for step in sorted(state.steps) for job in state.steps[step].jobs):
        trace = partial(JobTrace, id=job.id, source=job.source)
        if (result := state.result_of(job)) is None:
            yield trace(status=Status.PENDING, reason=pending_reason(state))
            continue
        yield trace(
            status=result.outcome.status,
            reason=result.outcome.reason,
            detail=result.outcome.detail,
            started=round(max(0.0, result.at - result.seconds), 3),
            seconds=result.seconds,
            cached=result.cached,
            usage=result.usage,
            artifacts=tuple(str(folder.keepsakes(job.id) / name) for name in result.outcome.artifacts),
        )
