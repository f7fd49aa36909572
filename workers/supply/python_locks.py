"""Python's lock files."""

import json
from collections.abc import Mapping
from typing import Any

from sandbox.base.nesting import parse_toml
from workers.supply.model import LineFinder, ParsedManifest, text_or_none
from workers.supply.python_manifests import is_for_development, python_package

_Entry = Mapping[str, Any]


def read_toml_lock(text: str) -> ParsedManifest:
    """The lock files of uv, Poetry and PDM, and the standard `pylock.toml`."""
    document, lines = parse_toml(text), LineFinder(text)
    entries = document.get("package") or document.get("packages", [])
    shipped = _shipped(entries)
    packages = [
        python_package(
            entry["name"],
            text_or_none(entry.get("version")),
            dev=entry["name"] not in shipped if shipped else _is_in_development_groups(entry),
            line=lines.find(f'name = "{entry["name"]}"\n'),
        )
        for entry in entries
        if not _is_local(entry)
    ]
    return ParsedManifest(packages=packages, is_lock=True)


def _is_local(entry: _Entry) -> bool:
    source = entry.get("source", {})
    return bool({"editable", "virtual", "directory"} & {*source, *entry, source.get("type")})


def _is_in_development_groups(entry: _Entry) -> bool:
    groups = entry.get("groups") or [entry.get("category", "main")]
    return not {"main", "default"} & set(groups) and any(map(is_for_development, groups))


def _shipped(entries: list[_Entry]) -> set[str]:
    """uv marks no package as a development one, so follow the graph from the project's own dependencies."""
    needs: dict[str, list[str]] = {}
    for entry in entries:
        if isinstance(direct := entry.get("dependencies", []), list):
            extras = entry.get("optional-dependencies", {})
            optional = [need for extra, group in extras.items() if not is_for_development(extra) for need in group]
            needs.setdefault(entry["name"], []).extend(n["name"] for n in (*direct, *optional) if isinstance(n, dict))
    waiting = [entry["name"] for entry in entries if {"editable", "virtual"} & set(entry.get("source", {}))]
    shipped: set[str] = set()
    while waiting:
        shipped.add(name := waiting.pop())
        waiting += needs.pop(name, ())
    return shipped


def read_pipfile_lock(text: str) -> ParsedManifest:
    lines = LineFinder(text)
    packages = [
        python_package(
            name,
            entry.get("version", "").lstrip("=") or None,
            dev=is_for_development(section),
            line=lines.find(f'"{name}":'),
        )
        for section, entries in json.loads(text).items()
        if section != "_meta"
        for name, entry in entries.items()
        if "path" not in entry
    ]
    return ParsedManifest(packages=packages, is_lock=True)
