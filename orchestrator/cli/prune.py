"""`orchestrate prune`: frees space in the state folder."""

import math
from pathlib import Path

import click

from orchestrator.cli.options import state_dir_option
from orchestrator.cli.tables import show_text
from orchestrator.engine.store import Store
from orchestrator.stored_runs.pruning import Retention, prune
from sandbox.base.text import counted

_DEFAULT_DAYS = 30
_DAY_SECONDS = 86_400

EXAMPLES = """\b
Examples:
  orchestrate prune               finished runs and cached results unused for 30 days
  orchestrate prune --keep 5      all finished runs but the latest five
  orchestrate prune --all         everything that no process is using
"""


@click.command(epilog=EXAMPLES)
@click.option(
    "--older-than",
    type=click.FloatRange(0),
    metavar="DAYS",
    help=f"Keep what was used within DAYS.  [default: {_DEFAULT_DAYS}]",
)
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the latest N runs, and delete the others.")
@click.option("--all", "everything", is_flag=True, help="Whatever their age, and unfinished runs too.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@state_dir_option
def command(older_than: float | None, keep: int | None, everything: bool, dry_run: bool, state_dir: Path | None) -> int:
    """Delete old runs, old cached results and the stages that a crash left."""
    if older_than is not None and math.isnan(older_than):
        raise click.BadParameter("nan is not a number of days.", param_hint="--older-than")
    if older_than is not None:
        run_days = cache_days = older_than
    elif everything:
        run_days = cache_days = 0
    else:
        run_days, cache_days = _DEFAULT_DAYS if keep is None else 0, _DEFAULT_DAYS
    retention = Retention(
        run_seconds=run_days * _DAY_SECONDS,
        cache_seconds=cache_days * _DAY_SECONDS,
        latest_runs=keep or 0,
        unfinished_runs=not everything,
    )
    pruned = prune(Store.at(state_dir), retention, dry_run=dry_run)
    totals = (
        f"{'Would delete' if dry_run else 'Deleted'} {counted(len(pruned.runs), 'run')}, "
        f"{counted(pruned.cache_entries, 'cached file')} and {counted(pruned.stages, 'leftover stage')}."
    )
    lines = [*pruned.runs, totals]
    if pruned.unfinished_kept:
        lines.append(f"Kept {counted(pruned.unfinished_kept, 'unfinished run')}; --all deletes those too.")
    show_text("".join(f"{line}\n" for line in lines))
    return 0
