"""Python's lock files."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from attrs import evolve
from packaging.utils import canonicalize_name

from sandbox.base.nesting import parse_toml
from workers.supply.graph import reachable
from workers.supply.model import LineFinder, ParsedManifest, check_has_no_packages, git_url_in, parse_lock, text_or_none
from workers.supply.python_manifests import is_for_development, python_package

_Entry = Mapping[str, Any]


def read_toml_lock(text: str) -> ParsedManifest:
    """The lock files of uv, Poetry and PDM, and the standard `pylock.toml`."""
    document, lines = parse_toml(text), LineFinder(text)
    if not (entries := document.get("package") or document.get("packages", [])):
        check_has_no_packages(document)
    shipped = _shipped(entries)
    direct = {need for entry in entries if _is_project(entry) for need in _needs(entry)}
    has_graph = any("dependencies" in entry for entry in entries)
    packages = [
        evolve(
            python_package(
                entry["name"],
                text_or_none(entry.get("version")),
                dev=entry["name"] not in shipped if shipped else _is_in_development_groups(entry),
                line=lines.find(f'name = "{entry["name"]}"\n'),
            ),
            needs=tuple(_needs(entry)) if has_graph else None,
            direct=not direct.isdisjoint((entry["name"], f"{entry['name']} {entry.get('version')}")),
            git_url=_git_url(entry),
        )
        for entry in entries
        if not _is_local(entry)
    ]
    return ParsedManifest(packages=packages, is_lock=True)


def _needs(entry: _Entry) -> Iterator[str]:
    """Poetry has a table of names, PDM a list of requirements, and the others lists of tables."""
    groups = (group for key in ("optional-dependencies", "dev-dependencies") for group in entry.get(key, {}).values())
    for need in chain(entry.get("dependencies", ()), *groups):
        if isinstance(need, dict):
            yield f"{canonicalize_name(need['name'])} {need.get('version', '')}".strip()
        else:
            yield canonicalize_name(re.split(r"[^\w.-]", need, maxsplit=1)[0])


def _git_url(entry: _Entry) -> str:
    source = entry.get("vcs") or entry.get("source", {})
    url = source.get("url") if source.get("type") == "git" else source.get("git") or entry.get("git")
    return git_url_in(f"git+{url.removeprefix('git+')}") if url else ""


def _is_project(entry: _Entry) -> bool:
    return bool({"editable", "virtual"} & set(entry.get("source", {})))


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
    return reachable((entry["name"] for entry in entries if _is_project(entry)), needs)


def read_pipfile_lock(text: str) -> ParsedManifest:
    lines = LineFinder(text)
    packages = [
        python_package(
            name,
            entry.get("version", "").lstrip("=") or None,
            dev=is_for_development(section),
            line=lines.find(f'"{name}":'),
        )
        for section, entries in parse_lock(text).items()
        if section != "_meta"
        for name, entry in entries.items()
        if "path" not in entry
    ]
    return ParsedManifest(packages=packages, is_lock=True)
