"""`orchestrate report`: a stored run, written again in any format."""

from pathlib import Path

import click

from orchestrator.cli.options import complete_run_id, state_dir_option
from orchestrator.cli.output import Destination, output_options
from orchestrator.engine.store import Store
from orchestrator.stored_runs import kinds


@click.command(epilog="\b\nExample:\n  orchestrate report -o audit.html -o audit.sarif")
@click.argument("run_id", required=False, shell_complete=complete_run_id)
@output_options
@state_dir_option
def command(run_id: str | None, output_format: str | None, outputs: tuple[Path, ...], state_dir: Path | None) -> int:
    """Write the report of a stored run, by default the latest. It exits 0 whatever the verdict."""
    destination = Destination.checked(output_format, outputs)
    destination.emit(kinds.report_of(Store.at(state_dir).find(run_id)), state_dir)
    return 0
