"""One attempt at a panel: epoch after epoch, from wherever the journal says that it stands, until it halts."""

from collections.abc import Sequence
from pathlib import Path

import anyio
from attrs import evolve

from orchestrator import tally, tree_watch
from orchestrator.engine import events
from orchestrator.engine.run import Run
from orchestrator.engine.scheduler import Engine
from orchestrator.engine.state import RunState, Stop
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.lifecycle import user_name
from orchestrator.panel import minutes
from orchestrator.panel.attendance import coverage_of, reviewers_of
from orchestrator.panel.epoch import Sitting, open_keys
from orchestrator.panel.gate import Checkpoint, Decision, Gate, consult, gate_for
from orchestrator.panel.halting import Standing, halt
from orchestrator.panel.minutes import Epoch, Stage, step_id
from orchestrator.panel.surface import Surface, read_surface
from orchestrator.reports.model import HaltReason
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.session import Session, existing_folder
from sandbox.errors import UsageError
from sandbox.redaction import redact
from sandbox.text import counted
from workers.agents.contract import Agent
from workers.finding import Judgement, Ruling, Severity
from workers.outcome import Outcome


async def advance(session: Session, run: Run) -> None:
    root, settings = existing_folder(run.state.start.target, "the repository"), tally.settings_of(run.state)
    agent = agent_for(settings, session.extensions)
    assert agent, "a panel's settings always name one"
    _refuse_lost_epoch(run.state)
    surface = await _read(session, run.state, root)
    with session.attempt(run, settings, budget_limits(settings, agent)) as engine:
        run.note(minutes.HALT, None)
        if (first := step_id(0, Stage.REVIEW)) not in run.state.steps:
            run.record(events.StepPlanned(step=first, outcome=run.state.note(minutes.PRIOR, Outcome)))
        try:
            _enter_epoch(run, surface)
            if await ready_agent(engine, agent, settings, surface.tree.root):
                run.note(minutes.HALT, await _loop(session, engine, agent, root, surface))
        except anyio.get_cancelled_exc_class():
            run.stop(Stop.INTERRUPTED, "the run was interrupted")
            raise


def _refuse_lost_epoch(state: RunState) -> None:
    """Only the last epoch is planned again, so a finding lost from an earlier one would stay lost."""
    last = len(minutes.epochs_of(state))
    reviews = state.steps.get(minutes.review_step(last, 0))
    if state.damaged_at is not None and last > 1 and (reviews is None or state.damaged_at <= reviews.at):
        raise UsageError("the journal of a past epoch is damaged; start a new panel, which reuses cached results")


async def _loop(session: Session, engine: Engine, agent: Agent, root: Path, surface: Surface) -> HaltReason | None:
    run = engine.run
    gate = gate_for(tally.settings_of(run.state), session.extensions.gate)
    while True:
        epoch = minutes.epochs_of(run.state)[-1]
        await _sit(session, engine, agent, surface)
        issues = tally.ledger_of(run.state).issues
        reason = halt(_standing(engine, issues))
        if reason is None and engine.outage.certain:
            run.stop(Stop.AGENT_UNAVAILABLE, f"the agent keeps failing ({engine.outage.cause})")
        if reason or run.state.stop:
            return reason
        if gate and not await _pass_gate(run, gate, epoch, issues):
            return HaltReason.ABORTED
        _amend_epoch(run, closed=True)
        surface = await _read(session, run.state, root)
        _enter_epoch(run, surface)


async def _read(session: Session, state: RunState, root: Path) -> Surface:
    return await read_surface(session, root, minutes.charter_of(state).subject, tally.settings_of(state))


def _enter_epoch(run: Run, surface: Surface) -> None:
    """Stay in the last epoch if it can be continued. What a stale one found is kept, for the next to rule on."""
    epochs = minutes.epochs_of(run.state)
    if epochs and not epochs[-1].closed:
        if epochs[-1].digest == surface.digest:
            return
        _amend_epoch(run, closed=True, superseded=True)
        run.tell(f"The surface changed after epoch {len(epochs)} stopped, so a new epoch reviewed it.")
    shards = tuple(shard.files for shard in surface.shards)
    epoch = Epoch(
        number=len(epochs) + 1, title=surface.title, digest=surface.digest, shards=shards, omitted=surface.omitted
    )
    run.note(minutes.topic_of(epoch.number), epoch)


def _amend_epoch(run: Run, **changes: object) -> None:
    epoch = minutes.epochs_of(run.state)[-1]
    run.note(minutes.topic_of(epoch.number), evolve(epoch, **changes))  # type: ignore[arg-type]


async def _sit(session: Session, engine: Engine, agent: Agent, surface: Surface) -> None:
    run, settings = engine.run, tally.settings_of(engine.run.state)
    *earlier, epoch = minutes.epochs_of(run.state)
    sitting = Sitting(
        number=epoch.number,
        charter=minutes.charter_of(run.state),
        settings=settings,
        surface=surface,
        agent=agent,
        issues=tally.ledger_of(run.state, minutes.steps_before(run.state, epoch.number, Stage.REVIEW)).issues,
        guidance=[line for each in earlier for line in each.guidance],
    )
    size = f"{counted(len(surface.patches), 'file')} in {counted(len(surface.shards), 'shard')}"
    run.tell(f"Epoch {epoch.number}: {counted(len(sitting.charter.personas), 'persona')} on {size}.", lasting=False)
    scans = []
    if settings.scanners or session.extensions.scanners:
        from orchestrator.panel.scans import scan_steps, seated_scanners

        scans = await scan_steps(engine, sitting, seated_scanners(settings.scanners, session.extensions.scanners))
    if tree_watch.change_of(run.state).excused:
        run.note(tree_watch.TREE_CHANGE, None)
    await engine.execute(sitting.steps(scans), sitting.breaker())
    if surface.tree.fingerprint and tree_watch.change_of(run.state).excused:
        await tree_watch.check_target(engine, surface.tree.root, surface.tree.fingerprint)


def _standing(engine: Engine, issues: Sequence[Issue]) -> Standing:
    state, settings = engine.run.state, tally.settings_of(engine.run.state)
    epochs = minutes.epochs_of(state)
    reviewers = reviewers_of(state, epochs[-1])
    serious = [issue for issue in issues if issue.is_open and issue.severity >= Severity.BLOCKER]
    uglies = [issue for issue in serious if issue.severity is Severity.UGLY]
    unseen = [issue for issue in uglies if not any(member.key in state.acknowledged for member in issue.findings)]
    limits, spent = engine.budget.limits, engine.budget.spent
    used_up = spent.tokens >= limits.tokens or spent.cost_usd >= limits.cost_usd
    return Standing(
        ruin=bool(unseen) and not settings.keep_going,
        blockers=sum(issue in uglies or issue.baseline is not BaselineState.PERSISTING for issue in serious),
        covered=not any(omission.reason.is_gap for omission in coverage_of(state, epochs[-1]).omitted),
        approvals=sum(reviewer.vote == "YES" for reviewer in reviewers),
        quorum=settings.quorum or len(reviewers),
        out_of_budget=state.stop is Stop.BUDGET or used_up or engine.run.elapsed >= engine.time_budget,
        epochs_left=settings.max_epochs - sum(not epoch.superseded for epoch in epochs),
        quiet_epochs=len(epochs) - _last_discovery(state, issues, len(epochs)),
        patience=settings.stall_patience,
    )


def _last_discovery(state: RunState, issues: Sequence[Issue], last: int) -> int:
    """The latest epoch in which some issue first became a BLOCKER or an UGLY. Prior issues are new in the first."""
    epoch_of = {key: number for number in range(last + 1) for key in minutes.raised_in(state, number)}
    firsts = (
        min((epoch_of.get(each.key, 0) for each in issue.findings if each.severity >= Severity.BLOCKER), default=0)
        for issue in issues
    )
    return max((1, *firsts))


async def _pass_gate(run: Run, gate: Gate, epoch: Epoch, issues: Sequence[Issue]) -> bool:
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
        _amend_epoch(run, guidance=(*epoch.guidance, guidance))
    return not decision.stop


def _record_dismissals(run: Run, checkpoint: Checkpoint, decision: Decision) -> None:
    rulings = {
        key: Ruling(ruling=Judgement.REFUTED, reason=redact(reason.strip()), by=f"{user_name()} at the gate")
        for issue in checkpoint.issues
        if (reason := decision.dismiss.get(issue.id))
        for key in open_keys(issue)
    }
    if rulings:
        visits = len(minutes.steps_in(run.state, checkpoint.epoch, Stage.GATE))
        step = step_id(checkpoint.epoch, Stage.GATE, f"{visits:04}")
        run.record(events.StepPlanned(step=step, outcome=Outcome(rulings=rulings)))
