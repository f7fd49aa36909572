"""Reads each place that settings come from, and lays them over one another."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import platformdirs
from attrs import evolve

from orchestrator.ledger.suppressions import parse_suppressions
from orchestrator.settings.table import SPECS, Settings, Topic, flag_of
from orchestrator.settings.user_tools import parse_tools
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_user_text, read_within
from sandbox.text import decode

Layer = dict[str, Any]
TargetReader = Callable[[str], bytes | None]
"""The content of a file at the top of the target, or None if it has none of that name."""

MAX_FILE_BYTES = MEBIBYTE
TARGET_FILES = ("orchestrate.toml", "pyproject.toml")

_ADDITIVE = ("exclude", "suppress", "tool", "notices")
_TARGET_MAY_SET = ("exclude", "suppress")
# Patterns are matched by backtracking, where each wildcard multiplies the time by the length of a name.
_MOST_WILDCARDS = 4
_PATH_SETTINGS = tuple(name for name, spec in SPECS.items() if spec.metavar in ("PATH", "DIR", "FILE", "REPORT"))
_NAMES = {**{name: name for name in SPECS}, **{spec.flag: name for name, spec in SPECS.items() if spec.flag}}


def load_settings(flags: Mapping[str, Any], target: Path | TargetReader | None = None) -> Settings:
    """Flags first, then the environment, `config`, the target's file and the user's. None means not given."""
    config = flags.get("config") or os.environ.get("ORCHESTRATE_CONFIG")
    user_file = platformdirs.user_config_path("orchestrate") / "orchestrate.toml"
    layers = [
        _from_file(user_file) if os.path.exists(user_file) else {},  # noqa: PTH110 - pathlib raises without access
        _from_file(Path(config)) if config else {},
        _from_phases_environment(),
        _from_environment(),
        from_flags({name: value for name, value in flags.items() if name != "config"}),
    ]
    given = _merged(layers)
    # As a flag it asks for that agent. In a file or the environment it is only a default, and must not cause spend.
    if given.agent is None and "agent_command" in layers[-1]:
        layers[-1]["agent"] = "command"
    if target is not None and not given.no_target_config and not (given.trusted_ref and isinstance(target, Path)):
        layers.insert(1, _from_target(_reader_of(target) if isinstance(target, Path) else target))
    return _merged(layers)


def with_target_file(settings: Settings, target: Path | TargetReader) -> Settings:
    """For settings that were loaded before their target was at hand."""
    reader = _reader_of(target) if isinstance(target, Path) else target
    layer = {} if settings.no_target_config else _from_target(reader)
    joined: Layer = {name: (*values, *getattr(settings, name)) for name, values in layer.items()}
    return evolve(settings, **joined)


def from_flags(flags: Mapping[str, Any]) -> Layer:
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    return _parsed(given, "the options", flag_of)


def _merged(layers: list[Layer]) -> Settings:
    settings = Settings()
    for layer in layers:
        added: Layer = {name: (*getattr(settings, name), *layer[name]) for name in _ADDITIVE if name in layer}
        settings = evolve(settings, **(layer | added))
    return settings


def _from_environment() -> Layer:
    def variable(name: str) -> str:
        return "ORCHESTRATE_" + flag_of(name)[2:].replace("-", "_").upper()

    names = [name for name, spec in SPECS.items() if spec.topic is not Topic.FILE_ONLY]
    given: Layer = {name: value for name in names if (value := os.environ.get(variable(name)))}
    given |= {name: given[name].split(os.pathsep) for name in ("skill_root", "imports") if name in given}
    return _parsed(given, "the environment", variable)


def _from_phases_environment() -> Layer:
    rules = list(filter(None, os.environ.get("PHASES_SEMGREP_RULES", "").split(os.pathsep)))
    return _parsed({"semgrep_rules": rules} if rules else {}, "the environment", lambda _: "PHASES_SEMGREP_RULES")


def _from_file(path: Path) -> Layer:
    table = _our_table(_toml(read_user_text(path, limit=MAX_FILE_BYTES), str(path)), path.name) or {}
    for key, value in table.items():
        if _NAMES.get(_normal(key)) in _PATH_SETTINGS:
            table[key] = _beside(path, value)
    return _parsed(table, str(path), lambda name: f"{path}: {flag_of(name)[2:]}", folder=path.parent)


def _beside(file: Path, value: object) -> object:
    """A relative path in a file means the same from any working folder."""
    if isinstance(value, list):
        return [_beside(file, item) for item in value]
    return str(file.parent / value) if isinstance(value, str) and value and not value.startswith("~") else value


def _reader_of(target: Path) -> TargetReader:
    def read(name: str) -> bytes | None:
        try:
            return read_within(target, name, MAX_FILE_BYTES)
        except OSError:
            return None

    return read


def _from_target(read: TargetReader) -> Layer:
    try:
        for name in TARGET_FILES:
            text = None if (content := read(name)) is None else re.sub("\r\n?", "\n", decode(content))
            if text is None or (name == "pyproject.toml" and "orchestrate" not in text):
                continue
            if (table := _our_table(_toml(text, name), name)) is not None:
                return _restricted(table, name)
    except UsageError as error:
        raise UsageError(f"the target's {error}; or pass --no-target-config") from error
    return {}


def _restricted(table: Mapping[str, Any], origin: str) -> Layer:
    allowed = {key: value for key, value in table.items() if _normal(key) in _TARGET_MAY_SET}
    layer = _parsed(allowed, origin, lambda name: f"{origin}: {name}", from_target=True)
    for pattern in (*layer.get("exclude", ()), *(each.path or "" for each in layer.get("suppress", ()))):
        if len(re.findall(r"\*+", pattern.removeprefix("**/").removesuffix("/**"))) > _MOST_WILDCARDS:
            raise UsageError(f"{origin}: {pattern!r:.80} has more than {_MOST_WILDCARDS} wildcards; split it up")
    notices = [f"The target's {origin} excludes {', '.join(layer['exclude'])}."] if layer.get("exclude") else []
    if refused := [f"{key}{_suggestion(key)}" for key in table if key not in allowed]:
        notices.append(f"Ignored in the target's {origin}, which may only exclude and suppress: {', '.join(refused)}.")
    return layer | {"notices": tuple(notices)}


def _toml(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise UsageError(f"{origin} is not valid TOML: {cause}; correct it") from error


def _our_table(document: dict[str, Any], name: str) -> dict[str, Any] | None:
    tool = document.get("tool")
    if isinstance(tool, dict) and isinstance(table := tool.get("orchestrate"), dict):
        return table
    if name == "pyproject.toml":
        return None
    return inner if isinstance(inner := document.get("orchestrate"), dict) and len(document) == 1 else document


def _parsed(
    table: Mapping[str, Any],
    origin: str,
    label: Callable[[str], str],
    *,
    from_target: bool = False,
    folder: Path = Path(),
) -> Layer:
    layer: Layer = {}
    for key, value in table.items():
        if (name := _NAMES.get(_normal(key))) is None:
            raise UsageError(f"{origin}: there is no setting {key!r}{_suggestion(key) or '; see the --help'}")
        if name == "suppress":
            layer[name] = parse_suppressions(value, origin=origin, from_target=from_target)
            continue
        if name == "tool":
            layer[name] = parse_tools(value, origin=origin, folder=folder)
            continue
        try:
            layer[name] = SPECS[name].parse(value)
        except ValueError as error:
            # A mistaken --pass-env is likely NAME=secret.
            given = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
            shown = "" if name == "pass_env" else f", not {given!r:.80}"
            raise UsageError(f"{label(name)} takes {error}{shown}") from error
    return layer


def _normal(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _suggestion(key: str) -> str:
    import difflib

    close = [] if _normal(key) in _NAMES else difflib.get_close_matches(_normal(key), _NAMES, n=1)
    return f" (did you mean {close[0].replace('_', '-')}?)" if close else ""
