"""`package.json`, and the lock files of npm, Yarn and pnpm."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from sandbox.base.nesting import MAX_DEPTH
from workers.supply.graph import reachable
from workers.supply.model import (
    LineFinder,
    Package,
    ParsedManifest,
    ProjectMetadata,
    check_has_no_packages,
    git_url_in,
    parse_lock,
    text_or_none,
)

_SECTIONS = ("dependencies", "optionalDependencies", "peerDependencies", "devDependencies")
_EXACT = re.compile(r"[=v]?(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)")
_LOCAL = ("file:", "link:", "workspace:", "portal:", "./", "../")
_NAME = r"((?:@[^/@\s]+/)?[^/@\s]+)"
_ALIAS = re.compile(rf"npm:{_NAME}@(.*)")
_YARN_HEADING = re.compile(rf'(?=.*:\Z)"?{_NAME}@([^",]*).*:')
_YARN_FIELD = re.compile(r'([ \t]+)"?([^"\s:]+)"?:?(?: +"?([^"]*))?')
_YARN_OTHER = re.compile(r"\s|$|#|__metadata|[?:] |---")
_YARN_VERSION = re.compile(r'\s+version:? "?\d+\.')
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
    document, lines = parse_lock(text), LineFinder(text)
    is_flat = "packages" in document
    entries = document["packages"] if is_flat else dict(_nested(document, ""))
    if not any("node_modules/" in key for key in entries):
        for part in filter(None, entries.values()) if entries else [document]:
            check_has_no_packages(part)
    packages = {}
    for key, entry in entries.items():
        if "node_modules/" in key and not entry.get("link") and not entry.get("version", "").startswith(_LOCAL):
            folder = key.rpartition("node_modules/")[2]
            spelled = key if is_flat else folder
            packages[key] = _package(
                entry.get("name") or folder,
                entry.get("version", ""),
                lines.find(f'"{spelled}": {{', f'"{spelled}"'),
                dev=entry.get("dev") is True,
                licence=licence_in(entry),
            )

    def needs(key: str) -> list[str]:
        names = (name for section in (_SECTIONS if is_flat else ["requires"]) for name in entries[key].get(section, ()))
        return [found for name in names if (found := _installed_for(key, name, entries)) in packages]

    direct = {found for key in entries if "node_modules/" not in key for found in needs(key)}
    linked = [
        evolve(
            package,
            needs=tuple(str(packages[found]) for found in needs(key)),
            direct=key in direct,
            git_url=git_url_in(entries[key].get("resolved") or entries[key].get("version")),
        )
        for key, package in packages.items()
    ]
    return ParsedManifest(packages=linked, is_lock=True)


def _installed_for(key: str, name: str, entries: Mapping[str, Any]) -> str:
    """Node looks in the nearest `node_modules` first."""
    while key and f"{key}/node_modules/{name}" not in entries:
        key = key.rpartition("/")[0]
    return f"{key}/node_modules/{name}".lstrip("/")


def _nested(entry: Mapping[str, Any], key: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The tree of a version 1 lock file, with the keys that later versions use."""
    for name, child in entry.get("dependencies", {}).items():
        yield f"{key}node_modules/{name}", child
        yield from _nested(child, f"{key}node_modules/{name}/")


def read_yarn_lock(text: str) -> ParsedManifest:
    reading = ParsedManifest(is_lock=True)
    entries: list[tuple[int, re.Match[str], list[re.Match[str]]]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if heading := _YARN_HEADING.fullmatch(line.rstrip().removeprefix("? ") + ":" * line.startswith("? ")):
            entries.append((number, heading, []))
        elif entries and (field := _YARN_FIELD.match(line.rstrip().replace(": ", "  ", line.startswith(": ")))):
            entries[-1][2].append(field)
        elif not _YARN_OTHER.match(line) or (not entries and _YARN_VERSION.match(line)):
            reading.gap = reading.gap or f"line {number} does not name a package"
    for number, heading, fields in entries:
        if heading[2].startswith(_LOCAL):
            continue
        if package := _yarn_package(number, heading, fields):
            reading.packages.append(package)
            for selector in heading[0].removesuffix(":").split(","):
                reading.resolutions[selector.strip(' "').replace("@npm:", "@")] = str(package)
        else:
            reading.gap = reading.gap or f"the package on line {number} has no version"
    reading.packages = [
        evolve(package, needs=tuple(filter(None, map(reading.resolutions.get, package.needs or ()))))
        for package in reading.packages
    ]
    return reading


def _yarn_package(line: int, heading: re.Match[str], fields: list[re.Match[str]]) -> Package | None:
    """Its `needs` are still ranges."""
    own, needs, section = {}, [], ""
    for indent, key, value in (field.groups("") for field in fields):
        if len(indent) <= len(fields[0][1]):
            own[key], section = value, key
        elif section in ("dependencies", "optionalDependencies"):
            needs.append(f"{key}@{value.removeprefix('npm:')}")
    if "version" not in own:
        return None
    alias = _ALIAS.fullmatch(heading[2])
    source = own.get("resolved") or own.get("resolution", "").removeprefix(f"{heading[1]}@")
    package = _package(alias[1] if alias else heading[1], own["version"], line)
    return evolve(package, needs=tuple(needs), git_url=git_url_in(source))


def read_pnpm_lock(text: str) -> ParsedManifest:
    import yaml

    from workers.formats.yaml_limits import LOADER, LOADING_ERRORS, check_size

    reading, lines = ParsedManifest(is_lock=True, is_workspace=True), LineFinder(text)
    lines.find("\npackages:")
    try:
        check_size(text, most_levels=MAX_DEPTH, most_values=2_000_000, most_mebibytes=100)
        documents = list(yaml.load_all(text, LOADER))
    except LOADING_ERRORS as error:
        raise ValueError("it is not valid YAML") from error
    for document in documents or [{}]:
        if not document.get("packages"):
            check_has_no_packages(document)
            if document.get("snapshots"):
                raise ValueError("it has snapshots of packages that it does not list")
        reading.packages += _pnpm_packages(document, lines)
    return reading


def _pnpm_packages(document: Mapping[str, Any], lines: LineFinder) -> Iterator[Package]:
    entries = document.get("packages") or {}
    packages = {key: package for key, entry in entries.items() if (package := _pnpm_package(key, entry, lines))}
    # From version 9 on, the graph is apart, with one snapshot of a package for each set of peers.
    snapshots = document.get("snapshots") or entries
    names = {
        key: str(package) for key in snapshots if (package := packages.get(key) or packages.get(key.partition("(")[0]))
    }

    def needs(entry: Mapping[str, Any], sections: tuple[str, ...]) -> Iterator[str]:
        for name, pin in (item for section in sections for item in (entry.get(section) or {}).items()):
            version = pin["version"] if isinstance(pin, dict) else pin
            spellings = (f"{name}@{version}", f"/{name}@{version}", f"/{name}/{version}", version)
            yield from [key for key in spellings if key in snapshots][:1]

    edges = {key: list(needs(entry, _SECTIONS[:2])) for key, entry in snapshots.items()}
    importers = (document.get("importers") or {".": document}).values()
    shipped, tools = (
        {key for importer in importers for key in needs(importer, sections)}
        for sections in (_SECTIONS[:2], _SECTIONS[3:])
    )
    direct = {names.get(key) for key in shipped | tools}
    dev = set(map(names.get, reachable(tools, edges))) - set(map(names.get, reachable(shipped, edges)))
    needed: dict[str, list[str]] = {}
    for key, name in names.items():
        needed.setdefault(name, []).extend(names[other] for other in edges[key] if other in names)
    for package in packages.values():
        name = str(package)
        yield evolve(package, needs=tuple(needed.get(name, ())), direct=name in direct, dev=package.dev or name in dev)


def _pnpm_package(key: str, entry: Mapping[str, Any], lines: LineFinder) -> Package | None:
    parts = _PNPM_KEY.match(key)
    name, version = entry.get("name") or (parts and parts[1]), entry.get("version") or (parts and parts[2])
    if not name or key.startswith(_LOCAL) or (parts and parts[2].startswith(_LOCAL)):
        return None
    source = entry.get("resolution") or {}
    url = f"git+{source['repo']}#{source.get('commit', '')}" if "repo" in source else source.get("tarball")
    return evolve(_package(name, str(version), lines.find(key), dev=entry.get("dev") is True), git_url=git_url_in(url))
