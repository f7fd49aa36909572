"""What the subcommands of `orchestrate phase` share: finding the root, and saying what happened."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.cli.stderr import say
from orchestrator.cli.tables import show_text
from orchestrator.settings.values import seconds
from orchestrator.workflow.paths import find_root
from orchestrator.workflow.progress import status
from sandbox.base.errors import UsageError
from sandbox.base.text import printable

_Command = TypeVar("_Command", bound=Callable[..., Any])
_ROOT = "orchestrate.phase.root"

FILE = click.Path(path_type=Path)


def root_option(command: _Command) -> _Command:
    """Valid before the subcommand and after it."""
    return click.option(
        "--root",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        expose_value=False,
        callback=_remember_root,
        help="The project.  [default: the nearest folder with a phase, or this one]",
    )(command)


def _remember_root(context: click.Context, _: click.Parameter, root: Path | None) -> None:
    if root:
        context.meta[_ROOT] = root


def timeout_option(command: _Command) -> _Command:
    return click.option(
        "--timeout",
        default="30m",
        show_default=True,
        callback=_parse_timeout,
        metavar="SECONDS",
        help="How long the proof may run, such as 90, 10m or none.",
    )(command)


def _parse_timeout(_context: click.Context, _parameter: click.Parameter, value: str) -> float:
    try:
        return seconds(value)
    except ValueError as expected:
        raise UsageError(f"--timeout takes {expected}, not {value!r}") from expected


def named_root() -> Path | None:
    return click.get_current_context().meta.get(_ROOT)


def project_root() -> Path:
    """`--root`, or else the nearest folder with a phase, or else this one."""
    if named := named_root():
        return named
    here = Path.cwd()
    found = Path(find_root(str(here)) or here)
    # A phase above the enclosing repository belongs to another project.
    between = (folder for folder in (here, *here.parents) if found in folder.parents)
    return here if any((folder / ".git").exists() for folder in between) else found


def show(*lines: str) -> None:
    show_text("".join(f"{printable(line)}\n" for line in lines))


def say_next_step(root: Path) -> None:
    standing = status(root)
    why = f"  ({standing.unmet[0].reason})" if standing.unmet else ""
    say(f"Next: orchestrate phase {standing.easiest_step}{why}")


def announce(root: Path, result: str) -> int:
    """Print the result, then the next step on stderr. Returns the exit code."""
    show(result)
    say_next_step(root)
    return 0
