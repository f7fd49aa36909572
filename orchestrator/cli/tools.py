"""`orchestrate tools`: the scanners that were found, and the download of advisory databases."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from orchestrator.audit.scanners import scanners_for
from orchestrator.cli.options import config_option, state_dir_option, table_format_option
from orchestrator.cli.stderr import say
from orchestrator.cli.tables import Row, show_rows
from orchestrator.engine.store import Store
from orchestrator.settings.layers import load_settings
from sandbox.base.errors import UsageError
from sandbox.programs import find_program
from workers.scanners.contract import Scanner
from workers.scanners.grype import Grype
from workers.scanners.jobs import program_of
from workers.scanners.osv import OsvScanner
from workers.scanners.sbom import SYFT, SYFT_INSTALL, Sbom
from workers.scanners.user_tool import UserTool
from workers.supply.names import OSV_NAMES

_EXAMPLES = """\b
Examples:
  orchestrate tools
  orchestrate tools --format json
  orchestrate tools update-db
"""
_UPDATE_EXAMPLES = """\b
Examples:
  orchestrate tools update-db
  orchestrate tools update-db --ecosystem PyPI --ecosystem npm
  orchestrate tools update-db --from /mnt/osv      a folder or URL with PyPI/all.zip, npm/all.zip, ...
  orchestrate tools update-db --scanner grype --from vulnerability-db.tar.zst
"""


@click.group(invoke_without_command=True, epilog=_EXAMPLES)
@table_format_option
@config_option
@state_dir_option
@click.pass_context
def command(context: click.Context, /, output_format: str, state_dir: Path | None, **flags: Any) -> int:
    """Show the scanners that were found, and how to install the others."""
    if context.invoked_subcommand:
        # These options count on either side of the subcommand's name.
        context.default_map = {context.invoked_subcommand: {"output_format": output_format, "state_dir": state_dir}}
        return 0
    tool_cache = Store.at(state_dir).tool_cache()
    rows = [_row(scanner, tool_cache) for scanner in scanners_for(load_settings(flags))]
    rows.append(_described(SYFT, Sbom.phase, find_program(SYFT), SYFT_INSTALL))
    show_rows(sorted(rows, key=lambda row: row["phase"]), output_format, ("name", "phase", "found", "where"))
    return 0


def _row(scanner: Scanner, tool_cache: Path) -> Row:
    if isinstance(scanner, UserTool):
        return _described(scanner.name, scanner.phase, scanner.command_line.program(), scanner.install)
    row = _described(scanner.name, scanner.phase, program_of(scanner), scanner.install)
    if not scanner.program:
        row = {**row, "where": "built in", "path": None, "install": None}
    if row["found"] and (obstacle := scanner.unavailable(tool_cache)):
        return {**row, "ready": False, "where": f"{row['where']} ({obstacle.detail})"}
    return row


def _described(name: str, phase: int, program: Path | None, install: str) -> Row:
    path = str(program) if program else None
    return {
        "name": name,
        "phase": phase,
        "found": bool(path),
        "ready": bool(path),
        "where": path or f"install: {install}",
        "path": path,
        "install": install,
    }


@command.command("update-db", epilog=_UPDATE_EXAMPLES)
@click.option("--from", "source", metavar="URL|DIR", help="A mirror.  [default: the database's publisher]")
@click.option(
    "--ecosystem",
    "ecosystems",
    multiple=True,
    type=click.Choice(list(OSV_NAMES.values()), case_sensitive=False),
    help="Fetch only this one. Repeatable.  [default: all]",
)
@click.option(
    "--scanner",
    type=click.Choice([OsvScanner.name, Grype.name]),
    help="Whose database.  osv-scanner's is also ours.  [default: that, unless only grype is installed]",
)
@table_format_option
@state_dir_option
def update_db(
    source: str | None, ecosystems: Sequence[str], scanner: str | None, output_format: str, state_dir: Path | None
) -> int:
    """Download the advisory database of phase 55. An audit does so only with --fetch-advisories."""
    if source is not None and not source.strip():
        raise UsageError("--from is empty; name a folder or a URL, or leave it out")
    tool_cache, grype = Store.at(state_dir).tool_cache(), program_of(Grype())
    has_only_grype = grype and not program_of(OsvScanner())
    if scanner == Grype.name or (scanner is None and has_only_grype and not ecosystems):
        rows = [_grype_row(grype, source, ecosystems, tool_cache)]
    else:
        rows = list(_osv_rows(source, ecosystems, tool_cache))
    show_rows(rows, output_format)
    return 0


def _grype_row(program: Path | None, source: str | None, ecosystems: Sequence[str], tool_cache: Path) -> Row:
    from workers.scanners.downloads import fetch_grype

    if program is None:
        raise UsageError(f"grype is not installed: {Grype.install}")
    if ecosystems:
        raise UsageError("grype has one database for all ecosystems; drop --ecosystem")
    return {"database": Grype.name, "updated": True, "path": str(fetch_grype(program, source, tool_cache))}


def _osv_rows(source: str | None, ecosystems: Sequence[str], tool_cache: Path) -> Iterator[Row]:
    from workers.scanners.downloads import OSV_HOME, fetch_osv

    archives = {}
    for name in dict.fromkeys(ecosystems or OSV_NAMES.values()):
        say(f"Fetching {name}")
        archives[name] = fetch_osv(source or OSV_HOME, name, tool_cache)
    absent = [name for name, archive in archives.items() if archive is None]
    if len(absent) == len(archives) or (ecosystems and absent):
        raise UsageError(f"the source has no {absent[0]}/all.zip; point --from at the folder that holds {absent[0]}/")
    for name, archive in archives.items():
        yield {"database": name, "updated": bool(archive), "path": str(archive) if archive else None}
