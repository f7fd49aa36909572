"""The order of phases, and the order in which rulings count."""

from itertools import permutations

import pytest

from orchestrator.audit import step_ids
from orchestrator.engine import events
from orchestrator.engine.state import RunState
from orchestrator.panel import steps
from orchestrator.panel.steps import StepKind
from orchestrator.runs.ledger import ledger_of
from skills_index.catalogue import PHASES, PhaseRole, all_needs, ordinals_with
from workers.contract.finding import Finding, Judgement, Ruling, Severity, State
from workers.contract.outcome import Outcome

FINDING = Finding(title="The lock is never released", severity=Severity.BLOCKER)


def test_needs_point_backwards_and_cover_whoever_briefs_a_phase():
    assert all(need < phase.ordinal for phase in PHASES for need in phase.needs)
    assert all(set(phase.briefed_by) <= all_needs(phase.ordinal) for phase in PHASES)
    assert all(map(ordinals_with, PhaseRole))


@pytest.mark.parametrize(
    ("all_steps", "in_order"),
    [
        (step_ids.all_steps, ["21.ruff", "30.\N{LATIN SMALL LETTER E WITH ACUTE}tude", "30.~", "69.~"]),
        (
            steps.all_steps,
            [
                steps.review_step(9999, 0),
                steps.step_id(9999, StepKind.ADJUDICATE),
                steps.step_id(10_000, StepKind.SETTLE),
                steps.step_id(10_000, StepKind.GATE),
            ],
        ),
    ],
    ids=["audit", "panel"],
)
def test_the_last_sure_ruling_stands_however_ids_sort_and_steps_raced(all_steps, in_order):
    judgements = (Judgement.CONFIRMED, Judgement.REFUTED, Judgement.UNSURE)
    rulings = [Outcome(rulings={FINDING.key: Ruling(ruling=each, reason="Read it.")}) for each in judgements]
    for history in permutations(zip(in_order, [Outcome(findings=(FINDING,)), *rulings], strict=True)):
        state = RunState(events.RunStarted(run_id="", kind="", target="", started_at="2030-01-01", version=""))
        for step, outcome in history:
            state.apply(events.StepPlanned(step=step, outcome=outcome))
        assert [issue.state for issue in ledger_of(state, all_steps(state)).issues] == [State.REFUTED]
