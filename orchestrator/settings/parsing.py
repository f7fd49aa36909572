"""Turns a table of keys and values, from whichever source, into checked settings."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from orchestrator.ledger.suppressions import parse_suppressions
from orchestrator.settings.table import SPECS
from orchestrator.settings.user_tools import parse_tools
from sandbox.base.errors import UsageError

Layer = dict[str, Any]
"""The values that one source gives, by the name of their field in `Settings`."""

_NAMES = {name: name for name in SPECS} | {spec.flag: name for name, spec in SPECS.items() if spec.flag}
_NOT_SETTINGS = {
    "state_dir": "use --state-dir or ORCHESTRATE_STATE_DIR",
    "config": "name one file, with --config when a run starts",
    "target": "give the target as the first argument",
    **dict.fromkeys(("format", "output"), "use the flag, or in the library a method such as Report.to_json()"),
    **dict.fromkeys(("dry_run", "quiet", "verbose"), "it exists only as a flag of the command line"),
}
"""Flags that people also try as keys and keywords, and what to do instead."""


def setting_name(key: str) -> str | None:
    """The field that `key` means, in any case and with dashes or underscores."""
    return _NAMES.get(_normalised(key))


def did_you_mean(key: str) -> str:
    """` (did you mean fail-on?)`, or nothing if `key` is a setting or resembles none."""
    import difflib

    close = [] if setting_name(key) else difflib.get_close_matches(_normalised(key), _NAMES, n=1)
    return f" (did you mean {close[0].replace('_', '-')}?)" if close else ""


def parse_layer(
    table: Mapping[str, Any],
    *,
    origin: str,
    label: Callable[[str], str],
    from_target: bool = False,
    folder: Path = Path(),
) -> Layer:
    """In messages, `origin` names the source, and `label` spells a setting as that source does.

    `folder` is where the commands of `[[tool]]` tables are looked for.
    """
    layer: Layer = {}
    for key, value in table.items():
        match setting_name(key):
            case None:
                raise UsageError(f"{origin}: there is no setting {key!r}{_advice(key)}")
            case "suppress":
                layer["suppress"] = parse_suppressions(value, origin=origin, from_target=from_target)
            case "tool":
                layer["tool"] = parse_tools(value, origin=origin, folder=folder)
            case name:
                layer[name] = _parse_value(name, value, label(name))
    return layer


def _parse_value(name: str, value: object, label: str) -> object:
    try:
        return SPECS[name].parse(value)
    except ValueError as error:
        if name == "pass_env":
            # The mistake is likely NAME=secret, which must not be echoed.
            raise UsageError(f"{label} takes {error}") from error
        given = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
        raise UsageError(f"{label} takes {error}, not {given!r:.80}") from error


def _advice(key: str) -> str:
    if instead := _NOT_SETTINGS.get(_normalised(key)):
        return f"; {instead}"
    return did_you_mean(key) or "; the settings are named like the flags in --help"


def _normalised(key: str) -> str:
    return key.strip().lower().replace("-", "_")
