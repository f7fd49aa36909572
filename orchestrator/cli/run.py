"""`orchestrate run`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from orchestrator.api import start_audit
from orchestrator.cli.driving import drive_new
from orchestrator.cli.options import AUDIT_TOPICS, config_option, setting_options, state_dir_option
from orchestrator.cli.output import Destination, output_options
from orchestrator.cli.progress import progress_options
from orchestrator.engine.store import Store

EXAMPLES = """\b
Examples:
  orchestrate run                               audit this folder with scanners alone
  orchestrate run ../app -o audit.html -o audit.sarif
  orchestrate run --agent claude --cost-budget 20
  orchestrate run --only core-security,60 --baseline last.json
"""


@click.command(epilog=EXAMPLES)
@click.argument("path", metavar="[TARGET]", required=False, type=click.Path(readable=False))
@click.option(
    "--target", type=click.Path(readable=False), metavar="DIR", help="The folder to audit, as an option.  [default: .]"
)
@output_options
@click.option("--dry-run", is_flag=True, help="Start nothing; print the phases, the agent's argv and an estimate.")
@setting_options(*AUDIT_TOPICS)
@config_option
@state_dir_option
@progress_options
def command(
    path: str | None,
    target: str | None,
    output_format: str | None,
    outputs: tuple[Path, ...],
    dry_run: bool,
    state_dir: Path | None,
    progress: str | None,
    **flags: Any,
) -> int:
    """Audit the repository or folder TARGET in 71 phases. Nothing is spent unless an agent is asked for."""
    if path and target and path != target:
        raise click.UsageError("Name the target once, as TARGET or as --target.")
    folder, store = path or target or ".", Store.at(state_dir)
    destination = Destination.checked(output_format, outputs)
    if dry_run:
        from orchestrator.audit.forecast import forecast_audit
        from orchestrator.cli.forecast import show_forecast

        return show_forecast(lambda: forecast_audit(folder, store, flags), destination)
    return drive_new(partial(start_audit, folder, store, flags), store, destination, progress)
