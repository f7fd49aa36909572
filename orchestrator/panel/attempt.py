"""Starting a panel, and one attempt at it: epoch after epoch, from where the journal stands, until it halts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
from attrs import evolve

from orchestrator.engine import events
from orchestrator.engine.run import Run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import RunState, Stop
from orchestrator.engine.store import Store
from orchestrator.ledger.issue import Issue
from orchestrator.panel.closing import open_keys
from orchestrator.panel.epoch import EpochPlan
from orchestrator.panel.gate import Checkpoint, Decision, Gate, consult, gate_for
from orchestrator.panel.halting import halt, may_await_fix, status_of
from orchestrator.panel.notes import HALT, PRIOR, Epoch, epochs_of, save_epoch, setup_of
from orchestrator.panel.opening import open_panel, panel_agent, refuse_if_empty
from orchestrator.panel.report import panel_report
from orchestrator.panel.steps import PRIOR_EPOCH, StepKind, all_steps, review_step, step_id, steps_before, steps_in
from orchestrator.panel.surface.reading import Surface, read_surface
from orchestrator.panel.votes import reviewers_of
from orchestrator.reports.model import HaltReason
from orchestrator.reports.report import Report
from orchestrator.review.setup import budget_limits, ready_agent
from orchestrator.review.upgrade import kept_reviews, note_finished_reviews
from orchestrator.runs.ledger import ledger_of
from orchestrator.runs.notes import settings_of
from orchestrator.runs.run_summary import with_summary_stored
from orchestrator.runs.session import Extensions, Notes, Session, existing_folder, user_name
from orchestrator.target import tree_watch
from orchestrator.target.inventory import Inventory
from orchestrator.target.outputs import note_outputs, outputs_of
from sandbox.base.errors import UsageError
from sandbox.base.text import counted
from sandbox.redaction import redact
from workers.agents.contract import Agent
from workers.contract.finding import Judgement, Ruling
from workers.contract.outcome import Outcome


async def start_panel(
    repo: str | os.PathLike[str], store: Store, flags: Mapping[str, Any], extensions: Extensions, notes: Notes
) -> Report:
    async with open_panel(repo, store, flags, extensions) as opening:
        with opening.session.new_run("panel", opening.root, {**opening.notes(), **notes}) as run:
            await advance(opening.session, run, opening.surface)
            return with_summary_stored(run, panel_report(run.folder, run.state))


async def advance(session: Session, run: Run, surface: Surface | None = None) -> None:
    """A new panel's `surface` has just been read and checked, so its first epoch need not read it again."""
    root = existing_folder(run.state.start.target, "the repository")
    settings = settings_of(run.state)
    agent = panel_agent(settings, session.extensions)
    _refuse_lost_epoch(run.state)
    surface = surface or await _read_again(session, run.state, root)
    was_cut_short = not run.state.ended
    with session.attempt(run, settings, budget_limits(settings, agent)) as engine:
        run.note(HALT, None)
        if (prior_step := step_id(PRIOR_EPOCH, StepKind.REVIEW)) not in run.state.steps:
            run.record(events.StepPlanned(step=prior_step, outcome=run.state.note(PRIOR, Outcome)))
        try:
            _note_finished_reviews(run)
            _enter_epoch(run, surface)
            if inventory := surface.tree.inventory:
                note_outputs(run, root, inventory.destinations)
                _drop_unverified(run, inventory, was_cut_short=was_cut_short)
            if await ready_agent(engine, agent, settings, surface.tree.root):
                run.note(HALT, await _loop(session, engine, agent, root, surface))
        except anyio.get_cancelled_exc_class():
            run.stop(Stop.INTERRUPTED, "the run was interrupted")
            raise


def _refuse_lost_epoch(state: RunState) -> None:
    """Only the last epoch is planned again, so a finding lost from an earlier one would stay lost."""
    last = len(epochs_of(state))
    reviews = state.steps.get(review_step(last, shard=0))
    if state.damaged_at is not None and last > 1 and (reviews is None or state.damaged_at <= reviews.at):
        raise UsageError("the journal of a past epoch is damaged; start a new panel, which reuses cached results")


def _note_finished_reviews(run: Run) -> None:
    epochs = epochs_of(run.state)
    steps = steps_in(run.state, len(epochs), StepKind.REVIEW, StepKind.CLUSTER, StepKind.ADJUDICATE)
    note_finished_reviews(run, steps, epochs[-1].digest if epochs else "")


def _drop_unverified(run: Run, inventory: Inventory, *, was_cut_short: bool) -> None:
    """What a closed epoch found is kept in any case, for the next to rule on."""
    steps = steps_in(run.state, len(epochs_of(run.state)), *StepKind)
    results = [result for step in steps for result in run.state.finished(step)]
    if keys := tree_watch.unverified(run.state, results, inventory, was_cut_short=was_cut_short):
        run.record(events.StepsDropped(steps=(), void_keys=keys))


async def _read_again(session: Session, state: RunState, root: Path) -> Surface:
    """Taking the whole change back is one way to fix an issue, so once there is one, the surface may be empty."""
    setup = setup_of(state)
    surface = await read_surface(session, root, setup, settings_of(state), outputs_of(state))
    if not ledger_of(state, all_steps(state)).issues:
        refuse_if_empty(surface, setup.subject.mode)
    return surface


async def _loop(session: Session, engine: Engine, agent: Agent, root: Path, surface: Surface) -> HaltReason | None:
    """None if the run stopped for a reason that is no halting rule, which its state then holds."""
    run = engine.run
    gate = gate_for(settings_of(run.state), session.extensions.gate)
    while True:
        await _run_epoch(session, engine, agent, surface)
        if run.state.stop is Stop.WAITING:
            return None
        issues = ledger_of(run.state, all_steps(run.state)).issues
        reason = halt(status_of(engine, issues))
        if reason or engine.throttle.stops(run) or run.state.stop:
            return reason
        if gate and (await _ask_gate(run, gate, issues)).stop:
            return HaltReason.ABORTED
        reviewed, surface = surface, await _read_again(session, run.state, root)
        if not gate and surface.digest == reviewed.digest and may_await_fix(run.state, issues):
            return HaltReason.STALL
        save_epoch(run, evolve(epochs_of(run.state)[-1], closed=True))
        _enter_epoch(run, surface)


def _enter_epoch(run: Run, surface: Surface) -> None:
    """Stay in the last epoch if it can be continued. What a stale one found is kept, for the next to rule on."""
    epochs = epochs_of(run.state)
    if epochs and not epochs[-1].closed:
        if epochs[-1].digest == surface.digest:
            return
        save_epoch(run, evolve(epochs[-1], closed=True, superseded=True))
        run.tell(f"The surface changed after epoch {len(epochs)} stopped, so a new epoch reviewed it.")
    epoch = Epoch(
        number=len(epochs) + 1,
        title=surface.title,
        digest=surface.digest,
        shards=tuple(shard.files for shard in surface.shards),
        omitted=surface.omitted,
    )
    save_epoch(run, epoch)


async def _run_epoch(session: Session, engine: Engine, agent: Agent, surface: Surface) -> None:
    run = engine.run
    settings = settings_of(run.state)
    *earlier, epoch = epochs_of(run.state)
    plan = EpochPlan(
        number=epoch.number,
        setup=setup_of(run.state),
        settings=settings,
        surface=surface,
        agent=agent,
        issues=ledger_of(run.state, steps_before(run.state, epoch.number, StepKind.REVIEW)).issues,
        guidance=[line for each in earlier for line in each.guidance],
    )
    size = f"{counted(len(surface.patches), 'file')} in {counted(len(surface.shards), 'shard')}"
    run.tell(f"Epoch {epoch.number}: {counted(len(plan.setup.personas), 'persona')} on {size}.", lasting=False)
    if problem := surface.surroundings.problem:
        run.tell(f"Reviewers were not shown the functions around the change, nor their callers: {problem}")
    scans = []
    if settings.scanners or session.extensions.scanners:
        # The scanners are slow to import.
        from orchestrator.panel.scans import scan_steps

        scans = await scan_steps(engine, plan, session.extensions.scanners)
    # This epoch reads the tree as the user has left it. Only a change that a worker may have made stays on record.
    if tree_watch.change_of(run.state).excused:
        run.note(tree_watch.TREE_CHANGE, None)
    async with tree_watch.watching(engine, surface.tree.inventory) as watched:
        kept = kept_reviews(run.state, surface.digest)
        await watched.execute(kept.in_steps(plan.steps(scans), surface.tree.root), kept.in_breaker(plan.breaker()))


async def _ask_gate(run: Run, gate: Gate, issues: Sequence[Issue]) -> Decision:
    """Its dismissals and guidance are journalled even if it stops the panel, for a later `resume`."""
    epoch = epochs_of(run.state)[-1]
    checkpoint = Checkpoint(
        epoch=epoch.number,
        issues=tuple(issue for issue in issues if issue.is_open),
        reviewers=tuple(reviewers_of(run.state, epoch)),
        usage=run.state.usage,
    )
    with run.paused():
        decision = await consult(gate, checkpoint)
    _record_dismissals(run, checkpoint, decision)
    if guidance := redact(decision.guidance.strip()):
        save_epoch(run, evolve(epoch, guidance=(*epoch.guidance, guidance)))
    return decision


def _record_dismissals(run: Run, checkpoint: Checkpoint, decision: Decision) -> None:
    rulings = {
        key: Ruling(ruling=Judgement.REFUTED, reason=redact(reason.strip()), by=f"{user_name()} at the gate")
        for issue in checkpoint.issues
        if (reason := decision.dismiss.get(issue.id))
        for key in open_keys(issue)
    }
    if rulings:
        # A panel that is stopped and resumed comes to the same gate again.
        visits = len(steps_in(run.state, checkpoint.epoch, StepKind.GATE))
        step = step_id(checkpoint.epoch, StepKind.GATE, f"{visits:04}")
        run.record(events.StepPlanned(step=step, outcome=Outcome(rulings=rulings)))
