"""The state folder: where runs, cached results and stages are kept."""

import contextlib
import os
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import platformdirs
from attrs import frozen

from orchestrator.engine.cache import ResultCache
from orchestrator.engine.journal import read_events
from orchestrator.engine.state import RunState
from sandbox.base.errors import UsageError
from sandbox.base.files import exists, real_path, user_path
from sandbox.locks import is_locked

_UNSAFE_IN_NAME = re.compile(r"[^A-Za-z0-9_.-]")
_PARTS = "targets"


def new_run_id() -> str:
    """Ids sort by time."""
    now = datetime.now(UTC)
    return f"run_{now:%Y%m%d_%H%M%S}_{now.microsecond >> 4:04x}{os.urandom(2).hex()}"


@frozen
class RunFolder:
    path: Path

    @property
    def run_id(self) -> str:
        return self.path.name

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def undelivered(self) -> Path:
        """Exists while a command owes its user the report, so that a kill after the last job loses nothing."""
        return self.path / "undelivered"

    @property
    def tasks(self) -> Path:
        return self.path / "tasks"

    @property
    def is_live(self) -> bool:
        return is_locked(self.path)

    @property
    def batch(self) -> "RunFolder | None":
        """The batch that this run is part of."""
        return RunFolder(self.path.parents[1]) if self.path.parent.name == _PARTS else None

    def part(self, number: int | str) -> "RunFolder":
        """A batch keeps the audits of its targets inside its own folder, so they are listed and pruned as one."""
        return RunFolder(self.path / _PARTS / f"{self.run_id}-{number}")

    def parts(self) -> "list[RunFolder]":
        """Those that have been begun."""
        with contextlib.suppress(OSError):
            return [RunFolder(path) for path in sorted((self.path / _PARTS).iterdir())]
        return []

    def job_folder(self, job: str) -> Path:
        """Where a job's artifacts and log go."""
        return self.path / "jobs" / _UNSAFE_IN_NAME.sub("_", job)[:200]

    def load(self) -> RunState:
        try:
            state = RunState.fold(read_events(self.journal))
        except OSError as error:
            raise UsageError(f"cannot read {self.journal}: {error.strerror}; start a new run") from error
        if state is None:
            raise UsageError(f"the start of {self.journal} is damaged; start a new run, which reuses cached results")
        return state


@frozen
class Store:
    root: Path

    @classmethod
    def at(cls, state_dir: str | os.PathLike[str] | None = None) -> Self:
        chosen = state_dir or os.environ.get("ORCHESTRATE_STATE_DIR") or platformdirs.user_state_dir("orchestrate")
        return cls(real_path(user_path(chosen)))

    @property
    def stages(self) -> Path:
        return self.root / "stages"

    @property
    def cache(self) -> ResultCache:
        """Any entry of `v1` may be about a file that was edited while its job ran, so none of them is read."""
        return ResultCache(self.root / "cache" / "v2")

    def prepare(self, target: Path | None = None) -> None:
        """Fail now, before any work, if nothing could be stored."""
        if target and self.root.is_relative_to(target):
            raise UsageError(f"the state folder {self.root} is inside the target; give --state-dir one outside it")
        try:
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            for folder in (self.root / "runs", self.stages):
                folder.mkdir(exist_ok=True, mode=0o700)
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(
                f"cannot write to the state folder {self.root}: {error.strerror}; name another with --state-dir"
            ) from error

    def tool_cache(self, target: Path | None = None) -> Path:
        """Compiled rules and databases. They suit every state folder, so they live in the user's cache folder."""
        chosen = os.environ.get("ORCHESTRATE_TOOL_CACHE") or platformdirs.user_cache_dir("orchestrate")
        folder = real_path(user_path(chosen))
        existing = next(path for path in (folder, *folder.parents) if exists(path))
        usable = existing.is_dir() and os.access(existing, os.W_OK) and not (target and folder.is_relative_to(target))
        return folder if usable else self.root / "tools"

    def new_run(self) -> RunFolder:
        return RunFolder(self.root / "runs" / new_run_id())

    def runs(self) -> list[RunFolder]:
        """Newest first."""
        return [RunFolder(path) for path in sorted(self.root.glob("runs/run_*"), key=str, reverse=True)]

    def find(self, run_id: str | None) -> RunFolder:
        """The run with that id, or with that unique beginning or end of one; with none, the latest."""
        runs = self.runs()
        if run_id is None:
            if not runs:
                raise UsageError(f"there is no run in {self.root}; start one with `orchestrate run`")
            return runs[0]
        if numbered := re.fullmatch(r"(\w+)-([0-9]{1,9})", run_id):
            batch = self.find(numbered[1])
            if not (part := batch.part(numbered[2])).path.is_dir():
                raise UsageError(f"{batch.run_id} has not begun a target {numbered[2]}; see `orchestrate status`")
            return part
        matches = [run for run in runs if run_id and (run.run_id.startswith(run_id) or run.run_id.endswith(run_id))]
        if len(matches) != 1:
            cause = "several runs match" if matches else "no run matches"
            raise UsageError(f"{cause} {run_id!r} in {self.root}; `orchestrate runs` lists them")
        return matches[0]
