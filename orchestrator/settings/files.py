"""Settings in TOML: the user's own files, which may set anything, and the target's, which may set very little."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from orchestrator.settings.parsing import Layer, did_you_mean, parse_layer, setting_name
from orchestrator.settings.table import SPECS, flag_of
from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_user_text
from sandbox.base.nesting import parse_toml
from sandbox.base.text import decode, with_unix_line_ends

MAX_FILE_BYTES = MEBIBYTE
PYPROJECT = "pyproject.toml"

_TARGET_MAY_SET = ("exclude", "suppress", "rules")
# Patterns are matched by backtracking, where each wildcard multiplies the time by the length of a name.
_MAX_WILDCARDS = 4


def read_settings(path: Path) -> str:
    return read_user_text(path, limit=MAX_FILE_BYTES)


def from_user_file(path: Path, read: Callable[[Path], str] = read_settings) -> Layer:
    """A relative path in the file is relative to the file, so that it means the same from any working folder."""
    table = _our_table(read(path), path) or {}
    anchored = {key: _anchored(setting_name(key), value, path.parent) for key, value in table.items()}
    return parse_layer(
        anchored, origin=str(path), label=lambda name: f"{path}: {flag_of(name).removeprefix('--')}", folder=path.parent
    )


def from_target_file(name: str, content: bytes) -> Layer | None:
    """None for a pyproject.toml without a table of ours."""
    text = with_unix_line_ends(decode(content))
    # A pyproject.toml that never mentions us is not parsed, so its being broken cannot stop an audit.
    if name == PYPROJECT and "orchestrate" not in text:
        return None
    try:
        table = _our_table(text, Path(name))
        return None if table is None else _restricted(table, name)
    except UsageError as error:
        raise UsageError(f"the target's {error}; or pass --no-target-config") from error


def _our_table(text: str, path: Path) -> dict[str, Any] | None:
    """`[tool.orchestrate]`; outside a pyproject.toml, also a lone `[orchestrate]` or else the whole document."""
    document = _parse_toml(text, path)
    tool = document.get("tool")
    if isinstance(tool, dict) and isinstance(table := tool.get("orchestrate"), dict):
        strays = [key for key in document if key != "tool" and setting_name(key)]
        if strays and path.name != PYPROJECT:
            raise UsageError(f"{path} sets {strays[0]} outside its [tool.orchestrate] table; move it there")
        return table
    if path.name == PYPROJECT:
        return None
    if len(document) == 1 and isinstance(table := document.get("orchestrate"), dict):
        return table
    return document


def _parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return parse_toml(text)
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}; correct it") from error


def _anchored(name: str | None, value: object, folder: Path) -> object:
    """A value of the wrong type is passed on as it is, for its parser to refuse."""
    if isinstance(value, list):
        return [_anchored(name, item, folder) for item in value]
    if name is None or not isinstance(value, str) or not value.strip():
        return value
    if name == "agent_command":
        from workers.contract.command_line import CommandLine

        return evolve(CommandLine.parse(value), folder=folder.absolute()).from_anywhere()
    return os.fspath(folder / value) if SPECS[name].takes_path and not value.startswith("~") else value


def _inner_paths(value: object, label: str) -> tuple[str, ...]:
    """They are looked for later, perhaps in a commit."""
    names: list[Any] = value if isinstance(value, list) else [value]
    for name in names:
        if not (isinstance(name, str) and name and name.isprintable()) or name[0] == "/" or ".." in Path(name).parts:
            raise UsageError(f"{label} takes a folder or file inside the target, not {name!r:.80}")
    return tuple(Path(name).as_posix() for name in names)


def _restricted(table: Mapping[str, Any], origin: str) -> Layer:
    allowed = {key: value for key, value in table.items() if setting_name(key) in _TARGET_MAY_SET}
    parsed = {key: value for key, value in allowed.items() if setting_name(key) != "rules"}
    layer = parse_layer(parsed, origin=origin, label=lambda name: f"{origin}: {name}", from_target=True)
    for key in allowed.keys() - parsed.keys():
        layer["target_rules"] = _inner_paths(allowed[key], f"{origin}: rules")
    excludes = layer.get("exclude", ())
    for pattern in (*excludes, *(each.path for each in layer.get("suppress", ()) if each.path)):
        if len(re.findall(r"\*+", pattern.removeprefix("**/").removesuffix("/**"))) > _MAX_WILDCARDS:
            raise UsageError(f"{origin}: {pattern!r:.80} has more than {_MAX_WILDCARDS} wildcards; split it up")
    notices = []
    if excludes:
        notices.append(f"The target's {origin} excludes {', '.join(excludes)}.")
    if refused := [f"{key}{did_you_mean(key)}" for key in table if key not in allowed]:
        notices.append(
            f"Ignored in the target's {origin}, which may only exclude, suppress and add rules: {', '.join(refused)}."
        )
    return layer | {"notices": tuple(notices)}
