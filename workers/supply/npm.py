"""`package.json`, and the lock files of npm, Yarn and pnpm."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from workers.supply.model import LineFinder, Package, ParsedManifest, ProjectMetadata, text_or_none

_SECTIONS = ("dependencies", "optionalDependencies", "peerDependencies", "devDependencies")
_EXACT = re.compile(r"[=v]?(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)")
_LOCAL = ("file:", "link:", "workspace:", "portal:", "./", "../")
_NAME = r"((?:@[^/@\s]+/)?[^/@\s]+)"
_ALIAS = re.compile(rf"npm:{_NAME}@(.*)")
_YARN_HEADING = re.compile(rf'"?{_NAME}@([^",]*).*:')
_YARN_VERSION = re.compile(r'[ \t]+"?version"?:? +"?([^"\s]+)')
_PNPM_KEY = re.compile(rf"/?{_NAME}[@/]([^(_]+)")


def _package(name: str, spelled: str, line: int | None, *, dev: bool = False, licence: str | None = None) -> Package:
    if alias := _ALIAS.fullmatch(spelled):
        name, spelled = alias.groups()
    exact = _EXACT.fullmatch(spelled.strip())
    # A URL may hold a token, so it is not passed on.
    wanted = "" if exact or ":" in spelled else spelled
    version = exact[1] if exact else None
    return Package(ecosystem="npm", name=name, version=version, wanted=wanted, dev=dev, licence=licence, line=line)


def licence_in(manifest: Mapping[str, Any]) -> str | None:
    """Old packages have an object, or a list of them to choose from."""
    stated = manifest.get("license") or manifest.get("licenses")
    choices = stated if isinstance(stated, list) else [stated]
    names = [choice.get("type") if isinstance(choice, dict) else choice for choice in choices]
    return " OR ".join(filter(None, map(text_or_none, names))) or None


def read_package_json(text: str) -> ParsedManifest:
    document, lines = json.loads(text), LineFinder(text)
    name, version = text_or_none(document.get("name")), text_or_none(document.get("version"))
    reading = ParsedManifest(project=ProjectMetadata(name=name, version=version, licence=licence_in(document)))
    reading.is_workspace = "workspaces" in document
    for section in _SECTIONS:
        lines.find(f'"{section}"')
        reading.packages += [
            _package(name, spelled, lines.find(f'"{name}"'), dev=section == "devDependencies")
            for name, spelled in (document.get(section) or {}).items()
            if not spelled.startswith(_LOCAL)
        ]
    return reading


def read_package_lock(text: str) -> ParsedManifest:
    document, lines = json.loads(text), LineFinder(text)
    entries = document["packages"].items() if "packages" in document else _nested(document)
    packages = [
        _package(
            entry.get("name") or key.rpartition("node_modules/")[2],
            entry.get("version", ""),
            lines.find(f'"{key}": {{', f'"{key}"'),
            dev=entry.get("dev") is True,
            licence=licence_in(entry),
        )
        for key, entry in entries
        if "node_modules/" in key or "packages" not in document
        if not entry.get("link") and not entry.get("version", "").startswith(_LOCAL)
    ]
    return ParsedManifest(packages=packages, is_lock=True)


def _nested(entry: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The tree of a version 1 lock file."""
    for name, child in entry.get("dependencies", {}).items():
        yield name, child
        yield from _nested(child)


def read_yarn_lock(text: str) -> ParsedManifest:
    reading = ParsedManifest(is_lock=True)
    # The entry whose version has not been seen yet.
    name, start = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if heading := _YARN_HEADING.fullmatch(line.rstrip()):
            alias = _ALIAS.fullmatch(heading[2])
            name, start = alias[1] if alias else heading[1], number
            if heading[2].startswith(_LOCAL):
                name = ""
        elif name and (version := _YARN_VERSION.match(line)):
            reading.packages.append(_package(name, version[1], start))
            name = ""
        elif line.strip() and not line.startswith((" ", "\t", "#", "__metadata", "? ", ": ", "---")):
            reading.gap = reading.gap or f"line {number} does not name a package"
    return reading


def read_pnpm_lock(text: str) -> ParsedManifest:
    import yaml

    reading, lines = ParsedManifest(is_lock=True, is_workspace=True), LineFinder(text)
    lines.find("\npackages:")
    try:
        documents = list(yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.YAMLError as error:
        raise ValueError("it is not valid YAML") from error
    for key, entry in (item for document in documents for item in (document.get("packages") or {}).items()):
        parts = _PNPM_KEY.match(key)
        name, version = entry.get("name") or (parts and parts[1]), entry.get("version") or (parts and parts[2])
        if name and not key.startswith(_LOCAL) and not (parts and parts[2].startswith(_LOCAL)):
            reading.packages.append(_package(name, str(version), lines.find(key), dev=entry.get("dev") is True))
    return reading
