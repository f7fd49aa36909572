"""What `runs`, `resume` and `prune` ask of every stored run, kept beside its journal so that they need not replay it.

The file is only a cache. Its checksums also cover the program's version and the journals, so they refuse a summary that
is damaged, stale or another version's. One goes by the journals' sizes and times, which is quickest. The other goes by
their content, and so still holds in a state folder that was copied or restored.
"""

import contextlib
import hashlib
import json
from collections.abc import Callable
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


def summary_of(folder: RunFolder, report: Callable[[], Report]) -> RunSummary:
    """The stored one if it still holds, or else that of the `report`, which is stored for the next time."""
    journals = [each.journal for each in (folder, *folder.parts())]
    stored, checksums = _read(folder)
    # Both are taken before the report is made, so that it is never stored under a later journal than it describes.
    times = list(map(_size_and_times, journals))
    if stored and _checksum(stored, times) in checksums:
        return stored
    contents = list(map(_content, journals))
    summary = stored if stored and _checksum(stored, contents) in checksums else RunSummary.of(report())
    record = {"v": VERSION, "summary": summary, "checksums": [_checksum(summary, each) for each in (times, contents)]}
    with contextlib.suppress(OSError):
        write_atomically(folder.summary, json.dumps(record, default=asdict).encode(), durable=False)
    return summary


def with_summary_stored(run: Run, report: Report) -> Report:
    """For the report with which an attempt ends. The run is still held, so its journal cannot have moved on."""
    summary_of(run.folder, lambda: report)
    return report


def _read(folder: RunFolder) -> tuple[RunSummary | None, list[str]]:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        record = json.loads(folder.summary.read_bytes())
        if record["v"] == VERSION:
            return RunSummary(**record["summary"]), list(record["checksums"])
    return None, []


def _checksum(summary: RunSummary, journals: object) -> str:
    return digest(__version__, journals, asdict(summary))


def _size_and_times(journal: Path) -> tuple[int, ...]:
    with contextlib.suppress(OSError):
        status = journal.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def _content(journal: Path) -> str:
    with contextlib.suppress(OSError), journal.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
