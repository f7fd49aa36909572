"""Where a command looks for the issues that it is given: in a stored run, or in a JSON report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.cli.options import run_option, state_dir_option
from orchestrator.cli.saved_report import read_report
from orchestrator.engine.store import Store
from orchestrator.stored_runs.issues import Listing, listing_for
from sandbox.base.errors import UsageError

_Command = TypeVar("_Command", bound=Callable[..., Any])

_report_option = click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take the issues from this JSON report, such as CI's, of the working folder.",
)


def issue_source_options(command: _Command) -> _Command:
    return run_option(_report_option(state_dir_option(command)))


def find_listing(names: Sequence[str], run_id: str | None, report: Path | None, state_dir: Path | None) -> Listing:
    if report is None:
        return listing_for(Store.at(state_dir), names, run_id)
    if run_id:
        raise UsageError("both --run and --report are given; leave one out")
    return Listing(report=read_report(report), root=Path.cwd())
