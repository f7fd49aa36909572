"""Starting an audit, and one attempt at it: take stock, run what is not done, check that nothing has changed."""

from pathlib import Path

from attrs import evolve

from orchestrator import tally
from orchestrator.audit.context import AuditContext
from orchestrator.audit.imports import read_imports
from orchestrator.audit.inventory import exclusion, take_inventory
from orchestrator.audit.plan import plan_audit
from orchestrator.audit.report import SURVEY, Survey
from orchestrator.audit.scanners import scanners_for
from orchestrator.audit.selection import selected_ordinals, skills_for, with_environment_roots
from orchestrator.audit.signals import latest_change, signal_results
from orchestrator.audit.trust import trusted_comments
from orchestrator.engine import events
from orchestrator.engine.plan import Breaker, Step
from orchestrator.engine.run import Run
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.ledger import load_baseline
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.session import Extensions, Session, existing_folder
from orchestrator.settings.table import Settings
from orchestrator.tree_watch import TREE_CHANGE, check_target
from workers.outcome import Outcome

_IMPORTED = "imported"


def opening_notes(root: Path, settings: Settings, extensions: Extensions) -> dict[str, object]:
    """Check the options, and read the files that they name, so that a run never depends on them again."""
    settings = evolve(settings, skill_root=with_environment_roots(settings.skill_root))
    selected_ordinals(settings)
    exclusion(settings.exclude)
    skills_for(settings)
    scanners_for(settings, extensions.scanners)
    budget_limits(settings, agent_for(settings, extensions))
    return {
        tally.SETTINGS: settings,
        tally.BASELINE: load_baseline(Path(settings.baseline)) if settings.baseline else None,
        _IMPORTED: read_imports(settings.imports, root),
    }


async def advance(session: Session, run: Run) -> None:
    root, settings = existing_folder(session.checkout or run.state.start.target), tally.settings_of(run.state)
    agent = agent_for(settings, session.extensions)
    with session.attempt(run, settings, budget_limits(settings, agent)) as engine:
        if agent and not await ready_agent(engine, agent, settings, root):
            return
        imported = run.state.note(_IMPORTED, Outcome) or Outcome()
        context, survey, steps = await prepare(session, run.folder, root, settings, imported)
        _take_stock(run, context, survey)
        if settings.trusted_ref:
            run.note(
                tally.TRUSTED_COMMENTS, await trusted_comments(context.inventory, settings.trusted_ref, engine.pool)
            )
        try:
            await engine.execute(steps, _breaker(context))
        finally:
            await check_target(engine, root, context.inventory.fingerprint)


async def prepare(
    session: Session, folder: RunFolder, root: Path, settings: Settings, imported: Outcome
) -> tuple[AuditContext, Survey, list[Step]]:
    pool = session.pool
    inventory = await take_inventory(root, pool, memo_folder=session.store.cache.folder, exclude=settings.exclude)
    change = await latest_change(inventory, pool)
    signals = signal_results(inventory, change)
    reviewer = None
    if agent := agent_for(settings, session.extensions):
        from orchestrator.review.reviewer import Reviewer

        reviewer = Reviewer(agent=agent, target=root, content_key=inventory.target.digest)
    context = AuditContext(
        settings=settings, inventory=inventory, skills=skills_for(settings), change=change, reviewer=reviewer
    )
    scanners = scanners_for(settings, session.extensions.scanners)
    steps = plan_audit(
        context,
        scanners=[session.shared_scanners.get(type(each), each) for each in scanners],
        signals=[name for name, signal in signals.items() if signal.evidence],
        imported=imported,
        folder=folder,
        tool_cache=pool.tool_cache,
    )
    empty = [] if inventory.target.files else ["The target has no text file in scope, so no code was looked at."]
    survey = Survey(
        digest=inventory.target.digest,
        omitted=inventory.target.omitted,
        signals=tuple(signals.values()),
        notices=(*inventory.notices, *empty),
    )
    return context, survey, steps


def _take_stock(run: Run, context: AuditContext, survey: Survey) -> None:
    earlier = run.state.note(SURVEY, Survey)
    if earlier and earlier.digest != survey.digest:
        run.record(events.StepsDropped(steps=tuple(run.state.steps)))
        run.tell("The target changed since this run stopped; the jobs that had gone stale were run again.")
    run.note(SURVEY, survey)
    run.note(tally.ALLOW_COMMENTS, [list(place) for place in context.inventory.allow_comments])
    run.note(TREE_CHANGE, None)


def _breaker(context: AuditContext) -> Breaker:
    return Breaker(
        is_live=tally.is_live_ugly,
        second_look=context.reviewer.second_look if context.reviewer else None,
        confirm_all=context.settings.confirm_ugly,
        keep_going=context.settings.keep_going,
    )
