"""An open phase together with its project as it is now: what changed, and what strayed."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.workflow import adoption, journal
from orchestrator.workflow.paths import is_allowed, is_bookkeeping
from orchestrator.workflow.record import Phase
from orchestrator.workflow.repository import (
    find_repository,
    new_commits,
    paths_between,
    paths_changed_by,
    resolve_commit,
    tree_of,
)
from orchestrator.workflow.snapshot import differing, is_output, take_snapshot
from orchestrator.workflow.upstream import Upstream, find_upstream


class ProjectState:
    """Looks at the disk once. Make a new one to look again."""

    def __init__(self, root: Path, phase: Phase) -> None:
        self.root = root
        self.phase = phase
        self.repository = find_repository(root)
        self.snapshot = take_snapshot(root, self.repository, phase.files_allowed)
        if not phase.binding_version:
            self._adopt()

    @cached_property
    def content(self) -> str:
        """The hash to which evidence is bound: of the declaration and of the files as they are now."""
        return self.snapshot.content_hash(self.phase)

    @cached_property
    def head(self) -> str | None:
        return resolve_commit(self.root, "HEAD") if self.repository else None

    @cached_property
    def _upstream(self) -> Upstream:
        return find_upstream(self.root, self.phase, self.head)

    @property
    def base(self) -> str | None:
        """The commit at `init`, with what a merge or a rebase has since brought in from the main branch."""
        return self._upstream.base

    @cached_property
    def since_base(self) -> dict[str, str | None]:
        """How the working tree differs from the base commit; None marks a deleted file."""
        files = self.snapshot.without_outputs(self.phase).files
        return {path: files.get(path) for path in differing(tree_of(self.root, self.base), files)}

    def stray_changes(self) -> list[str]:
        """Files outside `files_allowed` that are not as they were at `init`, committed since or not."""
        before, after = self._baseline(), self.since_base
        as_in_base = object()
        changed = [path for path in {*before, *after} if before.get(path, as_in_base) != after.get(path, as_in_base)]
        return [path for path in self._outside_scope(changed) if not self._is_excused(path)]

    def stray_commits(self, commit: str | None = None) -> list[str]:
        """Paths outside `files_allowed` that the commits since `init` touch, up to HEAD and up to `commit`."""
        if not self.repository:
            return []
        tips = {tip for tip in (self.head, commit) if tip and tip != self.phase.base_commit}
        touched: set[str] = set()
        for tip in tips:
            commits = new_commits(self.root, self.phase.base_commit, tip) - self._upstream.commits
            touched |= paths_changed_by(self.root, commits)
            if base := self._base_of(tip):
                # What a merge or a rewritten history changes shows in no single commit.
                touched |= paths_between(self.root, base, tip)
        return self._outside_scope(os.path.relpath(f"/{path}", f"/{self.repository.prefix}") for path in touched)

    def _base_of(self, tip: str) -> str | None:
        """Unlike `base`, this leaves out a merge that is not committed yet."""
        return find_upstream(self.root, self.phase, tip, merging=False).base if self._upstream.commits else self.base

    def own_files(self) -> list[str]:
        """The files that the phase covers and that exist."""
        covered = (path for path in self.snapshot.files if is_allowed(path, self.phase.files_allowed))
        return sorted(path for path in (*covered, *self.snapshot.outside_git) if (self.root / path).is_file())

    def own_changes(self) -> list[str]:
        """The files that the phase covers and that differ from the base commit, deleted ones included."""
        return [path for path in self.since_base if is_allowed(path, self.phase.files_allowed)]

    def _outside_scope(self, paths: Iterable[str]) -> list[str]:
        allowed = self.phase.files_allowed
        return sorted(path for path in paths if not is_allowed(path, allowed) and not is_bookkeeping(path))

    def _is_excused(self, path: str) -> bool:
        """One of the proof's outputs, or a file that only seems deleted because git now ignores it."""
        if path in self.snapshot.files:
            return path in self.snapshot.untracked and is_output(path, self.phase)
        return path not in self.since_base and os.path.lexists(self.root / path)

    def _baseline(self) -> dict[str, Any]:
        """What `since_base` was at `init`. phases-oss does not record that, so its phases go by the files' dates."""
        recorded = journal.baseline(self.root, self.phase)
        if recorded is not None:
            return recorded
        began = self.phase.created_at
        return {path: blob for path, blob in self.since_base.items() if adoption.predates(self.root / path, began)}

    def _adopt(self) -> None:
        self.phase = adoption.with_bound_declaration(self.phase, self.root, self.head)
        if adoption.is_unchanged_since_proof(self.phase, self.root, self.since_base):
            self.phase = adoption.with_bound_evidence(self.phase, self.content)
