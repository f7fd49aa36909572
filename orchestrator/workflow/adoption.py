"""Carrying on a phase that phases-oss began. It records no commit and no hash, so dates stand in for them."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from orchestrator.workflow.record import ACTIVE, BINDING_VERSION, Phase
from workers.git.command import git


def with_bound_declaration(phase: Phase, root: Path, head: str | None) -> Phase:
    """The phase with a base commit, and with its approval, if it has one, bound to the declaration."""
    base_commit = _commit_at(root, head, phase.created_at) if head else None
    phase = phase._replace(binding_version=BINDING_VERSION, base_commit=base_commit)
    return phase._replace(approved_hash=phase.declaration_hash if phase.status == ACTIVE else None)


def is_unchanged_since_proof(phase: Phase, root: Path, changed: Iterable[str]) -> bool:
    return phase.proved_at is not None and all(predates(root / path, phase.proved_at) for path in changed)


def with_bound_evidence(phase: Phase, content: str) -> Phase:
    return phase._replace(
        proof_hash=content, audit_hash=content, review_hash=content, runtime_hash=content, human_hash=content
    )


def predates(path: Path, moment: str) -> bool:
    """Whether the file was last changed by then. A deleted file dates from the last change to its folder."""
    existing = next(candidate for candidate in (path, *path.parents) if os.path.lexists(candidate))
    try:
        return existing.lstat().st_mtime <= datetime.fromisoformat(moment).timestamp()
    except ValueError:
        return False


def _commit_at(root: Path, head: str, moment: str) -> str:
    """The newest ancestor of `head` that existed by then, or else the oldest."""
    latest = datetime.fromisoformat(moment).timestamp()
    for line in git(root, "rev-list", "--first-parent", "--timestamp", head).splitlines():
        committed_at, commit = line.split()
        if int(committed_at) <= latest:
            break
    return commit
