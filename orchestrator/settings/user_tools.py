"""The `[[tool]]` tables of the user's own configuration."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from sandbox.base.errors import UsageError
from skills_index.catalogue import PHASES
from workers.contract.languages import LANGUAGES
from workers.scanners.tool_spec import ToolSpec

_REQUIRED_KEYS = ("name", "phase", "command")
_KEYS = (*_REQUIRED_KEYS, "exit-codes", "format", "languages")
_ORDINALS = {spelled: phase.ordinal for phase in PHASES for spelled in (str(phase.ordinal), phase.skill)}


def parse_tools(tables: object, *, origin: str, folder: Path) -> tuple[ToolSpec, ...]:
    if not isinstance(tables, list | tuple) or not all(isinstance(table, Mapping) for table in tables):
        raise UsageError(f"{origin}: write each tool as a [[tool]] table with a name, a phase and a command")
    tools: dict[str, ToolSpec] = {}
    for number, table in enumerate(tables, 1):
        try:
            tool = _tool({str(key).lower().replace("_", "-"): value for key, value in table.items()})
            if tool.name in tools:
                raise ValueError(f"the name {tool.name!r} is used twice; give it another")
        except ValueError as error:
            raise UsageError(f"{origin}: [[tool]] number {number}: {error}") from error
        tools[tool.name] = evolve(tool, folder=os.fspath(folder.absolute()))
    return tuple(tools.values())


def _tool(table: Mapping[str, Any]) -> ToolSpec:
    if unknown := [key for key in table if key not in _KEYS]:
        raise ValueError(f"there is no key {unknown[0]!r}; the keys are {', '.join(_KEYS)}")
    if lacking := [key for key in _REQUIRED_KEYS if key not in table]:
        raise ValueError(f"it has no {lacking[0]}; add one")
    name, codes = table["name"], table.get("exit-codes", [])
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]{0,59}", name, re.ASCII):
        raise ValueError(f"the name takes up to 60 ASCII letters, digits, dots and dashes, not {name!r:.80}")
    if name in _default_scanners():
        raise ValueError(f"{name!r} is a scanner that every audit runs; give yours another name")
    if (phase := _ORDINALS.get(str(table["phase"]).strip().lower().lstrip("0"))) is None:
        raise ValueError(f"there is no phase {table['phase']!r:.80}; see `orchestrate pipeline`")
    if not isinstance(codes, list) or any(type(code) is not int for code in codes):
        raise ValueError("exit-codes takes a list of numbers, such as [0, 2]")
    written = _format(table.get("format", "sarif"), phase)
    return ToolSpec(
        name=name,
        phase=phase,
        command=_words(table["command"]),
        exit_codes=tuple(codes),
        format=written,
        languages=_languages(table.get("languages", [])),
    )


def _languages(given: object) -> tuple[str, ...]:
    names = tuple(str(name).strip().lower() for name in (given if isinstance(given, list) else [given]))
    if unknown := [name for name in names if name not in LANGUAGES]:
        raise ValueError(f"there is no language {unknown[0]!r:.80}; the languages are {', '.join(sorted(LANGUAGES))}")
    return names


def _format(given: object, phase: int) -> str:
    formats = ("exit-code", "junit", "lcov", "sarif") if PHASES[phase - 1].runs_target_code else ("sarif",)
    if (name := str(given).strip().lower()) not in formats:
        raise ValueError(f"in phase {phase} the format is {' or '.join(formats)}, not {given!r:.80}")
    return name


def _default_scanners() -> set[str]:
    from workers.scanners.registry import SCANNERS

    return {scanner.name for scanner in SCANNERS if not scanner.optional}


def _words(command: Any) -> tuple[str, ...]:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise ValueError(f"cannot split the command: {str(error).lower()}; quote it as for a shell") from error
    is_words = isinstance(words, list) and all(isinstance(word, str) and "\0" not in word for word in words)
    if not (is_words and words and words[0]):
        raise ValueError("the command takes a command line, or a list of its words")
    return tuple(map(os.path.expanduser, words))
