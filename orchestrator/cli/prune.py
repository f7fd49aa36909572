"""`orchestrate prune`"""

from pathlib import Path

import click

from orchestrator.cli.options import state_dir_option
from orchestrator.cli.output import write_stdout
from orchestrator.engine.store import Store
from orchestrator.pruning import prune
from sandbox.text import counted

_DEFAULT_DAYS = 30
_DAY_SECONDS = 86_400

EXAMPLES = """\b
Examples:
  orchestrate prune               finished runs and cached results unused for 30 days
  orchestrate prune --keep 5      all finished runs but the latest five
  orchestrate prune --all         everything that no process is using
"""


@click.command(epilog=EXAMPLES)
@click.option("--older-than", type=click.FloatRange(0), metavar="DAYS", help=f"[default: {_DEFAULT_DAYS}]")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the latest N runs, and delete the others.")
@click.option("--all", "everything", is_flag=True, help="Whatever their age, and unfinished runs too.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@state_dir_option
def command(older_than: float | None, keep: int | None, everything: bool, dry_run: bool, state_dir: Path | None) -> int:
    """Delete old runs, old cached results and the stages that a crash left."""
    days = older_than if older_than is not None else 0 if everything else _DEFAULT_DAYS
    run_days = 0 if keep is not None and older_than is None else days
    pruned = prune(
        Store.at(state_dir),
        runs_older_than=run_days * _DAY_SECONDS,
        cache_older_than=days * _DAY_SECONDS,
        keep=keep or 0,
        unfinished=everything,
        dry_run=dry_run,
    )
    totals = (
        f"{'Would delete' if dry_run else 'Deleted'} {counted(len(pruned.runs), 'run')}, "
        f"{counted(pruned.cache_entries, 'cached file')} and {counted(pruned.stages, 'leftover stage')}."
    )
    kept = [f"Kept {counted(pruned.unfinished_kept, 'unfinished run')}; --all deletes those too."]
    write_stdout("".join(f"{line}\n" for line in [*pruned.runs, totals, *kept * bool(pruned.unfinished_kept)]))
    return 0
