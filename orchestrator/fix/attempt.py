"""One attempt at a fix: decide the issues that are open, offer their patches, and apply them if asked."""

from pathlib import Path

from orchestrator.engine.run import Run, hold_run
from orchestrator.fix import apply
from orchestrator.fix.checks import Checker, CheckFailedError, open_checker
from orchestrator.fix.notes import APPLIED, APPLY, REFUSAL, Decision, decision_of, order_of
from orchestrator.fix.patch import PatchError, combined
from orchestrator.fix.report import results_of
from orchestrator.fix.rounds import Rounds
from orchestrator.reports.model import FixStatus
from orchestrator.review.setup import agent_for, budget_limits, ready_agent
from orchestrator.runs.notes import PATCHES, settings_of
from orchestrator.runs.session import Session, existing_folder
from sandbox.base.errors import UsageError
from sandbox.base.text import some


async def advance(session: Session, run: Run) -> None:
    root, settings = existing_folder(run.state.start.target), settings_of(run.state)
    _recover(run, root)
    undecided = {result.issue for result in results_of(run.state) if result.status is FixStatus.PENDING}
    issues = [issue for issue in order_of(run.state).issues if issue.id in undecided]
    agent = agent_for(settings, session.extensions) if issues else None
    with session.attempt(run, settings, budget_limits(settings, agent)) as engine:
        async with engine.task_group():
            checker = await open_checker(session, settings, root)
            if issues and (agent is None or await ready_agent(engine, agent, settings, checker.base)):
                await Rounds(engine, checker, agent).decide(issues)
            _offer(session, run)
            await _apply_if_due(run, checker)


def _backup(run: Run) -> Path:
    return run.folder.path / "applying"


def _recover(run: Run, root: Path) -> None:
    if set(run.state.notes.get(APPLY) or ()) <= set(run.state.notes.get(APPLIED) or ()):
        apply.commit(_backup(run))
        return
    try:
        edited = apply.undo(root, _backup(run))
    except (OSError, PatchError) as error:
        raise UsageError(f"cannot take back an --apply that was cut short: {error}; mend that, and resume") from error
    if edited:
        run.tell(f"An --apply was cut short and is taken back, except in {some(edited)}, which you have edited since.")


def _offer(session: Session, run: Run) -> None:
    """The run that found the issues shows their patches from now on, and so does `publish`."""
    patches = {result.issue: result.patch for result in results_of(run.state) if result.patch}
    try:
        if patches:
            with hold_run(session.store.find(order_of(run.state).source)) as source:
                source.note(PATCHES, {**(source.state.notes.get(PATCHES) or {}), **patches})
    except UsageError as error:
        run.tell(f"The report that has the issues will not show their patches: {error}")


async def _apply_if_due(run: Run, checker: Checker) -> None:
    applied = run.state.notes.get(APPLIED) or []
    ids = run.state.notes.get(APPLY) or []
    if not ids or any(each.status is FixStatus.PENDING and each.issue in ids for each in results_of(run.state)):
        return
    decisions = [each for name in ids if name not in applied and (each := decision_of(run.state, name))]
    if due := [decision for decision in decisions if decision.changes]:
        try:
            await _apply(run, checker, due)
        except (PatchError, CheckFailedError) as error:
            again = "fix the issues one at a time" if len(due) > 1 else "run `orchestrate fix` for a new patch"
            run.note(REFUSAL, f"Nothing was applied: {error}. Audit again, and {again}.")
        else:
            run.note(REFUSAL, None)
            run.note(APPLIED, [*applied, *ids])
    run.note(APPLY, None)
    await run.journal.sync()
    apply.commit(_backup(run))


async def _apply(run: Run, checker: Checker, due: list[Decision]) -> None:
    """Each patch was checked alone, in the tree of its day. Anything else is checked again first."""
    changes = combined(decision.changes for decision in due)
    if len(due) > 1 or due[0].tree != checker.base.name:
        if all(decision.result.status is FixStatus.UNVERIFIED for decision in due):
            checker = checker.without_tests
        await checker.check(changes, [name for decision in due for name in decision.gone])
    await run.journal.sync()
    apply.apply(checker.root, changes, _backup(run))
