"""`orchestrate doctor`: prints the result of each probe."""

from pathlib import Path
from typing import Any

import attrs
import click

from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.options import config_option, setting_options, state_dir_option, table_format_option
from orchestrator.cli.probes import Result, examine
from orchestrator.cli.tables import show_rows
from orchestrator.engine.store import Store
from orchestrator.settings.layers import load_settings
from orchestrator.settings.table import Topic


@click.command(epilog="\b\nExample:\n  orchestrate doctor --agent claude")
@table_format_option
@setting_options(Topic.AGENT, Topic.SKILLS, Topic.SANDBOX)
@config_option
@state_dir_option
def command(output_format: str, state_dir: Path | None, **flags: Any) -> int:
    """Probe isolation, scanners, skills and agents by running them, and name each fix. It spends nothing.

    Exits 1 if an audit with these options could not complete.
    """
    checks = run_interruptibly(examine, Store.at(state_dir), load_settings(flags))
    show_rows([attrs.asdict(check) for check in checks], output_format)
    return 1 if any(check.result is Result.FAILED for check in checks) else 0
