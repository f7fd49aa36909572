"""One attempt at the audit of one target of a batch, on whichever machine it was sent to."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import anyio
import anyio.to_thread
from attrs import evolve, frozen

from orchestrator.audit.attempt import advance
from orchestrator.audit.context import Shared
from orchestrator.audit.trust import with_trusted_file
from orchestrator.batch.cloning import Clone
from orchestrator.batch.targets import COMMIT, BatchTarget
from orchestrator.engine import events
from orchestrator.engine.run import Run
from orchestrator.engine.state import Stop
from orchestrator.runs.notes import SETTINGS, settings_of
from orchestrator.runs.session import Session, existing_folder, grants_for
from orchestrator.settings.layers import with_target_file
from orchestrator.settings.table import CHANGEABLE, SPECS, Settings
from orchestrator.settings.values import UNLIMITED
from sandbox.base.errors import UsageError
from sandbox.stage import remove_tree
from workers.contract.exceptions import described, is_storage_error

_CONFIGURED = "configured"
"""The topic of the note that says that the stored settings include the target's own file."""


@frozen(kw_only=True)
class Assignment:
    number: int
    target: BatchTarget
    settings: Settings
    """The batch's, with the caps for one target as its budgets."""


def target_settings(batch: Settings) -> Settings:
    """A target without a cap is unlimited, since None would give each target the default cap of a lone audit."""
    return evolve(
        batch,
        token_budget=UNLIMITED if batch.target_token_budget is None else batch.target_token_budget,
        cost_budget=UNLIMITED if batch.target_cost_budget is None else batch.target_cost_budget,
        time_budget=batch.target_time_budget,
    )


async def audit_target(
    session: Session, run: Run, assignment: Assignment, shared: Shared, copy: Path | None = None
) -> None:
    """`copy` holds the files of a folder that this machine does not have."""

    with containing_failure(run):
        async with _checkout(session, run, assignment, copy) as root:
            run.note(SETTINGS, await _settings_now(session, run, assignment.settings, root))
            run.note(_CONFIGURED, True)
            _check_apart(session, assignment.settings, root)
            await advance(session, run, root, shared)


@contextlib.contextmanager
def containing_failure(run: Run) -> Iterator[None]:
    """Whatever goes wrong with one target, short of the disk, ends in its own journal and stops no other."""
    try:
        yield
    except Exception as error:
        if is_storage_error(error):
            raise
        cause = str(error) if isinstance(error, UsageError) else f"its audit raised {described(error)}"
        # A new attempt clears the earlier one's reason for stopping, which would outrank this one.
        run.record(events.AttemptStarted(isolation=run.state.isolation))
        run.stop(Stop.TARGET_UNAVAILABLE, cause)


@contextlib.asynccontextmanager
async def scratch_folder(session: Session) -> AsyncIterator[Path]:
    """A stage, so that the next run sweeps it away if this process is killed."""
    stage = session.pool.scratch.new_stage()
    try:
        yield stage.work
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(remove_tree, stage.root)


@contextlib.asynccontextmanager
async def _checkout(session: Session, run: Run, assignment: Assignment, copy: Path | None) -> AsyncIterator[Path]:
    target = assignment.target
    if target.is_folder:
        yield existing_folder(copy or target.place)
        return
    async with scratch_folder(session) as scratch:
        clone = Clone(
            supervisor=session.pool.supervisor,
            target=target,
            folder=scratch / target.short_name,
            timeout=assignment.settings.timeout,
            login=session.extensions.logins.get(target.place, ""),
        )
        run.note(COMMIT, await clone.check_out(run.state.note(COMMIT, str)))
        yield clone.folder


async def _settings_now(session: Session, run: Run, given: Settings, root: Path) -> Settings:
    """The target's own file is read once, as in a lone audit. The limits follow the batch's."""
    if not run.state.notes.get(_CONFIGURED):
        if given.trusted_ref:
            return await with_trusted_file(given, root, session.pool)
        return with_target_file(given, root)
    limits = {name: getattr(given, name) for name, spec in SPECS.items() if spec.topic in CHANGEABLE}
    return evolve(settings_of(run.state), **limits)


def _check_apart(session: Session, settings: Settings, root: Path) -> None:
    """Refuse a target that holds something we write to: the state folder, a writable mount or the tool cache."""
    session.store.prepare(root)
    grants_for(settings, root)
    if session.pool.tool_cache.is_relative_to(root):
        raise UsageError(
            f"{session.pool.tool_cache} is inside the target; set ORCHESTRATE_TOOL_CACHE to another folder"
        )
