"""Starting an audit, and one attempt at it: take stock, and run what is not done."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from orchestrator.audit.advisories import fetch_advisories
from orchestrator.audit.base_scan import scan_base
from orchestrator.audit.context import ALONE, AuditContext, Shared, gather_context
from orchestrator.audit.former_anchors import find_former_anchors
from orchestrator.audit.imports import read_imports
from orchestrator.audit.lost_traces import lost_traces
from orchestrator.audit.newcomers import find_newcomers
from orchestrator.audit.opening import folder_of, open_audit
from orchestrator.audit.plan import plan_audit
from orchestrator.audit.report import audit_report
from orchestrator.audit.scanners import scanners_for
from orchestrator.audit.scope import SCOPE, WHOLE, scope_of
from orchestrator.audit.selection import selected_ordinals, skills_for, with_environment_roots
from orchestrator.audit.step_ids import CLOSING, LATE_CHECK, all_steps, part_of, step_id
from orchestrator.audit.target_summary import record_target_summary, summarise, target_summary_of
from orchestrator.audit.trust import comments_kept, trusted_comments
from orchestrator.engine import events
from orchestrator.engine.plan import Breaker
from orchestrator.engine.run import Run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import Stop
from orchestrator.engine.store import Store
from orchestrator.ledger.ledger import load_baseline
from orchestrator.reports.report import Report
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.review.upgrade import kept_reviews, note_finished_reviews
from orchestrator.runs.ledger import is_live_ugly
from orchestrator.runs.notes import (
    ALLOW_COMMENTS,
    BASELINE,
    FORMER_ANCHORS,
    NEWCOMERS,
    SETTINGS,
    TRUSTED_COMMENTS,
    UNTRACED,
    settings_of,
)
from orchestrator.runs.run_summary import with_summary_stored
from orchestrator.runs.session import Extensions, Notes, Session
from orchestrator.settings.table import Settings
from orchestrator.target.inventory import Inventory, exclusion
from orchestrator.target.outputs import note_outputs, outputs_of
from orchestrator.target.tree_watch import TREE_CHANGE, change_of, unverified, watching
from skills_index.catalogue import SWEEP
from workers.contract.outcome import Outcome

if TYPE_CHECKING:
    from workers.agents.contract import Agent

_IMPORTED = "imported"


async def start_audit(
    path: str | os.PathLike[str], store: Store, flags: Mapping[str, Any], extensions: Extensions, notes: Notes
) -> Report:
    async with open_audit(path, store, flags, extensions) as opening:
        scoped = notes if opening.scope == WHOLE else {**notes, SCOPE: opening.scope}
        return await new_audit(opening.session, opening.target, opening.settings, scoped)


async def new_audit(session: Session, root: Path, settings: Settings, notes: Notes) -> Report:
    with session.new_run("audit", root, {**opening_notes(root, settings, session.extensions), **notes}) as run:
        await advance(session, run)
        return with_summary_stored(run, audit_report(run.folder, run.state))


def opening_notes(root: Path, settings: Settings, extensions: Extensions) -> dict[str, object]:
    """Check the options, and read the files that they name, so that a run never depends on them again."""
    settings = evolve(settings, skill_root=with_environment_roots(settings.skill_root))
    _check_options(settings, extensions)
    return {
        SETTINGS: settings,
        BASELINE: load_baseline(Path(settings.baseline)) if settings.baseline else None,
        _IMPORTED: read_imports(settings.imports, root),
    }


def _check_options(settings: Settings, extensions: Extensions) -> None:
    """Each of these raises `UsageError` for a bad option. Here that happens before there is a run to leave behind."""
    selected_ordinals(settings)
    exclusion(settings.exclude)
    skills_for(settings)
    scanners_for(settings, extensions.scanners)
    budget_limits(settings, agent_for(settings, extensions))


async def advance(session: Session, run: Run, checkout: Path | None = None, shared: Shared = ALONE) -> None:
    """`checkout` is where the files are, if not under the target's name: a clone, or a copy on another machine."""
    root = folder_of(checkout or Path(run.state.start.target), scope_of(run.state), session.pool)
    settings = settings_of(run.state)
    agent = agent_for(settings, session.extensions)
    was_cut_short = not run.state.ended
    with session.attempt(run, settings, budget_limits(settings, agent), shared.budget) as engine:
        context = None
        with engine.within_time_budget():
            if agent is None or await ready_agent(engine, agent, settings, root):
                context = await _take_stock(session, engine, root, agent, shared)
        if context is None:
            return
        _make_up_for_change(run, context.inventory, was_cut_short=was_cut_short)
        kept = kept_reviews(run.state, context.inventory.target.digest)
        breaker = kept.in_breaker(_breaker(context))
        # Retrying a failed phase first would spend, and could replace the very result that holds the UGLY.
        if ugly := breaker.standing(run.state):
            run.stop(Stop.UGLY, ugly.title)
            return
        imported = run.state.note(_IMPORTED, Outcome) or Outcome()
        # The first release made one call for the whole of this phase.
        is_swept = kept.stands(step_id(SWEEP.ordinal, CLOSING), run.state)
        steps = plan_audit(context, run.folder, imported=imported, with_sweep=not is_swept)
        async with watching(engine, context.inventory) as watched:
            await watched.execute(kept.in_steps(steps, context.inventory.target.root), breaker)
            run.note(UNTRACED, lost_traces(run, context) or None)
            run.note(FORMER_ANCHORS, await find_former_anchors(session, run.state, context.inventory))
            newcomers = await find_newcomers(run.state, context.inventory, engine.pool, session.store.cache.folder)
            run.note(NEWCOMERS, newcomers or None)


async def _take_stock(
    session: Session, engine: Engine, root: Path, agent: "Agent | None", shared: Shared
) -> AuditContext:
    """Look at the target as it is now, and journal what a report must know of it."""
    run, settings = engine.run, settings_of(engine.run.state)
    context = await gather_context(
        session, root, settings, agent, shared, scope=scope_of(run.state), earlier_outputs=outputs_of(run.state)
    )
    inventory = context.inventory
    note_outputs(run, root, inventory.destinations)
    if settings.fetch_advisories:
        for problem in await fetch_advisories(context):
            run.tell(problem)
    if settings.trusted_ref:
        run.note(TRUSTED_COMMENTS, await trusted_comments(inventory, settings.trusted_ref, engine.pool))
    elif context.since_base:
        run.note(TRUSTED_COMMENTS, comments_kept(inventory, context.since_base.base.target.read))
    if agent:
        reviews = [step for step in run.state.steps if part_of(step) in (CLOSING, LATE_CHECK)]
        note_finished_reviews(run, reviews, target_summary_of(run.state).digest)
    record_target_summary(run, summarise(context))
    run.note(ALLOW_COMMENTS, [list(place) for place in inventory.allow_comments])
    if context.since_base:
        run.note(BASELINE, await scan_base(session, run, context, context.since_base))
    return context


def _make_up_for_change(run: Run, inventory: Inventory, *, was_cut_short: bool) -> None:
    if keys := unverified(run.state, run.state.results.values(), inventory, was_cut_short=was_cut_short):
        run.record(events.StepsDropped(steps=tuple(run.state.steps), void_keys=keys))
    if not (change := change_of(run.state)).excused:
        run.tell(f"{next(change.gaps())} The run was then resumed on the tree as it stood.")
    run.note(TREE_CHANGE, None)


def _breaker(context: AuditContext) -> Breaker:
    return Breaker(
        is_live=partial(is_live_ugly, all_steps),
        second_look=context.reviewer.second_look if context.reviewer else None,
        confirm_all=context.settings.confirm_ugly,
        keep_going=context.settings.keep_going,
    )
