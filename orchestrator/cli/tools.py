"""`orchestrate tools`"""

from typing import Any

import click

from orchestrator.audit.scanners import scanners_for
from orchestrator.cli.options import config_option, table_format_option
from orchestrator.cli.tables import show_rows
from orchestrator.settings.layers import load_settings
from workers.scanners.contract import Scanner
from workers.scanners.jobs import locate


@click.command(epilog="\b\nExample:\n  orchestrate tools --format json")
@table_format_option
@config_option
def command(output_format: str, **flags: Any) -> int:
    """Show the scanners that were found, and how to install the others."""
    scanners = sorted(scanners_for(load_settings(flags)), key=lambda scanner: scanner.phase)
    show_rows([_row(scanner) for scanner in scanners], output_format)
    return 0


def _row(scanner: Scanner) -> dict[str, Any]:
    program = locate(scanner)
    return {
        "name": scanner.name,
        "phase": scanner.phase,
        "found": program is not None,
        "where": f"install: {scanner.install}" if program is None else str(program) if scanner.program else "built in",
    }
