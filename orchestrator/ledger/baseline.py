"""An earlier report, and what became of its issues."""

from collections.abc import Callable, Iterable

from attrs import evolve, frozen

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.ledger.report_labels import is_imported
from workers.contract.attachments import ExaminedBy
from workers.contract.finding import State
from workers.contract.outcome import Outcome

LookedAt = Callable[[str | None, str | None], bool]
"""Whether a source really ran over a file (or, given None, over the target) in this run."""


@frozen(kw_only=True)
class Baseline:
    issues: tuple[Issue, ...] = ()

    def imported(self) -> set[tuple[str | None, str | None]]:
        """The source and file of each finding that came from an input file."""
        return {(each.source, issue.file) for issue in self.issues for each in issue.findings if is_imported(each)}


def baseline_state(issue: Issue, earlier: Issue | None) -> BaselineState:
    """An issue that has come back, lost its suppression or grown worse is new."""
    if earlier is None:
        return BaselineState.NEW
    reopened = earlier.state in (State.RESOLVED, State.SUPPRESSED)
    is_new = issue.is_open and (reopened or issue.severity > earlier.severity)
    return BaselineState.NEW if is_new else BaselineState.PERSISTING


def vanished(baseline: Baseline, paired: Iterable[Issue], looked_at: LookedAt) -> list[Issue]:
    """The baseline's open issues that were not found again: resolved if their sources looked, or else unknown."""
    found_again = {issue.id for issue in paired}
    return [
        evolve(issue, state=State.RESOLVED, baseline=BaselineState.RESOLVED)
        if was_rechecked(issue, looked_at)
        else evolve(issue, baseline=BaselineState.UNKNOWN)
        for issue in baseline.issues
        if issue.is_open and issue.id not in found_again
    ]


def was_rechecked(issue: Issue, looked_at: LookedAt) -> bool:
    """Whether every source that found it has run over its file again."""
    return all(looked_at(source, issue.file) for source in issue.sources or (None,))


def examined_by_tool(imports: Iterable[Outcome]) -> dict[str, set[str]]:
    """The files that each tool behind some imported results says that it read. A tool without a name is ""."""
    examined: dict[str, set[str]] = {}
    for outcome in imports:
        for tool, files in outcome.attached(ExaminedBy).examined_by.items():
            examined.setdefault(tool, set()).update(files)
    return examined


def looked_at_by_tools(imports: Iterable[Outcome]) -> LookedAt:
    examined = {tool or None: files for tool, files in examined_by_tool(imports).items()}
    return lambda source, file: source in examined and (file is None or file in examined[source])
