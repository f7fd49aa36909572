"""`orchestrate batch`: starts the audits of many targets as one run."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from orchestrator.batch.attempt import start_batch
from orchestrator.batch.forecast import forecast_batch
from orchestrator.batch.target_list import read_target_list
from orchestrator.batch.targets import parse_targets
from orchestrator.cli.driving import launch
from orchestrator.cli.options import config_option, setting_options, state_dir_option
from orchestrator.cli.output import output_options
from orchestrator.cli.progress import progress_options
from orchestrator.settings.table import AUDIT_TOPICS, Topic

EXAMPLES = """\b
Examples:
  orchestrate batch ../api ../web --report-dir reports --report-format html,sarif
  orchestrate batch --from repos.txt --baseline reports --report-dir reports -o summary.html
  orchestrate batch https://example.org/team/app.git#v2.1
  orchestrate batch --from repos.csv --agent claude --cost-budget 200 --target-cost-budget 10
  orchestrate batch --from repos.txt --scheduler tcp://127.0.0.1:8786
"""


@click.command(epilog=EXAMPLES)
@click.argument("targets", metavar="[TARGET]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--from",
    "lists",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Read targets from FILE, or from stdin as -: one a line, or a CSV with `target` and `ref`. Repeatable.",
)
@output_options
@click.option("--dry-run", is_flag=True, help="Start nothing; print the targets and an estimate.")
@setting_options(Topic.BATCH)
@setting_options(*AUDIT_TOPICS, without=("imports",))
@config_option
@state_dir_option
@progress_options
def command(targets: tuple[str, ...], lists: tuple[Path, ...], **options: Any) -> int:
    """Audit each TARGET, a folder or a git URL with an optional #REF, with one pool and one budget.

    It prints one summary, and exits with the worst target's code. --baseline takes an earlier batch: its
    --report-dir, its run id or its JSON summary.
    """
    given = [*targets, *(target for path in lists for target in read_target_list(path))]
    if not given:
        raise click.UsageError("Name at least one TARGET, or a list with --from.")
    parsed = parse_targets(given)
    return launch(partial(start_batch, parsed), partial(forecast_batch, parsed), **options)
