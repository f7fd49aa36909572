"""`orchestrate status`: shows how far one run has come."""

from pathlib import Path

import click

from orchestrator.cli.options import complete_run_id, state_dir_option, table_format_option
from orchestrator.cli.runs import progress_of
from orchestrator.cli.tables import show_json, show_text
from orchestrator.engine.store import Store
from orchestrator.reports import summary
from orchestrator.stored_runs import kinds
from sandbox.base.text import printable


@click.command(epilog="\b\nExample:\n  orchestrate status --format json")
@click.argument("run_id", required=False, shell_complete=complete_run_id)
@table_format_option
@state_dir_option
def command(run_id: str | None, output_format: str, state_dir: Path | None) -> int:
    """Show how far a run has come, by default the latest. It may still be running."""
    folder = Store.at(state_dir).find(run_id)
    state = folder.load()
    report = kinds.report_of(folder, state)
    progress = progress_of(folder, report)
    running = sorted(state.running) if progress == "running" else []
    if output_format == "json":
        show_json({**report.to_dict(), "state": progress, "running": running})
        return 0
    facts = [
        ("Run", f"{report.run_id}, {progress}: {report.kind} of {report.target}"),
        ("Verdict", f"{report.verdict}{'' if progress == 'finished' else ' so far'}"),
        # In a batch a job's id is only a number, and its source is the target.
        ("Running", ", ".join(state.running[job].source if report.kind == "batch" else job for job in running)),
        # A live run needs no advice on how to resume it.
        *((label, text) for label, text in summary.facts(report) if progress != "running" or label != "Continue"),
    ]
    show_text("".join(f"{label:<14}{printable(text)}\n" for label, text in facts if text))
    return 0
