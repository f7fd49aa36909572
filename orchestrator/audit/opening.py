"""From a path and flags to a session, a pinned scope, and settings that the change under audit had no say in."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator.audit.scope import KEYWORDS, Scope, pinned, target_and_scope
from orchestrator.audit.selection import with_environment_roots
from orchestrator.audit.trust import trusted_repository, with_trusted_file
from orchestrator.engine.store import Store
from orchestrator.runs.session import Extensions, Session, existing_folder, open_session
from orchestrator.runs.trusted_files import WITHOUT_CONFIG, trusted_config, with_trusted_paths
from orchestrator.settings.layers import config_of, load_settings
from orchestrator.settings.table import Settings
from orchestrator.target.revisions import commit_of
from sandbox.base.errors import UsageError
from workers.contract.pool import Pool


@frozen
class Opening:
    session: Session
    target: Path
    settings: Settings
    scope: Scope


@contextlib.asynccontextmanager
async def open_audit(
    path: str | os.PathLike[str], store: Store, flags: Mapping[str, Any], extensions: Extensions | None = None
) -> AsyncIterator[Opening]:
    target, scope = target_and_scope(path, flags)
    flags = {name: value for name, value in flags.items() if name not in KEYWORDS}
    config, in_git = config_of(flags), bool(scope.base or scope.staged)
    apart = WITHOUT_CONFIG.load(flags) if config else None
    if config and apart and (in_git or apart.trusted_ref):
        # The file can say what workers may reach, so it is settled before the real session is opened.
        async with open_session(store, apart, target) as session:
            settings = await _with_trusted_config(config, flags, scope, target, session)
    else:
        settings = load_settings(flags, None if in_git or target.is_file() else Path(scope.base_folder or target))
    async with open_session(store, settings, target, extensions) as session:
        scope, settings = await _with_base(scope, settings, target, session.pool)
        settings = await with_trusted_file(settings, target, session.pool)
        if commit := settings.trusted_ref:
            settings = evolve(settings, skill_root=with_environment_roots(settings.skill_root))
            with trusted_repository(session.pool, target) as git:
                settings = await with_trusted_paths(settings, git, commit, store)
        yield Opening(session, target, settings, scope)


def folder_of(target: Path, scope: Scope, pool: Pool) -> Path:
    """A file that is its own target is audited in a folder that holds nothing else."""
    if not (scope.file and target.is_file()):
        return existing_folder(target)
    folder = Path(tempfile.mkdtemp(dir=pool.scratch.root))
    try:
        shutil.copyfile(target, folder / scope.file)
    except OSError as error:
        raise UsageError(f"cannot read {target}: {error.strerror}; check its permissions") from error
    return folder


async def _with_base(scope: Scope, settings: Settings, root: Path, pool: Pool) -> tuple[Scope, Settings]:
    if scope.is_change and settings.baseline:
        notice = "--baseline was not used, since the base of the change is the baseline."
        settings = evolve(settings, baseline=None, notices=(*settings.notices, notice))
    if not (scope.base or scope.staged):
        return scope, settings
    scope, commit = await pinned(scope, root, pool)
    commit = settings.trusted_ref or commit
    return scope, evolve(settings, trusted_ref=commit, no_target_config=settings.no_target_config or not commit)


async def _with_trusted_config(
    config: Path, flags: Mapping[str, Any], scope: Scope, root: Path, session: Session
) -> Settings:
    """The file has no say in which commit it is read from."""
    scope, others = await _with_base(scope, WITHOUT_CONFIG.load(flags), root, session.pool)
    with trusted_repository(session.pool, root) as git:
        commit = await commit_of(git, "--trusted-ref", others.trusted_ref) if others.trusted_ref else scope.base
        return (await trusted_config(config, git, commit, session.store)).load(flags)
