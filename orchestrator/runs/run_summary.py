"""What `runs`, `resume` and `prune` ask of every stored run, kept beside its journal so that they need not replay it.

The file is only a cache. Its checksum also covers the program's version and the size and times of the journals, so one
comparison refuses a summary that is damaged, stale or another version's.
"""

import contextlib
import json
from pathlib import Path
from typing import Self

from attrs import asdict, frozen

from orchestrator import __version__
from orchestrator.engine.run import Run
from orchestrator.engine.store import RunFolder
from orchestrator.reports.report import Report
from sandbox.base.files import write_atomically
from workers.contract.records import digest

VERSION = 1


@frozen(kw_only=True)
class RunSummary:
    kind: str
    target: str | None
    verdict: str
    open_issues: int
    resumable: bool

    @classmethod
    def of(cls, report: Report) -> Self:
        open_issues = sum(issue.is_open for issue in report.issues) + sum(each.open_issues for each in report.targets)
        return cls(
            kind=report.kind,
            target=report.target,
            verdict=report.verdict.value,
            open_issues=open_issues,
            resumable=report.resumable,
        )


class SummaryFile:
    """Make it before reading the journal: a summary then cannot be stored under a later journal than it describes."""

    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.path / "summary.json"
        self._journals = [_size_and_times(each.journal) for each in (folder, *folder.parts())]

    def read(self) -> RunSummary | None:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            record = json.loads(self._path.read_bytes())
            if record["v"] == VERSION and record["checksum"] == self._checksum(record["summary"]):
                return RunSummary(**record["summary"])
        return None

    def write(self, summary: RunSummary) -> None:
        record = {"v": VERSION, "summary": asdict(summary), "checksum": self._checksum(asdict(summary))}
        with contextlib.suppress(OSError):
            write_atomically(self._path, json.dumps(record).encode(), durable=False)

    def _checksum(self, summary: object) -> str:
        return digest(__version__, self._journals, summary)


def with_summary_stored(run: Run, report: Report) -> Report:
    """For the report with which an attempt ends. The run is still held, so its journal cannot have moved on."""
    SummaryFile(run.folder).write(RunSummary.of(report))
    return report


def _size_and_times(journal: Path) -> tuple[int, ...]:
    with contextlib.suppress(OSError):
        status = journal.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()
