"""`orchestrate merge`: the results of any tools, reduced to one ledger."""

import gc
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from attrs import evolve

from orchestrator.cli.options import config_option, setting_options, state_dir_option
from orchestrator.cli.output import Destination, output_options
from orchestrator.runs.merge import SecondOpinion, merge_files
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Settings, Topic
from sandbox.base.files import file_or_stdin

EXAMPLES = """\b
Examples:
  orchestrate merge semgrep.sarif bandit.sarif review.json
  orchestrate merge scans/*.sarif -o all.sarif -o all.html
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
@click.option(
    "--no-target-config", is_flag=True, default=None, help="Ignore the suppressions and allow-comments in --root."
)
@setting_options(Topic.VERDICT, Topic.AGENT, Topic.LIMITS, Topic.SANDBOX, without=("keep_going", "confirm_ugly"))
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
    settings = evolve(settings, notices=(*settings.notices, *_reused_outputs(files, destination)))
    second_opinion = _ask_a_model(settings, state_dir) if settings.semantic_dedup else None
    paths = [file_or_stdin(file) for file in files]
    # Nearly everything made from here on lives until the exit; looking for cycles in it only costs time.
    gc.disable()
    return destination.emit(merge_files(paths, settings, root=root, second_opinion=second_opinion), state_dir)


def _reused_outputs(files: Sequence[Path], destination: Destination) -> Iterator[str]:
    """A second `merge *.sarif -o all.sarif` reads its own last result, and so would keep every fixed issue for ever."""
    outputs = {os.path.realpath(output.path) for output in destination.files}
    for file in files:
        if os.path.realpath(file) in outputs:
            yield f"{file} is an input as well as an output, so its issues stay even if they are fixed"


def _ask_a_model(settings: Settings, state_dir: Path | None) -> SecondOpinion:
    from orchestrator.cli.interruptible import run_interruptibly
    from orchestrator.engine.store import Store
    from orchestrator.review.clustering import cluster_findings

    return lambda findings: run_interruptibly(cluster_findings, findings, settings, Store.at(state_dir))
