"""`orchestrate resume`: continues a stored run of any kind."""

from pathlib import Path
from typing import Any

import click

from orchestrator.cli.driving import drive, remembered_destination
from orchestrator.cli.options import complete_run_id, setting_options, state_dir_option
from orchestrator.cli.output import Destination, output_options
from orchestrator.cli.progress import progress_options
from orchestrator.cli.terminal_gate import terminal_gate
from orchestrator.engine.run import Listener
from orchestrator.engine.store import Store
from orchestrator.reports.report import Report
from orchestrator.runs.session import Extensions
from orchestrator.settings.table import CHANGEABLE
from orchestrator.stored_runs import resuming

EXAMPLES = """\b
Examples:
  orchestrate resume                            the latest unfinished run
  orchestrate resume RUN_ID --cost-budget 50    finish what a budget cut
  orchestrate resume --acknowledge ISSUE_ID     go on past an UGLY issue
"""


@click.command(epilog=EXAMPLES)
@click.argument("run_id", required=False, shell_complete=complete_run_id)
@click.option("--acknowledge", multiple=True, metavar="ID", help="Record that you saw this UGLY issue, and go on.")
@click.option("--no-input", is_flag=True, help="Never wait for a person between a panel's epochs.")
@output_options
@setting_options(*CHANGEABLE)
@state_dir_option
@progress_options
def command(
    run_id: str | None,
    acknowledge: tuple[str, ...],
    no_input: bool,
    output_format: str | None,
    outputs: tuple[Path, ...],
    state_dir: Path | None,
    progress: str | None,
    **flags: Any,
) -> int:
    """Continue a run with its original options. Finished jobs are not repeated; failed and stale ones are."""
    store = Store.at(state_dir)
    folder = resuming.run_to_resume(store, run_id)
    if output_format or outputs:
        destination = Destination.checked(output_format, outputs)
    else:
        destination = remembered_destination(folder.load())

    async def resume(listener: Listener) -> Report:
        gate = None if no_input else terminal_gate(listener)
        extensions = Extensions(on_event=listener, gate=gate, outputs=destination.paths)
        return await resuming.resume(store, folder, flags, acknowledge, extensions)

    return drive(resume, store, destination, progress)
