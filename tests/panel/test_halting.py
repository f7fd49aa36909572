"""Properties of the halting function."""

from attrs import evolve
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.panel.halting import PanelStatus, halt

few = st.integers(0, 3)
standings = st.builds(
    PanelStatus,
    open_ugly=st.booleans(),
    blockers=few,
    covered=st.booleans(),
    approvals=few,
    quorum=st.integers(1, 3),
    out_of_budget=st.booleans(),
    epochs_left=few,
    quiet_epochs=few,
    patience=st.integers(1, 3),
)
GOING_ON = PanelStatus(
    open_ugly=False,
    blockers=1,
    covered=True,
    approvals=3,
    quorum=3,
    out_of_budget=False,
    epochs_left=1,
    quiet_epochs=0,
    patience=1,
)


@given(standings)
def test_an_open_ugly_comes_first_and_nothing_else_escalates(standing):
    assert (halt(standing) == "ESCALATE_UGLY") == standing.open_ugly


@settings(max_examples=300)
@given(standings)
@example(evolve(GOING_ON, blockers=0, out_of_budget=True, epochs_left=0))
def test_convergence_takes_coverage_a_quorum_and_no_blocker(standing):
    earned = (
        not (standing.open_ugly or standing.blockers) and standing.covered and standing.approvals >= standing.quorum
    )
    assert (halt(standing) == "CONVERGED") == earned


@given(standings)
def test_the_loop_is_bounded(standing):
    assert halt(evolve(standing, epochs_left=0))
    assert halt(evolve(standing, out_of_budget=True))


def test_budget_outranks_the_last_epoch_which_outranks_a_stall():
    stalled = evolve(GOING_ON, quiet_epochs=1)
    last = evolve(stalled, epochs_left=0)
    reasons = map(halt, (GOING_ON, stalled, last, evolve(last, out_of_budget=True)))
    assert list(reasons) == [None, "STALL", "EPOCH", "BUDGET"]
    assert halt(evolve(stalled, blockers=0, approvals=0)) is None
