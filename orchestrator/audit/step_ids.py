"""The ids of an audit's steps, such as `21.ruff`: an ordinal, then a part of that phase."""

from collections.abc import Iterable

from orchestrator.engine.state import RunState
from skills_index.catalogue import Phase, all_needs

CLOSING = "~"
"""The last part of each phase: its review, or whatever stands for it."""
LATE_CHECK = "adjudication"
"""A part that follows the closing one, and rules on the issues that no checking phase has seen."""
UNITS = "units"
"""The part of the sweep that divides the source."""
PREPARATION = "map-"
"""Begins a part that only works for the reviewers. The ledger and the phase's status leave it out."""
_BEFORE_THE_FIRST_PHASE = 0


def step_id(ordinal: int, part: str) -> str:
    return f"{ordinal:02}.{part}"


IMPORTS_STEP = step_id(_BEFORE_THE_FIRST_PHASE, "import")
"""Findings from outside come first, so that the phases which rule on issues see them too."""


def ordinal_of(step: str) -> int:
    return int(step.partition(".")[0])


def part_of(step: str) -> str:
    return step.partition(".")[2]


def all_steps(state: RunState) -> list[str]:
    """By phase, and in each the scanners before the closing step. Of two rulings on a finding, the later stands."""
    steps = (step for step in state.steps if not part_of(step).startswith(PREPARATION))
    return sorted(steps, key=lambda step: (ordinal_of(step), part_of(step) == CLOSING, part_of(step)))


def steps_of(state: RunState, ordinals: Iterable[int]) -> list[str]:
    wanted = set(ordinals)
    return [step for step in all_steps(state) if ordinal_of(step) in wanted]


def steps_before(state: RunState, phase: Phase) -> list[str]:
    """The steps whose outcomes a phase may read: the imports, and those of the phases that it needs."""
    return steps_of(state, {_BEFORE_THE_FIRST_PHASE, *all_needs(phase.ordinal)})
