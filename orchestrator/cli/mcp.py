"""`orchestrate mcp`: audits, issues and tasks, served to a coding agent."""

import os
import signal
from pathlib import Path

import click

from orchestrator.cli.options import config_option, state_dir_option
from orchestrator.engine.store import Store
from orchestrator.runs.session import existing_folder
from sandbox.base.errors import UsageError


@click.command(epilog="\b\nExample:\n  claude mcp add orchestrate -- orchestrate mcp")
@click.argument("folder", default=".", type=click.Path(readable=False))
@config_option
@state_dir_option
def command(folder: str, config: Path | None, state_dir: Path | None) -> int:
    """Serve the project in FOLDER over MCP, on stdin and stdout: audit, list, explain, triage, and review tasks."""
    import anyio

    try:
        from orchestrator.cli.mcp_server import Tools, server_of
    except ImportError as error:
        raise UsageError("the server needs the MCP SDK; run `pip install 'orchestrate-audit[mcp]'`") from error
    tools = Tools(existing_folder(folder), Store.at(state_dir), config and config.absolute())
    os.chdir(tools.folder)
    # The SDK reads stdin in a thread that cannot be cancelled. Workers end with this process, however it ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(server_of(tools).run_stdio_async, backend="trio")
    return 0
