"""A batch's targets side by side, in the cells and words that every format for people shares."""

from datetime import date
from typing import NamedTuple

from orchestrator.reports.model import Recurrence, ReportData, TargetFigures, TargetResult, Verdict
from orchestrator.reports.scope import percent
from sandbox.base.text import counted
from workers.contract.finding import Severity

_SEVERITIES = tuple(severity.value for severity in reversed(Severity))


class Cell(NamedTuple):
    text: str
    value: float
    """What it sorts by."""


_UNKNOWN = Cell("-", -1)


class Row(NamedTuple):
    number: int
    result: TargetResult
    cells: dict[str, Cell]
    """By column."""

    @property
    def rank(self) -> int:
        return list(Verdict).index(self.result.verdict)


def rows(report: ReportData) -> list[Row]:
    """The worst first: by verdict, and then by open issues, the most severe first."""
    unsorted = [Row(number, result, _cells(report, result)) for number, result in enumerate(report.targets, 1)]
    return sorted(unsorted, key=lambda row: [-row.rank, *(-row.cells[name].value for name in _SEVERITIES)])


def columns(report: ReportData) -> list[str]:
    is_compared = any(result.figures and result.figures.new is not None for result in report.targets)
    return [*_SEVERITIES, *(("New", "Fixed") if is_compared else ()), "Oldest", "Analysed"]


def _cells(report: ReportData, result: TargetResult) -> dict[str, Cell]:
    figures = result.figures or TargetFigures()
    counts = {name: figures.by_severity.get(name) for name in _SEVERITIES}
    counts |= {"New": figures.new, "Fixed": figures.fixed}
    # Zeros would make a target that nothing was seen of look clean.
    if result.verdict is Verdict.INCOMPLETE and not (result.open_issues or figures.analysed_lines):
        counts = dict.fromkeys(counts)
    cells = {name: _UNKNOWN if count is None else Cell(f"{count:,}", count) for name, count in counts.items()}
    cells["Oldest"] = cells["Analysed"] = _UNKNOWN
    if figures.oldest_seen and report.started_at:
        days = max((date.fromisoformat(report.started_at[:10]) - date.fromisoformat(figures.oldest_seen)).days, 0)
        cells["Oldest"] = Cell(counted(days, "day"), days)
    if lines := figures.source_lines:
        cells["Analysed"] = Cell(percent(figures.analysed_lines, lines), figures.analysed_lines / lines)
    return cells


def in_words(row: Row) -> str:
    """The open issues and their changes. How much was analysed is in the target's `detail`."""
    cells = {name: cell for name, cell in row.cells.items() if cell is not _UNKNOWN}
    if not cells.keys() >= set(_SEVERITIES):
        return ""
    clauses = (
        ", ".join(f"{cells[name].text} {name}" for name in _SEVERITIES if cells[name].value) or "none open",
        ", ".join(f"{cells[name].text} {name.lower()}" for name in ("New", "Fixed") if name in cells),
        f"oldest {cells['Oldest'].text}" if "Oldest" in cells else "",
    )
    return "; ".join(filter(None, clauses))


def recurring(report: ReportData) -> dict[str, tuple[Recurrence, ...]]:
    """By heading."""
    lists = {"Rules that recur": report.recurring_rules, "Packages that recur": report.recurring_packages}
    return {heading: entries for heading, entries in lists.items() if entries}


def spread(entry: Recurrence) -> str:
    return f"{counted(entry.issues, 'issue')} in {counted(entry.targets, 'target')}"
