"""What the planning of an audit's steps can draw on."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve, field, frozen

from orchestrator.audit.change import Change, Span, find_change
from orchestrator.audit.history import SecretHistory
from orchestrator.audit.scanners import scanners_for
from orchestrator.audit.scope import WHOLE, Scope
from orchestrator.audit.selection import selected_ordinals, skills_for
from orchestrator.audit.signals import LatestDiff, latest_change, signal_results
from orchestrator.audit.step_ids import steps_before
from orchestrator.audit.target_rules import notices_of, target_rules
from orchestrator.audit.trust import ranks_as_package
from orchestrator.engine.budget import Budget
from orchestrator.engine.state import RunState
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports.model import SignalResult
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.session import Session
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import Inventory, exclusion, take_inventory
from orchestrator.target.snapshot import take_snapshot
from skills_index.catalogue import SWEEP, Phase
from skills_index.lookup import Skill
from workers.contract.job import StagedSkill
from workers.scanners.contract import Scanner
from workers.scanners.sbom import Sbom
from workers.scanners.user_patterns import pattern_scanners

if TYPE_CHECKING:
    from orchestrator.review.reviewer import Reviewer
    from orchestrator.review.source import Source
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
    source: "Source | None"
    """Read only for a sweep."""
    tool_cache: Path
    scope: Scope = WHOLE
    since_base: Change | None = None
    _ledgers: dict[tuple[str, ...], tuple[Issue, ...]] = field(factory=dict, init=False)

    @property
    def hashes(self) -> Mapping[str, str]:
        return self.inventory.target.digests

    @property
    def files_in_scope(self) -> Collection[str] | None:
        """None if the audit answers for all of them."""
        changed = self.since_base.files if self.since_base else None
        if file := self.scope.file:
            return [file] if changed is None or file in changed else []
        return changed

    def touches(self, path: str, lines: Span) -> bool:
        if (files := self.files_in_scope) is None:
            return True
        spans = self.since_base.touched.get(path, ()) if self.since_base else [lines]
        return path in files and any(first <= lines[1] and lines[0] <= last for first, last in spans)

    @property
    def sweeps_everything(self) -> bool:
        return (
            self.source is not None
            and SWEEP.skill in self.skills
            and not self.settings.sweep_only
            and self.scope == WHOLE
        )

    def issues_before(self, state: RunState, phase: Phase) -> tuple[Issue, ...]:
        return self.issues_in(state, steps_before(state, phase))

    def issues_in(self, state: RunState, steps: Sequence[str]) -> tuple[Issue, ...]:
        """Dozens of phases need the same ones, and those are done by now, so each ledger is built once.

        No model is asked about an issue that the audit does not answer for.
        """
        steps = tuple(steps)
        if steps not in self._ledgers:
            issues = filter(self.scope.includes, ledger_of(state, steps).issues)
            old = [BaselineState.PERSISTING] if self.since_base else []
            self._ledgers[steps] = tuple(issue for issue in issues if issue.baseline not in old)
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
    scope: Scope = WHOLE,
    earlier_outputs: Sequence[Path] = (),
) -> AuditContext:
    pool = session.pool
    outputs = [*session.extensions.outputs, *earlier_outputs]
    inventory = folder = await take_inventory(
        root, pool, memo_folder=session.store.cache.folder, exclude=settings.exclude, outputs=outputs
    )
    if scope.staged:
        inventory = await take_snapshot(pool, folder, None, exclusion(settings.exclude))
        await inventory.write_out(None)
    believed = folder.target
    if scope.base_folder:
        believed = evolve(believed, root=Path(scope.base_folder))
        inventory = evolve(inventory, copy_of=believed.root)
    is_package = await ranks_as_package(believed, settings, pool)
    rule_files = (*settings.rule_files, *await target_rules(believed.root, settings, pool))
    target = evolve(inventory.target, is_package=is_package, rule_files=rule_files)
    if scope.copy_of:
        target = evolve(target, copy_of=Path(scope.copy_of))
    inventory = evolve(inventory, target=target, notices=(*inventory.notices, *notices_of(rule_files)))
    since_base = await find_change(session, scope, settings, folder, inventory) if scope.is_change else None
    change = await latest_change(inventory, pool) if scope == WHOLE else None
    if since_base and not scope.file and (since_base.files or since_base.removed):
        change = LatestDiff("what differs from the base", since_base.diff() if agent else "")
    reviewer = source = None
    if agent:
        from orchestrator.review.reviewer import Reviewer
        from orchestrator.review.source import read_source

        if SWEEP.ordinal in selected_ordinals(settings):
            source = await read_source(inventory)
        reviewer = Reviewer(agent=agent, target=target.root, content_key=inventory.target.digest)
    extra = [*pattern_scanners(rule_files), *session.extensions.scanners]
    if settings.history and (why := _why_no_history(settings, scope)):
        inventory = evolve(inventory, notices=(*inventory.notices, f"--history was not used: {why}."))
    elif settings.history:
        extra.append(SecretHistory(scope.base, exclusion(settings.exclude)))
    scanners = scanners_for(settings, extra)
    stand_ins = dict(shared.scanners)
    if scope.is_change:
        stand_ins[Sbom] = Sbom(believed.root)
    return AuditContext(
        settings=settings,
        inventory=inventory,
        change=change,
        signals=signal_results(inventory, change),
        skills=skills_for(settings),
        scanners=[stand_ins.get(type(scanner), scanner) for scanner in scanners],
        reviewer=reviewer,
        source=source,
        tool_cache=pool.tool_cache,
        scope=scope,
        since_base=since_base,
    )


def _why_no_history(settings: Settings, scope: Scope) -> str:
    if SecretHistory.phase not in selected_ordinals(settings):
        return f"phase {SecretHistory.phase} is not selected"
    if scope.staged:
        return "--staged reads no commits, so run it without --staged"
    return "this change has no commits" if scope.base_folder else ""
