"""The pages that a batch's HTML summary links to. The links are relative, so the files can be moved together."""

import errno
import os
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.cli.output_files import is_special, remember
from sandbox.base.files import write_atomically

if TYPE_CHECKING:
    from orchestrator.reports.report import Report


def with_pages(report: "Report", summary: Path, state_dir: Path | None, failures: list[str]) -> "Report":
    """A page that --report-dir does not have is written to `NAME-reports` beside the summary."""
    from attrs import evolve

    if not report.targets or is_special(summary):
        return report
    summary = summary.resolve()
    folder, results = summary.with_name(f"{summary.stem}-reports"), list(report.targets)
    try:
        for index, result in enumerate(results):
            if result.page and _is_of_run(Path(result.page), result.run_id):
                page = Path(result.page).resolve()
            else:
                page = folder / f"{index + 1}.html"
                _write(page, report.target_reports[index].to_html().encode(), state_dir)
            results[index] = evolve(result, page=os.path.relpath(page, summary.parent))
    except OSError as error:
        failures.append(f"{folder}: {error.strerror}")
    return evolve(report, targets=tuple(results))


def _is_of_run(page: Path, run_id: str) -> bool:
    """A later batch may have used the same --report-dir."""
    return page.is_file() and f">{run_id} ".encode() in page.read_bytes()


def _write(page: Path, content: bytes, state_dir: Path | None) -> None:
    # A repository could commit a link under this name, and so choose where we write.
    if page.parent.is_symlink():
        raise OSError(errno.ELOOP, "it is a symbolic link")
    page.parent.mkdir(exist_ok=True)
    remember(content, state_dir)
    write_atomically(page, content, durable=False)
