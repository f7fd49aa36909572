"""What the subcommands of `orchestrate phase` share: finding the root, and saying what happened."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.workflow.glance import find_root
from orchestrator.workflow.progress import status
from sandbox.text import printable

_Command = TypeVar("_Command", bound=Callable[..., Any])
_ROOT = "orchestrate.phase.root"

FILE = click.Path(path_type=Path)


def root_option(command: _Command) -> _Command:
    """Valid before the subcommand and after it."""
    return click.option(
        "--root",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        expose_value=False,
        callback=lambda context, _, root: root and context.meta.update({_ROOT: root}),
        help="The project.  [default: the nearest folder with a phase, or this one]",
    )(command)


def timeout_option(command: _Command) -> _Command:
    seconds = click.FloatRange(0, min_open=True)
    return click.option("--timeout", type=seconds, default=1800, show_default=True, metavar="SECONDS")(command)


def named_root() -> Path | None:
    return click.get_current_context().meta.get(_ROOT)


def project_root() -> Path:
    """A phase above the enclosing repository belongs to another project."""
    if named := named_root():
        return named
    here = Path.cwd()
    found = Path(find_root(str(here)) or here)
    between = (folder for folder in (here, *here.parents) if found in folder.parents)
    return here if any((folder / ".git").exists() for folder in between) else found


def say(*lines: str) -> None:
    click.echo("\n".join(map(printable, lines)))


def warn(message: str) -> None:
    click.echo(f"orchestrate: {printable(message)}", err=True)


def announce(root: Path, *result: str) -> int:
    """The result, in the words that scripts written for phases-oss look for, then the next step on stderr."""
    say(*result)
    standing = status(root)
    why = f"  ({standing.unmet[0].reason})" if standing.unmet else ""
    click.echo(printable(f"Next: orchestrate phase {standing.next_step}{why}"), err=True)
    return 0
