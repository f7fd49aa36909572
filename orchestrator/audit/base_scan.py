"""The baseline of a change: what the same scanners, rules and settings find in its base. No model reads the base."""

import math
from functools import partial

from attrs import evolve

from orchestrator.audit.change import Change
from orchestrator.audit.context import AuditContext
from orchestrator.audit.former_anchors import find_former_anchors
from orchestrator.audit.history import SecretHistory
from orchestrator.audit.plan import plan_audit
from orchestrator.audit.scope import WHOLE
from orchestrator.audit.signals import signal_results
from orchestrator.audit.step_ids import all_steps, part_of
from orchestrator.engine import events
from orchestrator.engine.budget import Limits
from orchestrator.engine.run import Run
from orchestrator.ledger.baseline import Baseline
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.notes import FORMER_ANCHORS, SETTINGS
from orchestrator.runs.session import Session
from orchestrator.target.tree_watch import watching
from sandbox.base.text import some
from skills_index.catalogue import PHASES, PhaseRole
from workers.contract.outcome import Outcome, Status

_DIFF_REVIEWS = tuple(phase.skill for phase in PHASES if phase.role is PhaseRole.DIFF_REVIEW)


async def scan_base(session: Session, run: Run, context: AuditContext, change: Change) -> Baseline:
    """Its results go to the cache, so that neither `resume` nor the next change on this base repeats them."""
    base = _context_of_base(context, change)
    if not all(type(scanner).__module__.startswith("workers.") for scanner in base.scanners):
        # Somebody else's scanner may read the files while it chooses among them.
        await base.inventory.write_out(None)
    with session.unstored_attempt("audit", base.settings, Limits(), partial(_pass_on, run)) as engine:
        inner = engine.run
        inner.note(SETTINGS, base.settings)
        # The time budget is that of the audit itself, whose scope this runs in.
        async with watching(evolve(engine, time_budget=math.inf), base.inventory) as watched:
            await watched.execute(plan_audit(base, inner.folder, imported=Outcome()))
        inner.note(FORMER_ANCHORS, await find_former_anchors(session, inner.state, base.inventory))
    steps = all_steps(inner.state)
    failed = [
        part_of(step) for step in steps if any(each.status is Status.FAILED for each in inner.state.outcomes([step]))
    ]
    if failed:
        run.tell(f"{some(failed)} failed on the base, so old issues may have been taken for new ones.")
    has_others = bool(context.reviewer or context.settings.imports)
    return Baseline(
        issues=ledger_of(inner.state, steps).issues,
        touched=change.touched if has_others else None,
        # The review of the diff speaks of the change, even where it cites code that a removed guard has left open.
        scanners=(*(scanner.name for scanner in context.scanners), *_DIFF_REVIEWS),
    )


def _pass_on(run: Run, event: events.Event) -> None:
    """The user sees no job of the base, but should know what one of them is waiting for."""
    if isinstance(event, events.Notice) and not event.lasting:
        run.tell(event.text, lasting=False)


def _context_of_base(context: AuditContext, change: Change) -> AuditContext:
    """The base's tests are not run, nor its history read, so what those find is always the change's."""
    ours = context.inventory.target
    target = evolve(change.base.target, is_package=ours.is_package, rule_files=ours.rule_files)
    return evolve(
        context,
        settings=evolve(context.settings, agent=None, trusted_ref=None, allow_local_test_execution=False),
        inventory=evolve(change.base, target=target),
        signals=signal_results(change.base, context.change),
        scanners=[
            scanner
            for scanner in context.scanners
            if not (PHASES[scanner.phase - 1].runs_target_code or isinstance(scanner, SecretHistory))
        ],
        reviewer=None,
        scope=WHOLE,
        since_base=None,
    )
