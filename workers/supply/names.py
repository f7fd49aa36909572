"""Which files list dependencies, and of which ecosystem. Ecosystems go by their package-URL type."""

import re
from collections.abc import Iterable
from posixpath import dirname

from workers.contract.target import TargetFile
from workers.supply.model import Package

REQUIREMENTS = "requirements.txt"
GO_STANDARD_LIBRARY = "stdlib"
"""What advisories call it."""
OSV_NAMES = {
    "pypi": "PyPI",
    "npm": "npm",
    "golang": "Go",
    "cargo": "crates.io",
    "maven": "Maven",
    "gem": "RubyGems",
    "composer": "Packagist",
    "nuget": "NuGet",
    "hex": "Hex",
    "pub": "Pub",
}
"""What OSV calls each ecosystem, by its type in a package URL."""

_READ_BY_US = {
    "pypi": "requirements.txt pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock poetry.lock pdm.lock uv.lock "
    "pylock.toml",
    "npm": "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml",
    "golang": "go.mod",
    "cargo": "Cargo.toml Cargo.lock",
    "maven": "pom.xml build.gradle build.gradle.kts gradle.lockfile libs.versions.toml",
    "gem": "Gemfile Gemfile.lock",
    "composer": "composer.json composer.lock",
    "nuget": ".csproj packages.config packages.lock.json Directory.Packages.props",
}
_READ_BY_OTHERS = {
    "npm": "bun.lock",
    "hex": "mix.exs mix.lock",
    "pub": "pubspec.yaml pubspec.lock",
    "swift": "Package.swift Package.resolved",
    "cocoapods": "Podfile Podfile.lock",
    "conda": "environment.yml environment.yaml",
}
_ECOSYSTEM_OF = {
    name: ecosystem
    for table in (_READ_BY_US, _READ_BY_OTHERS)
    for ecosystem, names in table.items()
    for name in names.split()
}
_ENDINGS = (".txt", ".in", ".pip", ".toml", ".lockfile", ".fsproj", ".vbproj", *_ECOSYSTEM_OF)
_OURS = frozenset(" ".join(_READ_BY_US.values()).split())
_REQUIREMENTS = re.compile(r"(?i)(?:^|/)(?:requirements/[^/]*|[^/]*requirements[^/]*)\.(?:txt|in|pip)$")
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|bower_components|site-packages|vendor)/")
_LICENCE_FILE = re.compile(r"(?i)(?:(?:un)?licen[cs]e|copying)(?:[._-][\w.-]*)?")


def format_of(path: str) -> str | None:
    """The usual name for a file of this kind: `requirements.txt` for `requirements/dev.in`."""
    name = path.rpartition("/")[2]
    if name in _ECOSYSTEM_OF:
        return name
    if name.endswith((".txt", ".in", ".pip")) and _REQUIREMENTS.search(path):
        return REQUIREMENTS
    if name.startswith("pylock.") and name.endswith(".toml"):
        return "pylock.toml"
    if name.endswith(".versions.toml"):
        return "libs.versions.toml"
    if name.endswith("-gradle.lockfile") or (name.endswith(".lockfile") and "dependency-locks/" in path):
        return "gradle.lockfile"
    return ".csproj" if name.endswith((".csproj", ".fsproj", ".vbproj")) else None


def ecosystem_of(path: str) -> str:
    return _ECOSYSTEM_OF[format_of(path) or ""]


def is_read_by_us(path: str) -> bool:
    return format_of(path) in _OURS


def manifests_among(files: Iterable[TargetFile]) -> list[TargetFile]:
    """Manifests and lock files, less those that belong to installed packages."""
    likely = (file for file in files if file.path.endswith(_ENDINGS))
    return [file for file in likely if format_of(file.path) and not _INSTALLED.search(file.path)]


def unlisted(paths: Iterable[str], packages: Iterable[Package]) -> list[str]:
    """The files that only other programs can read, and in whose folder those found nothing of the ecosystem."""
    listed = {(package.ecosystem, dirname(package.file)) for package in packages}
    return [path for path in paths if not is_read_by_us(path) and (ecosystem_of(path), dirname(path)) not in listed]


def is_project_licence(path: str) -> bool:
    return _LICENCE_FILE.fullmatch(path) is not None
