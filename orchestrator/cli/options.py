"""Flags that several commands share, made from the table of settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.reports.formats import FORMATS
from orchestrator.settings.table import SPECS, Topic, flag_of, is_repeatable
from sandbox.isolation import Isolation
from workers.finding import Severity

_Command = TypeVar("_Command", bound=Callable[..., Any])

AUDIT_TOPICS = (Topic.AUDIT, Topic.SCOPE, Topic.VERDICT, Topic.LIMITS, Topic.AGENT, Topic.SKILLS, Topic.SANDBOX)

state_dir_option = click.option(
    "--state-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where runs and cached results are kept.  [default: the user's state folder]",
)
config_option = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="Read settings from this TOML file."
)
table_format_option = click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text", help="[default: text]"
)


def complete_run_id(ctx: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from orchestrator.engine.store import Store

    return [run.run_id for run in Store.at(ctx.params.get("state_dir")).runs() if run.run_id.startswith(incomplete)]


def _completer(metavar: str) -> Callable[..., Any] | None:
    if metavar in ("PATH", "DIR", "FILE", "REPORT"):
        return click.Path(file_okay=metavar != "DIR").shell_complete
    choices = {"SEVERITY": list(map(str, Severity)), "KIND": list(map(str, Isolation)), "FORMATS": list(FORMATS)}
    return click.Choice(choices[metavar]).shell_complete if metavar in choices else None


def setting_options(*topics: Topic, without: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """One flag for each setting of these topics. Values arrive unparsed, and as None or () when not given."""

    def decorate(command: _Command) -> _Command:
        for name, spec in reversed(list(SPECS.items())):
            if spec.topic in topics and name not in without:
                shape: dict[str, Any] = (
                    {
                        "metavar": spec.metavar,
                        "multiple": is_repeatable(name),
                        "shell_complete": _completer(spec.metavar),
                    }
                    if spec.metavar
                    else {"is_flag": True, "default": None}
                )
                command = click.option(flag_of(name), name, help=spec.help, **shape)(command)
        return command

    return decorate
