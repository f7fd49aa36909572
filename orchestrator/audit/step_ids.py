"""The ids of an audit's steps, such as `21.ruff`: an ordinal, then a part of that phase. They sort by phase."""

from collections.abc import Iterable

from orchestrator.audit import roles
from orchestrator.audit.needs import all_needs
from orchestrator.engine.state import RunState
from skills_index.catalogue import Phase

CLOSING = "~"
"""The last part of each phase: its review, or whatever stands for it. The name sorts after any scanner's."""


def step_id(ordinal: int, part: str) -> str:
    return f"{ordinal:02}.{part}"


IMPORTS_STEP = step_id(roles.IMPORTS, "import")


def ordinal_of(step: str) -> int:
    return int(step.partition(".")[0])


def part_of(step: str) -> str:
    return step.partition(".")[2]


def steps_of(state: RunState, ordinals: Iterable[int]) -> list[str]:
    wanted = set(ordinals)
    return sorted(step for step in state.steps if ordinal_of(step) in wanted)


def steps_before(state: RunState, phase: Phase) -> list[str]:
    """The steps whose outcomes a phase may read: the imports, and those of the phases that it needs."""
    return steps_of(state, {roles.IMPORTS, *all_needs(phase.ordinal)})
