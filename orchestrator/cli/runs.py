"""`orchestrate runs`: lists the runs in the state folder."""

from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import state_dir_option, table_format_option
from orchestrator.cli.stderr import say
from orchestrator.cli.tables import show_rows
from orchestrator.engine.store import RunFolder, Store
from orchestrator.reports.report import Report
from orchestrator.runs.run_summary import RunSummary
from orchestrator.stored_runs import kinds
from sandbox.base.errors import UsageError


@click.command(epilog="\b\nExample:\n  orchestrate runs --limit 5")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many of the latest to list.")
@table_format_option
@state_dir_option
def command(limit: int, output_format: str, state_dir: Path | None) -> int:
    """List the stored runs, newest first."""
    store = Store.at(state_dir)
    folders = store.runs()
    show_rows([_row(folder) for folder in folders[:limit]], output_format)
    if not folders:
        say(f"There is no run in {store.root}.")
    elif len(folders) > limit:
        say(f"{len(folders) - limit:,} older runs are not shown; raise --limit.")
    return 0


def progress_of(folder: RunFolder, run: Report | RunSummary) -> str:
    if folder.is_live:
        return "running"
    return "unfinished" if run.resumable else "finished"


def _row(folder: RunFolder) -> dict[str, Any]:
    try:
        summary = kinds.summary_of(folder)
    except UsageError:
        return {
            "run_id": folder.run_id,
            "kind": None,
            "state": "unreadable",
            "verdict": None,
            "open_issues": None,
            "target": None,
        }
    return {
        "run_id": folder.run_id,
        "kind": summary.kind,
        "state": progress_of(folder, summary),
        "verdict": summary.verdict,
        "open_issues": summary.open_issues,
        "target": summary.target,
    }
