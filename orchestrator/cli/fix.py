"""`orchestrate fix`: has patches written and checked, and applies them if asked."""

from collections.abc import Awaitable
from pathlib import Path
from typing import Any

import click

from orchestrator.cli.driving import delivery_note, drive
from orchestrator.cli.options import config_option, run_option, setting_options, state_dir_option
from orchestrator.cli.output import Destination, output_options
from orchestrator.cli.progress import progress_options
from orchestrator.engine.run import Listener
from orchestrator.engine.store import Store
from orchestrator.reports.report import Report
from orchestrator.runs.session import Extensions
from orchestrator.settings.table import SPECS, Topic
from orchestrator.stored_runs.fixing import start_fix

EXAMPLES = """\b
Examples:
  orchestrate fix 9c34 --agent claude           print a verified patch; no file changes
  orchestrate fix 9c34 --apply                  write that patch
  orchestrate fix --agent host --allow-local-test-execution
  orchestrate fix --apply                       with no agent: upgrade the vulnerable packages

Exit codes: 0 every issue has a patch, 1 one has none, 4 unfinished or not applied.
"""

_TESTS = ("allow_local_test_execution", "test_env")
_UNUSED = (
    *(name for name, spec in SPECS.items() if spec.topic is Topic.AUDIT and name not in _TESTS),
    *("keep_going", "confirm_ugly", "semantic_dedup", "cluster_model"),
)


@click.command(epilog=EXAMPLES)
@click.argument("names", metavar="[ISSUE_ID]...", nargs=-1)
@click.option("--apply", is_flag=True, help="Write the patches into the working tree, all of them or none.")
@run_option
@output_options
@setting_options(Topic.AUDIT, Topic.AGENT, Topic.LIMITS, Topic.SANDBOX, without=_UNUSED)
@config_option
@state_dir_option
@progress_options
def command(
    names: tuple[str, ...],
    apply: bool,
    run_id: str | None,
    output_format: str | None,
    outputs: tuple[Path, ...],
    state_dir: Path | None,
    progress: str | None,
    **flags: Any,
) -> int:
    """Have a patch written for each issue, by default each open one above NOTE, and check it in a throwaway copy."""
    store, destination = Store.at(state_dir), Destination.checked(output_format, outputs)

    def call(listener: Listener) -> Awaitable[Report]:
        extensions = Extensions(on_event=listener, outputs=destination.paths)
        return start_fix(names, run_id, store, flags, extensions, delivery_note(destination), apply=apply)

    return drive(call, store, destination, progress)
