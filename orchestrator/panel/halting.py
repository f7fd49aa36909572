"""When the loop ends: a pure function, in which an open UGLY outranks every other reason."""

from attrs import frozen

from orchestrator.reports.model import HaltReason


@frozen(kw_only=True)
class Standing:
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


def halt(standing: Standing) -> HaltReason | None:
    """None to go on."""
    if standing.open_ugly:
        return HaltReason.ESCALATE_UGLY
    if not standing.blockers and standing.covered and standing.approvals >= standing.quorum:
        return HaltReason.CONVERGED
    if standing.out_of_budget:
        return HaltReason.BUDGET
    if standing.epochs_left <= 0:
        return HaltReason.EPOCH
    if standing.blockers and standing.quiet_epochs >= standing.patience:
        return HaltReason.STALL
    return None
