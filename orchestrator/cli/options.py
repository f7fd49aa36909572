"""Flags that several commands share, made from the table of settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.reports.formats import FORMATS
from orchestrator.settings.table import SPECS, Spec, Topic, flag_of, is_repeatable
from sandbox.isolation import Isolation
from workers.contract.finding import Severity

_Command = TypeVar("_Command", bound=Callable[..., Any])

_CHOICES = {"SEVERITY": list(map(str, Severity)), "KIND": list(map(str, Isolation)), "FORMATS": list(FORMATS)}
"""What the shell offers for a flag, by its metavar."""

state_dir_option = click.option(
    "--state-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where runs and cached results are kept.  [default: the user's state folder]",
)
config_option = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="Read settings from this TOML file."
)
rules_option = click.option(
    "--rules", multiple=True, type=click.Path(), metavar="DIR", help="Add your own rules. Repeatable."
)
table_format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="The format of stdout.  [default: text]",
)


def complete_run_id(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from orchestrator.engine.store import Store

    return [run.run_id for run in Store.at(ctx.params.get("state_dir")).runs() if run.run_id.startswith(incomplete)]


run_option = click.option(
    "--run",
    "run_id",
    metavar="RUN_ID",
    shell_complete=complete_run_id,
    help="The run that has the issues.  [default: the latest of this folder, or else of any]",
)


def setting_options(*topics: Topic, without: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """One flag for each setting of these topics. Values arrive unparsed, and as None or () when not given."""

    def decorate(command: _Command) -> _Command:
        # Click lists the option that was added last at the top.
        for name, spec in reversed(list(SPECS.items())):
            if spec.topic in topics and name not in without:
                command = _option(name, spec)(command)
        return command

    return decorate


def _option(name: str, spec: Spec) -> Callable[[_Command], _Command]:
    if not spec.metavar:
        return click.option(flag_of(name), name, help=spec.help, is_flag=True, default=None)
    return click.option(
        flag_of(name),
        name,
        help=spec.help,
        metavar=spec.metavar,
        multiple=is_repeatable(name),
        shell_complete=_completer(spec),
    )


def _completer(spec: Spec) -> Callable[..., Any] | None:
    if spec.takes_path:
        return click.Path(file_okay=spec.metavar != "DIR").shell_complete
    if spec.metavar in _CHOICES:
        return click.Choice(_CHOICES[spec.metavar]).shell_complete
    return None
