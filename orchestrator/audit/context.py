"""What the planning of an audit's steps can draw on."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, field, frozen

from orchestrator.audit.scanners import scanners_for
from orchestrator.audit.selection import selected_ordinals, skills_for
from orchestrator.audit.signals import LatestDiff, latest_change, signal_results
from orchestrator.audit.step_ids import steps_before
from orchestrator.audit.target_rules import notices_of, target_rules
from orchestrator.audit.trust import ranks_as_package
from orchestrator.engine.budget import Budget
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import Issue
from orchestrator.reports.model import SignalResult
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.session import Session
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import Inventory, take_inventory
from skills_index.catalogue import SWEEP, Phase
from skills_index.lookup import Skill
from workers.contract.job import StagedSkill
from workers.scanners.contract import Scanner
from workers.scanners.user_patterns import pattern_scanners

if TYPE_CHECKING:
    from orchestrator.review.reviewer import Reviewer
    from workers.agents.contract import Agent


@frozen(kw_only=True)
class AuditContext:
    settings: Settings
    inventory: Inventory
    change: LatestDiff | None
    signals: Sequence[SignalResult]
    skills: Mapping[str, Skill]
    scanners: Sequence[Scanner]
    reviewer: "Reviewer | None"
    tool_cache: Path
    _ledgers: dict[tuple[str, ...], tuple[Issue, ...]] = field(factory=dict, init=False)

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {file.path: file.digest for file in self.inventory.target.files}

    @property
    def sweeps_everything(self) -> bool:
        is_selected = SWEEP.ordinal in selected_ordinals(self.settings) and SWEEP.skill in self.skills
        return is_selected and not self.settings.sweep_only

    def issues_before(self, state: RunState, phase: Phase) -> tuple[Issue, ...]:
        return self.issues_in(state, steps_before(state, phase))

    def issues_in(self, state: RunState, steps: Sequence[str]) -> tuple[Issue, ...]:
        """Dozens of phases need the same ones, and those are done by now, so each ledger is built once."""
        steps = tuple(steps)
        if steps not in self._ledgers:
            self._ledgers[steps] = ledger_of(state, steps).issues
        return self._ledgers[steps]

    def staged_skill(self, phase: Phase) -> StagedSkill | None:
        if (skill := self.skills.get(phase.skill)) is None:
            return None
        return StagedSkill(name=skill.name, file=skill.path, supporting_files=skill.supporting_files)


@frozen(kw_only=True)
class Shared:
    """What the audits of one batch have in common."""

    budget: Budget | None = None
    scanners: Mapping[type[Scanner], Scanner] = field(factory=dict)
    """What is used in place of these scanners, to serve several targets at once."""


ALONE = Shared()


async def gather_context(
    session: Session,
    root: Path,
    settings: Settings,
    agent: "Agent | None",
    shared: Shared = ALONE,
    *,
    earlier_outputs: Sequence[Path] = (),
) -> AuditContext:
    pool = session.pool
    outputs = [*session.extensions.outputs, *earlier_outputs]
    inventory = await take_inventory(
        root, pool, memo_folder=session.store.cache.folder, exclude=settings.exclude, outputs=outputs
    )
    is_package = await ranks_as_package(inventory.target, settings, pool)
    rule_files = (*settings.rule_files, *await target_rules(root, settings, pool))
    target = evolve(inventory.target, is_package=is_package, rule_files=rule_files)
    inventory = evolve(inventory, target=target, notices=(*inventory.notices, *notices_of(rule_files)))
    change = await latest_change(inventory, pool)
    reviewer = None
    if agent:
        from orchestrator.review.reviewer import Reviewer

        reviewer = Reviewer(agent=agent, target=root, content_key=inventory.target.digest)
    scanners = scanners_for(settings, [*pattern_scanners(rule_files), *session.extensions.scanners])
    return AuditContext(
        settings=settings,
        inventory=inventory,
        change=change,
        signals=signal_results(inventory, change),
        skills=skills_for(settings),
        scanners=[shared.scanners.get(type(scanner), scanner) for scanner in scanners],
        reviewer=reviewer,
        tool_cache=pool.tool_cache,
    )
