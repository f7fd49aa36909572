"""What a reviewer is, and how issues become a verdict."""

import abc
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import anyio.to_thread
from attrs import frozen

from orchestrator.engine.store import Store
from orchestrator.ledger.issue import Issue
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Settings
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.store import load_open
from orchestrator.workflow.verdicts import PASSING, Verdict
from sandbox.base.errors import UsageError
from workers.contract.finding import Severity


@frozen(kw_only=True)
class Review:
    verdict: Verdict
    detail: str = ""
    """What the reviewer said, or why it is unavailable and the fix."""
    issues: tuple[Issue, ...] = ()
    """The open ones, worst first."""
    notices: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict in PASSING

    @classmethod
    def unavailable(cls, why: str) -> Self:
        return cls(verdict=Verdict.REVIEW_UNAVAILABLE, detail=why)

    @classmethod
    def of_issues(cls, issues: Iterable[Issue], *, strict: bool, gaps: Iterable[str] = ()) -> Self:
        """`gaps` say what the reviewer failed to do. A refusal stands in spite of them; a pass does not."""
        found = tuple(issue for issue in issues if issue.is_open)
        missed = " ".join(gaps)
        refusing = Severity.NON_BLOCKING if strict else Severity.BLOCKER
        if any(issue.severity >= refusing for issue in found):
            verdict = Verdict.REFUS
        elif missed:
            verdict = Verdict.REVIEW_UNAVAILABLE
        else:
            verdict = Verdict.PASS_WITH_NOTES if found else Verdict.PASS
        return cls(verdict=verdict, detail=missed, issues=found)


class Reviewer(abc.ABC):
    name: str

    def __init__(self, **options: Any) -> None:
        self.options = {name: value for name, value in options.items() if value not in (None, ())}

    def settings(self) -> Settings:
        """Never from the project's own files, which may be part of the very change under review."""
        return load_settings({name: value for name, value in self.options.items() if name != "state_dir"})

    def store(self) -> Store:
        return Store.at(self.options.get("state_dir"))

    async def review(self, root: str | Path = ".") -> Review:
        """Review the phase that is open in `root`, without recording anything."""
        folder = Path(root).resolve()
        return await self.review_project(await anyio.to_thread.run_sync(ProjectState, folder, load_open(folder)))

    async def review_project(self, project: ProjectState) -> Review:
        if not project.own_files() and not project.own_changes():
            return Review.unavailable("no file of files_allowed exists, so there is nothing to review")
        try:
            return await self.examine(project)
        except UsageError as error:
            return Review.unavailable(str(error))

    @abc.abstractmethod
    async def examine(self, project: ProjectState) -> Review:
        """Raise `UsageError` for whatever keeps the review from happening."""
