"""Convening a panel: every option is checked, and every file that it names is read, before a run exists."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator.engine.store import Store
from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.ledger import load_baseline
from orchestrator.panel.gate import gate_for
from orchestrator.panel.notes import PRIOR, SETUP, PanelSetup
from orchestrator.panel.personas.files import PANEL_FILES, PERSONA_FILES, declared_personas
from orchestrator.panel.personas.grants import user_grants
from orchestrator.panel.personas.selection import select_personas
from orchestrator.panel.prior import read_prior
from orchestrator.panel.subject import KEYWORDS, Mode, Subject, subject_of
from orchestrator.panel.surface.reading import Surface, read_surface
from orchestrator.panel.surface.refs import pinned, reviewed_repository
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.notes import BASELINE, SETTINGS
from orchestrator.runs.session import Extensions, Session, existing_folder, open_session
from orchestrator.runs.trusted_files import WITHOUT_CONFIG, TrustedConfig, trusted_config, with_trusted_paths
from orchestrator.settings.files import from_user_file
from orchestrator.settings.layers import TARGET_FILES, config_of
from orchestrator.settings.table import Settings
from orchestrator.target.revisions import files_at
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, exists, read_within
from sandbox.base.text import some
from workers.agents.contract import Agent
from workers.contract.outcome import OmissionReason, Outcome
from workers.git.repository import locate

_DEFAULT_AGENT = "claude"
_CONFIGURATION_FILES = (*PERSONA_FILES, *TARGET_FILES)
_LARGEST_CONFIGURATION_FILE = 16 * MEBIBYTE
_IF_EMPTY = {
    Mode.COMMITS: "the diff of {} is empty; commit the change, or review it with --staged or --working-tree",
    Mode.STAGED: "nothing is staged, so the diff is empty; `git add` the change, or use --working-tree",
    Mode.WORKING_TREE: "the working tree is clean, so the diff is empty; review commits with --base REF",
    Mode.PATHS: "there is no text file to review in {}; name one, even if git ignores it",
}

_Notify = Callable[[str], None]


@frozen(kw_only=True)
class Opening:
    session: Session
    surface: Surface
    root: Path
    settings: Settings
    setup: PanelSetup
    prior: Outcome
    baseline: Baseline | None

    def notes(self) -> dict[str, object]:
        return {SETTINGS: self.settings, BASELINE: self.baseline, SETUP: self.setup, PRIOR: self.prior}


@contextlib.asynccontextmanager
async def open_panel(
    repo: str | os.PathLike[str], store: Store, flags: Mapping[str, Any], extensions: Extensions
) -> AsyncIterator[Opening]:
    folder = existing_folder(repo, "the repository")
    subject = subject_of(flags, folder)
    root = folder if subject.mode is Mode.PATHS else _top_of(folder)
    options = {name: value for name, value in flags.items() if name not in KEYWORDS}
    config = await _config_of_base(options, subject, root, store)
    # A repository's own settings only exclude and suppress, so the session can be opened before they are read.
    settings = _with_panel_defaults(config.load(options))
    _refuse_bad_options(settings, extensions)
    prior = read_prior(settings.prior_findings, store, root)
    notices = list(prior.notices)
    async with open_session(store, settings, root, extensions) as session:
        if subject.mode is Mode.PATHS:
            files = _files_on_disk(root, notices.append)
        else:
            subject, files = await _pinned_with_base_files(session, root, subject, notices.append)
        settings = _with_panel_defaults(config.load(options, files.get))
        if subject.mode is not Mode.PATHS:
            with reviewed_repository(session.pool, root) as git:
                settings = await with_trusted_paths(settings, git, subject.base, store)
        baseline = load_baseline(Path(settings.baseline)) if settings.baseline else None
        personas = tuple(select_personas(files, settings, notices.append))
        setup = PanelSetup(subject=subject, personas=personas, plain_shards=False)
        surface = await read_surface(session, root, setup, settings)
        refuse_if_empty(surface, subject.mode)
        unused = list(_unused_edits(surface, subject.mode)) or _unused_personas(root, files, subject.mode)
        yield Opening(
            session=session,
            surface=surface,
            root=root,
            settings=evolve(settings, notices=(*settings.notices, *notices, *unused)),
            setup=setup,
            prior=prior,
            baseline=baseline,
        )


def panel_agent(settings: Settings, extensions: Extensions) -> Agent:
    agent = agent_for(settings, extensions)
    assert agent, "a panel's settings always name one"
    return agent


def refuse_if_empty(surface: Surface, mode: Mode) -> None:
    """Reviewers who were shown nothing would approve, and that would read as a pass."""
    if surface.patches:
        return
    excluded = [omission.file for omission in surface.omitted if omission.reason is OmissionReason.EXCLUDED]
    if excluded and not any(omission.reason.is_gap for omission in surface.omitted):
        raise UsageError(
            f"nothing is left to review, since every text file is excluded ({some(excluded)}); "
            "drop the pattern from --exclude or the settings, or pass --no-target-config"
        )
    if mode is Mode.PATHS or not surface.omitted:
        raise UsageError(_IF_EMPTY[mode].format(surface.title))


def _top_of(folder: Path) -> Path:
    location = locate(folder)
    return location.work_tree if location else folder


async def _config_of_base(options: Mapping[str, Any], subject: Subject, root: Path, store: Store) -> TrustedConfig:
    """The file can say what workers may reach, so it is settled before the real session is opened."""
    if subject.mode is Mode.PATHS or not (config := config_of(options)):
        return TrustedConfig()
    async with open_session(store, WITHOUT_CONFIG.load(options), root) as session:
        with reviewed_repository(session.pool, root) as git:
            _, base = await pinned(git, subject)
            trusted = await trusted_config(config, git, base, store)
    # Falling back to the default would send the code to a provider that nobody chose.
    if trusted.notices and exists(config) and from_user_file(config).keys() & {"agent", "agent_command"}:
        settings = trusted.load(options)
        if not (settings.agent or settings.agent_command):
            raise UsageError(
                f"only the change's version of --config {config} names an agent, and a change cannot choose its own; "
                "give --agent, or a copy of the file outside the repository"
            )
    return trusted


def _with_panel_defaults(settings: Settings) -> Settings:
    agent = settings.agent or ("command" if settings.agent_command else _DEFAULT_AGENT)
    return evolve(settings, agent=agent, jobs=1 if settings.no_parallel else settings.jobs)


def _refuse_bad_options(settings: Settings, extensions: Extensions) -> None:
    """Each of these raises UsageError now for what would otherwise fail after the run was created."""
    user_grants(settings)
    gate_for(settings, extensions.gate)
    budget_limits(settings, panel_agent(settings, extensions))


async def _pinned_with_base_files(
    session: Session, root: Path, subject: Subject, notify: _Notify
) -> tuple[Subject, dict[str, bytes]]:
    """The files are the base's, so that a change chooses neither its reviewers nor its excludes."""
    with reviewed_repository(session.pool, root) as git:
        subject, base = await pinned(git, subject)
        found = await files_at(git, base, _CONFIGURATION_FILES)
    files = {}
    for name, content in found.items():
        if content is None:
            _report_unreadable(name, f"the base's {name}: it is no file of the repository", notify)
        else:
            files[name] = content
    return subject, files


def _files_on_disk(root: Path, notify: _Notify) -> dict[str, bytes]:
    """A folder inside a repository may have its own persona files; otherwise it has the repository's."""
    top = _top_of(root)
    inherited = _read_files(top, PERSONA_FILES, notify) if top != root else {}
    return inherited | _read_files(root, _CONFIGURATION_FILES, notify)


def _read_files(folder: Path, names: Iterable[str], notify: _Notify) -> dict[str, bytes]:
    files = {}
    for name in names:
        try:
            files[name] = read_within(folder, name, _LARGEST_CONFIGURATION_FILE)
        except OSError as error:
            if os.path.lexists(folder / name):
                _report_unreadable(name, f"{folder / name}: {error.strerror}", notify)
    return files


def _report_unreadable(name: str, what_and_why: str, notify: _Notify) -> None:
    """The other files may well say nothing about panels, so the review goes on without them."""
    if name in PANEL_FILES:
        raise UsageError(f"cannot read {what_and_why}; repair or remove it")
    notify(f"Ignored {what_and_why}.")


def _unused_edits(surface: Surface, mode: Mode) -> Iterator[str]:
    """Whoever has just written a panel.yaml would otherwise wonder why its personas are not there."""
    for patch in surface.patches:
        if mode is not Mode.PATHS and patch.path in PANEL_FILES:
            yield f"The change edits {patch.path}, which has no effect yet: personas are read from the base."


def _unused_personas(root: Path, base_files: Mapping[str, bytes], mode: Mode) -> list[str]:
    """The same for personas that the diff does not show, such as uncommitted ones, and for those in CLAUDE.md."""
    if mode is Mode.PATHS:
        return []
    unsaid: list[str] = []
    try:
        on_disk = declared_personas(_read_files(root, PERSONA_FILES, unsaid.append), unsaid.append)
    except UsageError as error:
        return [f"Ignored the working tree's personas, which are not the base's and have a fault: {error}."]
    if not on_disk or on_disk == declared_personas(base_files, unsaid.append):
        return []
    return [f"Ignored the personas in the working tree's {on_disk[0].origin}; commit them to the base to use them."]
