"""Convening a panel: every option is checked, and every file that it names is read, before a run exists."""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from orchestrator import kinds, tally
from orchestrator.engine.store import Store
from orchestrator.ledger.inputs import findings_of, read_findings
from orchestrator.ledger.ledger import load_baseline
from orchestrator.panel import minutes, revisions
from orchestrator.panel.gate import gate_for
from orchestrator.panel.minutes import Charter
from orchestrator.panel.persona_files import PERSONA_FILES
from orchestrator.panel.personas import grants_of, seat
from orchestrator.panel.subject import KEYWORDS, Mode, Subject, subject_of
from orchestrator.panel.surface import Surface, read_surface
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.session import Extensions, Session, existing_folder, open_session
from orchestrator.settings.layers import TARGET_FILES, load_settings
from orchestrator.settings.table import Settings
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_within
from sandbox.text import some
from workers.finding import Finding, State
from workers.git import locate
from workers.outcome import OmissionReason, Outcome

_DEFAULT_AGENT = "claude"
_OWN_FILES = (*PERSONA_FILES, *TARGET_FILES)
_IF_EMPTY = {
    Mode.COMMITS: "the diff of {} is empty; commit the change, or review it with --staged or --working-tree",
    Mode.STAGED: "nothing is staged, so the diff is empty; `git add` the change, or use --working-tree",
    Mode.WORKING_TREE: "the working tree is clean, so the diff is empty; review commits with --base REF",
    Mode.PATHS: "there is no text file to review in {}; name one, even if git ignores it",
}


@frozen(kw_only=True)
class Opening:
    session: Session
    root: Path
    settings: Settings
    charter: Charter
    surface: Surface
    prior: Outcome

    def notes(self) -> dict[str, object]:
        baseline = load_baseline(Path(self.settings.baseline)) if self.settings.baseline else None
        return {
            tally.SETTINGS: self.settings,
            tally.BASELINE: baseline,
            minutes.CHARTER: self.charter,
            minutes.PRIOR: self.prior,
        }


@contextlib.asynccontextmanager
async def open_panel(
    repo: str | os.PathLike[str], store: Store, flags: Mapping[str, Any], extensions: Extensions
) -> AsyncIterator[Opening]:
    folder = existing_folder(repo, "the repository")
    subject = subject_of(flags, folder)
    top = location.work_tree if (location := locate(folder)) else folder
    root = folder if subject.mode is Mode.PATHS else top
    options = {name: value for name, value in flags.items() if name not in KEYWORDS}
    # A repository's own settings only exclude and suppress, so the session can be opened before they are read.
    settings = _for_panel(load_settings(options))
    grants_of(settings)
    gate_for(settings, extensions.gate)
    budget_limits(settings, agent_for(settings, extensions))
    prior = _read_prior(settings.prior_findings, store, root)
    async with open_session(store, settings, root, extensions) as session:
        if subject.mode is Mode.PATHS:
            files = _files_in(top, PERSONA_FILES) if top != root else {}
            files |= _files_in(root, _OWN_FILES)
        else:
            subject, files = await _from_base(session, root, subject)
        settings, notices = _for_panel(load_settings(options, files.get)), list(prior.notices)
        charter = Charter(subject=subject, personas=tuple(seat(files, settings, notices.append)))
        surface = await read_surface(session, root, subject, settings)
        _refuse_if_empty(surface, subject.mode)
        settings = evolve(settings, notices=(*settings.notices, *notices))
        yield Opening(session=session, root=root, settings=settings, charter=charter, surface=surface, prior=prior)


def _refuse_if_empty(surface: Surface, mode: Mode) -> None:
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


def _for_panel(settings: Settings) -> Settings:
    agent = settings.agent or ("command" if settings.agent_command else _DEFAULT_AGENT)
    return evolve(settings, agent=agent, jobs=1 if settings.no_parallel else settings.jobs)


async def _from_base(session: Session, root: Path, subject: Subject) -> tuple[Subject, dict[str, bytes]]:
    """A change chooses neither its reviewers nor its excludes."""
    with revisions.repository(session.pool, root) as git:
        subject = await revisions.pinned(git, subject)
        base = await revisions.commit_of(git, "--base", subject.base) if subject.mode is Mode.COMMITS else subject.base
        return subject, await revisions.files_at(git, base, _OWN_FILES)


def _files_in(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    files = {}
    for name in names:
        try:
            files[name] = read_within(folder, name, 16 * MEBIBYTE)
        except OSError as error:
            if name.startswith("panel.") and os.path.lexists(folder / name):
                raise UsageError(f"cannot read {folder / name}: {error.strerror}; repair or remove it") from error
    return files


def _read_prior(sources: Iterable[str], store: Store, root: Path) -> Outcome:
    outcomes = {source: _prior_from(source, store, root) for source in sources}
    findings = {finding.key: _as_prior(finding) for outcome in outcomes.values() for finding in outcome.findings}
    return Outcome(
        findings=tuple(findings.values()),
        data={"links": [link for outcome in outcomes.values() for link in outcome.data["links"]]},
        notices=tuple(f"--prior-findings {name}: {each.detail}" for name, each in outcomes.items() if each.detail),
    )


def _prior_from(source: str, store: Store, root: Path) -> Outcome:
    if os.path.lexists(source) or not re.fullmatch(r"run_\w*|[\da-f_]{4,}", source):
        return read_findings(Path("/dev/stdin" if source == "-" else source), root=root)
    return findings_of(kinds.report_of(store.find(source)).to_dict(), root=root)


def _as_prior(finding: Finding) -> Finding:
    """Whether it is suppressed is for this run's own suppressions to say."""
    state = State.OPEN if finding.state is State.SUPPRESSED else finding.state
    return evolve(finding, state=state, suppression=None, allowed_at=None)
