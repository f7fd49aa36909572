"""`Cargo.toml` and `Cargo.lock`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sandbox.base.nesting import parse_toml
from workers.supply.model import (
    LineFinder,
    Package,
    ParsedManifest,
    ProjectMetadata,
    check_has_no_packages,
    git_url_in,
    text_or_none,
)

_SECTIONS = ("dependencies", "build-dependencies", "dev-dependencies")
# A bare version is a range to Cargo.
_EXACT = re.compile(r"=\s*(\d+\.\d+\.\d+[\w.+-]*)")


def read_cargo_toml(text: str) -> ParsedManifest:
    document, lines = parse_toml(text), LineFinder(text)
    workspace = document.get("workspace", {})
    about = {**workspace.get("package", {}), **document.get("package", {})}
    name, version, licence = (text_or_none(about.get(key)) for key in ("name", "version", "license"))
    packages = [
        package
        for scope in (document, workspace, *document.get("target", {}).values())
        for section in _SECTIONS
        for package in _declared(scope.get(section, {}), lines, dev=section == "dev-dependencies")
    ]
    project = ProjectMetadata(name=name, version=version, licence=licence)
    return ParsedManifest(packages=packages, project=project, is_workspace="workspace" in document)


def _declared(table: Mapping[str, Any], lines: LineFinder, *, dev: bool) -> Iterator[Package]:
    for key, entry in table.items():
        detail = entry if isinstance(entry, dict) else {"version": entry}
        if "path" not in detail and "workspace" not in detail:
            exact = _EXACT.fullmatch(wanted := detail.get("version", ""))
            yield Package(
                ecosystem="cargo",
                name=detail.get("package", key),
                version=exact[1] if exact else None,
                wanted="" if exact else wanted,
                dev=dev,
                line=lines.find(f"{key} =", f"{key}]", key),
            )


def read_cargo_lock(text: str) -> ParsedManifest:
    document, lines = parse_toml(text), LineFinder(text)
    # Before 2017, the project's own crate stood apart.
    if not (entries := document.get("package", [])) and "root" not in document:
        check_has_no_packages(document)
    # The workspace's own crates have no source.
    direct = {need for entry in entries if "source" not in entry for need in _needs(entry)}
    packages = [
        Package(
            ecosystem="cargo",
            name=entry["name"],
            version=entry["version"],
            line=lines.find(f'name = "{entry["name"]}"'),
            git_url=git_url_in(entry["source"]),
            needs=_needs(entry),
            direct=not direct.isdisjoint((entry["name"], f"{entry['name']} {entry['version']}")),
        )
        for entry in entries
        if "source" in entry
    ]
    return ParsedManifest(packages=packages, is_lock=True)


def _needs(entry: Mapping[str, Any]) -> tuple[str, ...]:
    """Cargo adds the version, and then the source, only where the name is not enough."""
    return tuple(need.partition(" (")[0] for need in entry.get("dependencies", ()))
