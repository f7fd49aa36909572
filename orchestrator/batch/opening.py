"""Checks a new batch's options, so that what would go wrong for every target alike is refused before a run exists."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from orchestrator.audit import attempt as audit
from orchestrator.batch.baselines import baseline_topic, read_baselines
from orchestrator.batch.report import NOTICES, TARGETS
from orchestrator.batch.target_audit import target_settings
from orchestrator.batch.targets import BatchTarget
from orchestrator.engine.store import Store
from orchestrator.review.setup import agent_for, budget_limits
from orchestrator.runs.notes import SETTINGS
from orchestrator.runs.session import Extensions, grants_for, refuse_host
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError


def opening_notes(
    store: Store, targets: Sequence[BatchTarget], settings: Settings, extensions: Extensions
) -> dict[str, object]:
    notes = check_audit_options(store, targets, settings, extensions)
    check_batch_options(settings, extensions)
    return {**notes, TARGETS: targets}


def check_audit_options(
    store: Store, targets: Sequence[BatchTarget], settings: Settings, extensions: Extensions
) -> dict[str, object]:
    """Returns the notes of the settings and of each target's baseline, so that `resume` needs no file again."""
    if settings.imports:
        raise UsageError("--import belongs to one target; use it with `orchestrate run`")
    for root in (Path(target.place) for target in targets if target.is_folder):
        # Both calls are made for their refusals: of a state folder, or a writable mount, inside a target.
        if store.root.is_relative_to(root):
            store.prepare(root)
        grants_for(settings, root)
    baselines, notices = read_baselines(settings.baseline, targets, store) if settings.baseline else ([], [])
    checked = audit.opening_notes(Path(), evolve(settings, baseline=None), extensions)[SETTINGS]
    return {
        SETTINGS: checked,
        NOTICES: notices or None,
        **{baseline_topic(number): baseline for number, baseline in enumerate(baselines, 1)},
    }


def check_batch_options(settings: Settings, extensions: Extensions) -> None:
    """The options that `resume` may change. It creates the --report-dir."""
    refuse_host(settings, "a batch")
    budget_limits(target_settings(settings), agent_for(settings, extensions))
    if settings.report_format and not settings.report_dir:
        raise UsageError("--report-format is for the reports of the targets; add --report-dir")
    if settings.report_dir:
        try:
            Path(settings.report_dir).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=settings.report_dir).close()
        except OSError as error:
            raise UsageError(
                f"cannot write to --report-dir {settings.report_dir}: {error.strerror}; name another"
            ) from error
