"""`orchestrate merge`."""

import gc
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import config_option, setting_options, state_dir_option
from orchestrator.cli.output import Destination, output_options
from orchestrator.ledger.merge import SecondPass, merge_files
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Settings, Topic

EXAMPLES = """\b
Examples:
  orchestrate merge semgrep.sarif bandit.sarif review.json
  orchestrate merge *.sarif -o all.sarif -o all.html
  orchestrate merge *.sarif --root . --baseline last.json    fail only on new issues
  ruff check --output-format sarif | orchestrate merge -
"""


@click.command(epilog=EXAMPLES)
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False))
@output_options
@click.option(
    "--root",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    metavar="DIR",
    help="The source tree: adds excerpts and ids tied to the code, and honours its suppressions.",
)
@setting_options(Topic.VERDICT, Topic.AGENT, Topic.LIMITS, Topic.SANDBOX)
@config_option
@state_dir_option
def command(
    files: tuple[Path, ...],
    output_format: str | None,
    outputs: tuple[Path, ...],
    root: Path | None,
    state_dir: Path | None,
    **flags: Any,
) -> int:
    """Reduce SARIF logs, JSON reports, arrays of findings and saved kuang runs to one ledger."""
    destination = Destination.checked(output_format, outputs)
    settings = load_settings(flags, root)
    # Nearly everything made from here on lives until the exit; looking for cycles in it only costs time.
    gc.disable()
    report = merge_files(
        [Path("/dev/stdin") if str(file) == "-" else file for file in files],
        fail_on=settings.fail_on,
        baseline=Path(settings.baseline) if settings.baseline else None,
        suppressions=settings.suppress,
        root=root,
        strict=settings.strict,
        second_pass=_model_pass(settings, state_dir) if settings.semantic_dedup else None,
    )
    return destination.emit(report)


def _model_pass(settings: Settings, state_dir: Path | None) -> SecondPass:
    from orchestrator.cli.interruptible import run_interruptibly
    from orchestrator.engine.store import Store
    from orchestrator.review.standalone import cluster_findings

    return lambda findings: run_interruptibly(cluster_findings, findings, settings, Store.at(state_dir))
