"""When the loop ends. `halt` is a pure function, in which an open UGLY outranks every other reason."""

from collections.abc import Sequence

from attrs import frozen

from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import RunState, Stop
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.panel.notes import epochs_left, epochs_of
from orchestrator.panel.steps import PRIOR_EPOCH, raised_in
from orchestrator.panel.votes import YES, coverage_of, reviewers_of
from orchestrator.reports.model import HaltReason
from orchestrator.runs.notes import settings_of
from workers.contract.finding import Judgement, Severity


@frozen(kw_only=True)
class PanelStatus:
    """Where a panel stands after an epoch, or after as much of one as could run."""

    open_ugly: bool
    """An UGLY is open, and nobody has chosen to go on past it."""
    blockers: int
    """Open issues at BLOCKER or above."""
    covered: bool
    """No source went unreviewed."""
    approvals: int
    quorum: int
    out_of_budget: bool
    epochs_left: int
    quiet_epochs: int
    """How many in a row, up to this one, raised no new BLOCKER or UGLY issue."""
    patience: int


def halt(status: PanelStatus) -> HaltReason | None:
    """None to go on."""
    if status.open_ugly:
        return HaltReason.ESCALATE_UGLY
    if not status.blockers and status.covered and status.approvals >= status.quorum:
        return HaltReason.CONVERGED
    if status.out_of_budget:
        return HaltReason.BUDGET
    if status.epochs_left <= 0:
        return HaltReason.EPOCH
    if status.blockers and status.quiet_epochs >= status.patience:
        return HaltReason.STALL
    return None


def status_of(engine: Engine, issues: Sequence[Issue]) -> PanelStatus:
    state = engine.run.state
    settings, epochs = settings_of(state), epochs_of(state)
    reviewers = reviewers_of(state, epochs[-1])
    still_open = [issue for issue in issues if issue.is_open]
    return PanelStatus(
        open_ugly=not settings.keep_going and any(_is_unacknowledged_ugly(state, issue) for issue in still_open),
        blockers=sum(map(_blocks, still_open)),
        covered=not any(omission.reason.is_gap for omission in coverage_of(state, epochs[-1]).omitted),
        approvals=sum(reviewer.vote == YES for reviewer in reviewers),
        quorum=settings.quorum or len(reviewers),
        out_of_budget=_is_out_of_budget(engine),
        epochs_left=epochs_left(epochs, settings),
        quiet_epochs=len(epochs) - _last_discovery(state, issues, len(epochs)),
        patience=settings.stall_patience or 1,
    )


def may_await_fix(state: RunState, issues: Sequence[Issue]) -> bool:
    """Whether another epoch on the same code could only end as this one has, and the user did not ask for one."""
    settings = settings_of(state)
    rulings = (issue.ruling for issue in issues if issue.is_open and _blocks(issue))
    return (
        settings.max_epochs is None
        and settings.stall_patience is None
        and all(reviewer.vote for reviewer in reviewers_of(state, epochs_of(state)[-1]))
        and any(ruling and ruling.ruling is Judgement.CONFIRMED for ruling in rulings)
    )


def _is_unacknowledged_ugly(state: RunState, issue: Issue) -> bool:
    return issue.severity is Severity.UGLY and not any(member.key in state.acknowledged for member in issue.findings)


def _blocks(issue: Issue) -> bool:
    """A baseline excuses a BLOCKER, and never an UGLY."""
    if issue.severity is Severity.BLOCKER:
        return issue.baseline is not BaselineState.PERSISTING
    return issue.severity is Severity.UGLY


def _is_out_of_budget(engine: Engine) -> bool:
    limits, spent = engine.budget.limits, engine.budget.spent
    return (
        engine.run.state.stop is Stop.BUDGET
        or spent.tokens >= limits.tokens
        or spent.cost_usd >= limits.cost_usd
        or engine.run.elapsed >= engine.time_budget
    )


def _last_discovery(state: RunState, issues: Sequence[Issue], last_epoch: int) -> int:
    """The latest epoch in which some issue first became a BLOCKER or an UGLY. Prior issues are new in the first."""
    epoch_of = {key: number for number in range(PRIOR_EPOCH, last_epoch + 1) for key in raised_in(state, number)}
    latest = 1
    for issue in issues:
        serious = [member for member in issue.findings if member.rating >= Severity.BLOCKER]
        first = min((epoch_of.get(member.key, PRIOR_EPOCH) for member in serious), default=PRIOR_EPOCH)
        latest = max(latest, first)
    return latest
