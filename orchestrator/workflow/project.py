"""An open phase together with its project as it is now: what changed, and what strayed."""

import os
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.workflow import journal
from orchestrator.workflow.record import ACTIVE, BINDING_VERSION, Phase
from orchestrator.workflow.repository import find_repository, git, resolve_commit, touched_paths, tree_of
from orchestrator.workflow.scope import is_allowed, is_bookkeeping
from orchestrator.workflow.snapshot import differing, is_output, take_snapshot


class Project:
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
        return self.snapshot.content_hash(self.phase)

    @cached_property
    def head(self) -> str | None:
        return resolve_commit(self.root, "HEAD") if self.repository else None

    @cached_property
    def since_base(self) -> dict[str, str | None]:
        """How the working tree differs from the base commit; None marks a deleted file."""
        files = self.snapshot.without_outputs(self.phase).files
        return {path: files.get(path) for path in differing(tree_of(self.root, self.phase.base_commit), files)}

    def stray_changes(self) -> list[str]:
        """Files outside `files_allowed` that are not as they were at `init`, committed since or not."""
        before, after = self._baseline(), self.since_base
        unchanged = object()
        changed = [path for path in {*before, *after} if before.get(path, unchanged) != after.get(path, unchanged)]
        return [path for path in self._outside(changed) if not self._is_out_of_sight(path)]

    def stray_commits(self, commit: str | None = None) -> list[str]:
        """Paths outside `files_allowed` that the commits since `init` touch, up to HEAD and up to `commit`."""
        if not self.repository:
            return []
        tips = {tip for tip in (self.head, commit) if tip and tip != self.phase.base_commit}
        return self._outside(list(touched_paths(self.root, self.repository.prefix, self.phase.base_commit, tips)))

    def own_files(self) -> list[str]:
        """The files that the phase covers and that exist."""
        covered = (path for path in self.snapshot.files if is_allowed(path, self.phase.files_allowed))
        return sorted(path for path in (*covered, *self.snapshot.private) if (self.root / path).is_file())

    def own_changes(self) -> list[str]:
        """The files that the phase covers and that differ from the base commit, deleted ones included."""
        return [path for path in self.since_base if is_allowed(path, self.phase.files_allowed)]

    def _outside(self, paths: list[str]) -> list[str]:
        allowed = self.phase.files_allowed
        return sorted(path for path in paths if not is_allowed(path, allowed) and not is_bookkeeping(path))

    def _is_out_of_sight(self, path: str) -> bool:
        """A file that has become ignored, or one of the proof's outputs, was not deleted."""
        if path in self.snapshot.files:
            return path in self.snapshot.untracked and is_output(path, self.phase)
        return path not in self.since_base and os.path.lexists(self.root / path)

    def _baseline(self) -> dict[str, Any]:
        recorded = journal.baseline(self.root, self.phase)
        if recorded is not None:
            return recorded
        return {path: blob for path, blob in self.since_base.items() if self._predates(path, self.phase.created_at)}

    def _adopt(self) -> None:
        """phases-oss records no commit and no hash. Its evidence stands if no file changed after its proof."""
        phase = self.phase._replace(binding_version=BINDING_VERSION, base_commit=self._commit_at_init())
        self.phase = phase._replace(approved_hash=phase.declaration_hash if phase.status == ACTIVE else None)
        if phase.proved_at and all(self._predates(path, phase.proved_at) for path in self.since_base):
            seen = self.content
            self.phase = self.phase._replace(
                proof_hash=seen, audit_hash=seen, review_hash=seen, runtime_hash=seen, human_hash=seen
            )

    def _commit_at_init(self) -> str | None:
        if not self.head:
            return None
        began = datetime.fromisoformat(self.phase.created_at).timestamp()
        history = git(self.root, "rev-list", "--first-parent", "--timestamp", self.head).split()
        commits = list(zip(history[1::2], map(int, history[::2]), strict=True))
        return next((commit for commit, time in commits if time <= began), commits[-1][0])

    def _predates(self, path: str, moment: str) -> bool:
        """A deleted file dates from the last change to its folder."""
        place = self.root / path
        existing = next(candidate for candidate in (place, *place.parents) if os.path.lexists(candidate))
        try:
            return existing.lstat().st_mtime <= datetime.fromisoformat(moment).timestamp()
        except ValueError:
            return False
