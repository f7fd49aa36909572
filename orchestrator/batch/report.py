"""A batch's summary, from its journal, and the way to each target's own report."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import overload

from attrs import evolve, frozen

from orchestrator.audit.report import audit_report
from orchestrator.batch.figures import figures_of, recurring
from orchestrator.batch.targets import COMMIT, BatchTarget
from orchestrator.engine import events
from orchestrator.engine.cache import ResultCache
from orchestrator.engine.state import RunState
from orchestrator.engine.store import RunFolder
from orchestrator.ledger.ledger import Ledger
from orchestrator.reports.formats import FORMATS, render
from orchestrator.reports.model import TargetFigures, TargetResult, Verdict
from orchestrator.reports.report import Report
from orchestrator.reports.scope import extent
from orchestrator.reports.summary import headline
from orchestrator.reports.verdict import worst
from orchestrator.runs.notes import BASELINE, settings_of
from orchestrator.runs.report_fields import common_fields, halt_reason, why_stopped
from sandbox.base.errors import UsageError
from sandbox.base.files import write_atomically
from sandbox.base.text import counted, one_line, some

TARGETS = "targets"
"""The topic of the note that lists a batch's targets."""
NOTICES = "notices"
"""The topic of the note with what is said of the whole batch, and not in each target's report."""

_DETAIL_LENGTH = 600


def targets_of(state: RunState) -> tuple[BatchTarget, ...]:
    return state.note(TARGETS, tuple[BatchTarget, ...]) or ()


def batch_report(folder: RunFolder, state: RunState) -> Report:
    targets = targets_of(state)
    results = tuple(
        evolve(result_of(folder, state, number, target), page=page)
        for number, (target, page) in enumerate(zip(targets, _pages(state, targets), strict=True), 1)
    )
    figures = [result.figures for result in results if result.figures]
    return Report(
        **common_fields(folder, state, Ledger(issues=()), state.notes.get(NOTICES) or ()),
        verdict=worst(result.verdict for result in results),
        halt_reason=halt_reason(state),
        resumable=not state.ended or any(result.resumable for result in results),
        incomplete=tuple(_gaps(state, results)),
        targets=results,
        recurring_rules=recurring(each.rules for each in figures),
        recurring_packages=recurring(each.packages for each in figures),
        target_reports=_TargetReports(folder, state.start, targets),
    )


def _pages(state: RunState, targets: Sequence[BatchTarget]) -> list[str | None]:
    settings = settings_of(state)
    if not settings.report_dir or "html" not in settings.report_format:
        return [None] * len(targets)
    return [f"{settings.report_dir}/{stem}.html" for stem in _file_stems(targets)]


def _file_stems(targets: Sequence[BatchTarget]) -> list[str]:
    digits = len(str(len(targets)))
    return [f"{number:0{digits}}-{target.short_name}" for number, target in enumerate(targets, 1)]


def result_of(folder: RunFolder, state: RunState, number: int, target: BatchTarget) -> TargetResult:
    """From the batch's own journal, unless the target has been started again since and its journal is newer."""
    part, job = folder.part(number), str(number)
    if not part.path.is_dir():
        return TargetResult(
            target=str(target), run_id=part.run_id, verdict=Verdict.INCOMPLETE, resumable=True, detail="not begun"
        )
    if job in state.results and job not in state.running:
        result = state.results[job].outcome.attached(TargetResult)
        # The first release stored no figures.
        return result if result.figures else evolve(result, figures=_figures(part, state.start, target))
    return summarised(part, _state_of(part, state.start, target))


def _figures(part: RunFolder, batch: events.RunStarted, target: BatchTarget) -> TargetFigures | None:
    return summarised(part, _state_of(part, batch, target)).figures


def summarised(folder: RunFolder, state: RunState) -> TargetResult:
    report = audit_report(folder, state)
    return TargetResult(
        target=state.start.target,
        run_id=report.run_id,
        verdict=report.verdict,
        commit=state.note(COMMIT, str),
        halt_reason=report.halt_reason,
        resumable=report.resumable,
        open_issues=sum(issue.is_open for issue in report.issues),
        detail=_why(report, state),
        usage=report.usage,
        figures=figures_of(report, has_baseline=state.notes.get(BASELINE) is not None),
    )


def write_target_reports(
    batch: RunFolder, state: RunState, folder: Path, formats: Sequence[str], cache: ResultCache
) -> None:
    targets = targets_of(state)
    for stem, report in zip(_file_stems(targets), _TargetReports(batch, state.start, targets), strict=True):
        for name in formats:
            path = folder / f"{stem}{FORMATS[name].extensions[0]}"
            content = render(report, name).encode()
            cache.remember_report(content)
            _write_report(path, content, report.run_id)


def _write_report(path: Path, content: bytes, run_id: str) -> None:
    try:
        write_atomically(path, content, durable=False)
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}; write it elsewhere with `orchestrate report {run_id}`"
        ) from error


def _why(report: Report, state: RunState) -> str:
    """The text of the target's own verdict line, with the first gap in the place of a general cause."""
    if report.verdict is not Verdict.INCOMPLETE:
        return one_line(headline(report), _DETAIL_LENGTH)
    gap = one_line(report.incomplete[0] if state.stop is None else why_stopped(state), _DETAIL_LENGTH)
    return "; ".join([gap.removesuffix("."), *extent(report)]) if report.coverage.languages else gap


def _gaps(state: RunState, results: Sequence[TargetResult]) -> Iterator[str]:
    if state.stop:
        yield f"The batch stopped: {why_stopped(state)}."
    if lacking := [result.target for result in results if result.resumable or result.verdict is Verdict.INCOMPLETE]:
        yield f"{counted(len(lacking), 'target')} not fully audited: {some(lacking)}."


def _state_of(part: RunFolder, batch: events.RunStarted, target: BatchTarget) -> RunState:
    """A target without a readable journal has every phase still to do."""
    try:
        return part.load()
    except UsageError:
        return RunState(evolve(batch, run_id=part.run_id, kind="audit", target=str(target)))


@frozen
class _TargetReports(Sequence[Report]):
    """Reads each report when it is asked for, so that a batch's summary does not hold them all in memory."""

    _folder: RunFolder
    _start: events.RunStarted
    _targets: tuple[BatchTarget, ...]

    def __len__(self) -> int:
        return len(self._targets)

    @overload
    def __getitem__(self, index: int) -> Report: ...
    @overload
    def __getitem__(self, index: slice) -> list[Report]: ...
    def __getitem__(self, index: int | slice) -> Report | list[Report]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        # Indexing a range resolves a negative index, and raises IndexError past the end.
        part = self._folder.part(range(1, len(self) + 1)[index])
        return audit_report(part, _state_of(part, self._start, self._targets[index]))
