"""Finds each source of settings, and lays them over one another."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs
from attrs import evolve

from orchestrator.settings.files import MAX_FILE_BYTES, PYPROJECT, from_target_file, from_user_file, read_settings
from orchestrator.settings.parsing import Layer, parse_layer
from orchestrator.settings.rule_files import load_rules
from orchestrator.settings.table import SPECS, Settings, Topic, flag_of
from sandbox.base.files import exists, read_within

TargetReader = Callable[[str], bytes | None]
"""The content of a file at the top of the target, or None if it has none of that name."""

TARGET_FILES = ("orchestrate.toml", PYPROJECT)
"""The first that holds settings of ours counts."""

_ADDITIVE = ("exclude", "suppress", "tool", "notices")
_LISTED_LIKE_PATH = ("skill_root", "imports", "semgrep_rules", "rules")


def config_of(flags: Mapping[str, Any]) -> Path | None:
    config = flags.get("config") or os.environ.get("ORCHESTRATE_CONFIG")
    return Path(config) if config else None


def load_settings(
    flags: Mapping[str, Any],
    target: Path | TargetReader | None = None,
    *,
    read_config: Callable[[Path], str] = read_settings,
) -> Settings:
    """Flags first, then the environment, `config`, the target's file and the user's. None means not given."""
    config, user = config_of(flags), _from_default_file()
    above_target = [
        from_user_file(config, read_config) if config else {},
        _from_phases_environment(),
        _from_environment(),
    ]
    flagged = from_flags({name: value for name, value in flags.items() if name != "config"})
    settings = _merged([user, *above_target, flagged])
    # With a trusted ref, the caller reads the target's file from that commit instead of the folder.
    if target is not None and not settings.no_target_config and not (settings.trusted_ref and isinstance(target, Path)):
        settings = _merged([user, _from_target(target), *above_target, flagged])
    # As a flag it asks for that agent. In a file or the environment it is only a default, and must not cause spend.
    if settings.agent is None and "agent_command" in flagged:
        settings = evolve(settings, agent="command")
    return evolve(settings, rule_files=load_rules(settings.rules)) if settings.rules else settings


def with_target_file(settings: Settings, target: Path | TargetReader) -> Settings:
    """For settings that were loaded before their target was at hand."""
    layer = {} if settings.no_target_config else _from_target(target)
    joined: Layer = {name: (*values, *getattr(settings, name)) for name, values in layer.items()}
    return evolve(settings, **joined)


def from_flags(flags: Mapping[str, Any]) -> Layer:
    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    return parse_layer(given, origin="the options", label=flag_of)


def _merged(lowest_first: Iterable[Layer]) -> Settings:
    settings = Settings()
    for layer in lowest_first:
        added: Layer = {name: (*getattr(settings, name), *layer[name]) for name in _ADDITIVE if name in layer}
        settings = evolve(settings, **(layer | added))
    return settings


def _from_default_file() -> Layer:
    path = platformdirs.user_config_path("orchestrate") / "orchestrate.toml"
    return from_user_file(path) if exists(path) else {}


def _from_environment() -> Layer:
    given: Layer = {}
    for name, spec in SPECS.items():
        if spec.topic is not Topic.FILE_ONLY and (value := os.environ.get(_variable_of(name))):
            given[name] = _entries(value) if name in _LISTED_LIKE_PATH else value
    return parse_layer(given, origin="the environment", label=_variable_of)


def _from_phases_environment() -> Layer:
    """The variable by which users of phases-oss name their semgrep rules."""
    variable = "PHASES_SEMGREP_RULES"
    rules = _entries(os.environ.get(variable, ""))
    return parse_layer({"semgrep_rules": rules}, origin="the environment", label=lambda _: variable) if rules else {}


def _variable_of(name: str) -> str:
    return "ORCHESTRATE_" + flag_of(name).removeprefix("--").replace("-", "_").upper()


def _entries(path_list: str) -> list[str]:
    return [entry for entry in path_list.split(os.pathsep) if entry]


def _from_target(target: Path | TargetReader) -> Layer:
    read = partial(read_within, target, limit=MAX_FILE_BYTES) if isinstance(target, Path) else target
    for name in TARGET_FILES:
        try:
            content = read(name)
        except OSError as error:
            if isinstance(error, FileNotFoundError) or name == PYPROJECT:
                continue
            return {"notices": (f"The target's {name} was ignored, since it cannot be read: {error.strerror}.",)}
        if content is not None and (layer := from_target_file(name, content)) is not None:
            return layer
    return {}
