"""`orchestrate run`: starts an audit."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from orchestrator.audit.attempt import start_audit
from orchestrator.audit.forecast import forecast_audit
from orchestrator.cli.driving import launch
from orchestrator.cli.options import config_option, setting_options, state_dir_option
from orchestrator.cli.output import output_options
from orchestrator.cli.progress import progress_options
from orchestrator.settings.table import AUDIT_TOPICS

EXAMPLES = """\b
Examples:
  orchestrate run                               audit this folder with scanners alone
  orchestrate run --base origin/main            fail only on what this branch brings
  orchestrate run src/views.py                  one file, analysed within its project
  orchestrate run ../app -o audit.html -o audit.sarif
  orchestrate run --agent claude --cost-budget 20
  orchestrate run --only core-security,60 --baseline last.json
"""


@click.command(epilog=EXAMPLES)
@click.argument("path", metavar="[TARGET]", required=False, type=click.Path(readable=False))
@click.option(
    "--target", type=click.Path(readable=False), metavar="DIR", help="The folder to audit, as an option.  [default: .]"
)
@click.option("--base", metavar="REF", help="Fail only on what has been brought in since the merge base with REF.")
@click.option("--staged", is_flag=True, default=None, help="Audit what is staged, and fail only on what it brings.")
@output_options
@click.option("--dry-run", is_flag=True, help="Start nothing; print the phases, the agent's argv and an estimate.")
@setting_options(*AUDIT_TOPICS)
@config_option
@state_dir_option
@progress_options
def command(path: str | None, target: str | None, **options: Any) -> int:
    """Audit the repository, folder or file TARGET in 71 phases. Nothing is spent unless an agent is asked for."""
    if path is not None and target is not None and Path(path) != Path(target):
        raise click.UsageError("Name the target once, as TARGET or as --target.")
    folder = next(given for given in (path, target, ".") if given is not None)
    return launch(partial(start_audit, folder), partial(forecast_audit, folder), **options)
