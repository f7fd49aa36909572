"""What the planning of an audit's steps can draw on."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from attrs import field, frozen

from orchestrator.audit.inventory import Inventory
from orchestrator.audit.needs import all_needs
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.settings.table import Settings
from orchestrator.tally import ledger_of
from skills_index.catalogue import Phase
from skills_index.lookup import Skill
from workers.contract import StagedSkill

if TYPE_CHECKING:
    from orchestrator.review.reviewer import Reviewer

CLOSING = "~"
"""The last step of each phase: its review, or whatever stands for it. The name sorts after any scanner's."""
IMPORTS_STEP = "00.import"
"""Findings from outside come before phase 1, so that the phases which rule on issues see them too."""


@frozen(kw_only=True)
class AuditContext:
    settings: Settings
    inventory: Inventory
    skills: Mapping[str, Skill]
    change: tuple[str, str] | None
    reviewer: "Reviewer | None"
    _ledgers: dict[tuple[str, ...], tuple[Issue, ...]] = field(factory=dict, init=False)

    def issues_before(self, state: RunState, phase: Phase) -> tuple[Issue, ...]:
        """Dozens of phases need the same ones, and those are done by now, so each ledger is built once."""
        steps = tuple(steps_before(state, phase))
        if steps not in self._ledgers:
            self._ledgers[steps] = ledger_of(state, steps).issues
        return self._ledgers[steps]

    def staged_skill(self, phase: Phase) -> StagedSkill:
        skill = self.skills[phase.skill]
        return StagedSkill(name=skill.name, file=skill.path, supporting_files=skill.supporting_files)


def step_id(ordinal: int, part: str) -> str:
    return f"{ordinal:02}.{part}"


def ordinal_of(step: str) -> int:
    return int(step[:2])


def steps_of(state: RunState, ordinals: Iterable[int]) -> list[str]:
    wanted = set(ordinals)
    return sorted(step for step in state.steps if ordinal_of(step) in wanted)


def steps_before(state: RunState, phase: Phase) -> list[str]:
    """The steps whose outcomes a phase may read: the imports, and those of the phases that it needs."""
    return steps_of(state, {0, *all_needs(phase.ordinal)})
