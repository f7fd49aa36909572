"""Flags that several commands share, made from the table of settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orchestrator.settings.table import SPECS, Topic, flag_of, is_repeatable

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


def setting_options(*topics: Topic, without: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """One flag for each setting of these topics. Values arrive unparsed, and as None or () when not given."""

    def decorate(command: _Command) -> _Command:
        for name, spec in reversed(list(SPECS.items())):
            if spec.topic in topics and name not in without:
                shape: dict[str, Any] = (
                    {"metavar": spec.metavar, "multiple": is_repeatable(name)}
                    if spec.metavar
                    else {"is_flag": True, "default": None}
                )
                command = click.option(flag_of(name), name, help=spec.help, **shape)(command)
        return command

    return decorate
