"""Reads every manifest and lock file, and lets the exact versions stand in for the ranges that they settle."""

import json
import posixpath
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from attrs import evolve

from sandbox.base.files import read_within
from sandbox.base.text import decode, with_unix_line_ends
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.target import MAX_FILE_BYTES
from workers.supply import bundler, cargo, composer, golang, gradle, maven, npm, nuget, python_locks, python_manifests
from workers.supply.graph import linked
from workers.supply.model import LONGEST_NAME, Bill, Package, ParsedManifest, ProjectMetadata, checked
from workers.supply.names import REQUIREMENTS, ecosystem_of, format_of, is_read_by_us, unlisted

_LONGEST_DETAIL = 200

READERS: Mapping[str | None, Callable[[str], ParsedManifest]] = {
    REQUIREMENTS: python_manifests.read_requirements,
    "pyproject.toml": python_manifests.read_pyproject,
    "setup.py": python_manifests.read_setup_py,
    "setup.cfg": python_manifests.read_setup_cfg,
    "Pipfile": python_manifests.read_pipfile,
    "Pipfile.lock": python_locks.read_pipfile_lock,
    **dict.fromkeys(("poetry.lock", "pdm.lock", "uv.lock", "pylock.toml"), python_locks.read_toml_lock),
    "package.json": npm.read_package_json,
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), npm.read_package_lock),
    "yarn.lock": npm.read_yarn_lock,
    "pnpm-lock.yaml": npm.read_pnpm_lock,
    "go.mod": golang.read_go_mod,
    "Cargo.toml": cargo.read_cargo_toml,
    "Cargo.lock": cargo.read_cargo_lock,
    "pom.xml": maven.read_pom,
    **dict.fromkeys(("build.gradle", "build.gradle.kts"), gradle.read_build_script),
    "gradle.lockfile": gradle.read_lockfile,
    "libs.versions.toml": gradle.read_catalogue,
    "Gemfile": bundler.read_gemfile,
    "Gemfile.lock": bundler.read_gemfile_lock,
    "composer.json": composer.read_composer_json,
    "composer.lock": composer.read_composer_lock,
    **dict.fromkeys((".csproj", "packages.config", "Directory.Packages.props"), nuget.read_project),
    "packages.lock.json": nuget.read_packages_lock,
}


def read_bill(root: Path, paths: Sequence[str], from_syft: Sequence[Package] | None = None) -> Bill:
    results = {path: _read(root, path) for path in paths if is_read_by_us(path)}
    readings = {path: result for path, result in results.items() if isinstance(result, ParsedManifest)}
    maven.resolve(readings)
    _link(readings)
    packages = list(_settled(readings))
    # syft also lists the project itself, and knows no lines.
    known = {(package.ecosystem, package.name.lower()) for package in packages} | _own_names(readings)
    packages += [package for package in from_syft or () if (package.ecosystem, package.name.lower()) not in known]
    advice = "syft found no package in it; commit a lock file" if from_syft is not None else "install syft to read it"
    omitted = [
        *(result for result in results.values() if isinstance(result, Omission)),
        *_gaps(readings),
        *(
            Omission(file=path, reason=OmissionReason.UNREVIEWED, detail=advice)
            for path in unlisted(paths, from_syft or ())
        ),
    ]
    toolchains = tuple(_placed(each.toolchain, path) for path, each in readings.items() if each.toolchain)
    return Bill(project=_project(readings), packages=tuple(packages), omitted=tuple(omitted), toolchains=toolchains)


def _placed(package: Package, path: str) -> Package:
    return evolve(package, file=path, declared_at=(path, package.line or 1))


def _own_names(readings: Mapping[str, ParsedManifest]) -> set[tuple[str, str]]:
    return {(ecosystem_of(path), (reading.project.name or "").lower()) for path, reading in readings.items()}


def _read(root: Path, path: str) -> ParsedManifest | Omission:
    try:
        text = with_unix_line_ends(decode(read_within(root, path, MAX_FILE_BYTES)))
        reading = READERS[format_of(path)](text)
        dev = format_of(path) == REQUIREMENTS and python_manifests.is_for_development("/".join(path.split("/")[-2:]))
        reading.packages = [checked(evolve(found, file=path, dev=found.dev or dev)) for found in reading.packages]
    except OSError as error:
        return Omission(file=path, reason=OmissionReason.UNREADABLE, detail=error.strerror or "")
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        language = "JSON" if isinstance(error, json.JSONDecodeError) else "TOML"
        return Omission(
            file=path, reason=OmissionReason.UNPARSABLE, detail=f"not valid {language}: {error}"[:_LONGEST_DETAIL]
        )
    except (ValueError, SyntaxError) as error:
        return Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=str(error)[:_LONGEST_DETAIL])
    except (LookupError, TypeError, AttributeError, RecursionError, MemoryError):
        return Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=f"not laid out as a {format_of(path)} is")
    return reading


def _gaps(readings: Mapping[str, ParsedManifest]) -> Iterator[Omission]:
    for path, reading in readings.items():
        included = (posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in reading.includes)
        if reading.gap:
            yield Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=f"{reading.gap}; the rest was read")
        elif any(name not in readings for name in included):
            detail = "it includes a file that is absent, or is not named as a requirements file"
            yield Omission(file=path, reason=OmissionReason.UNREVIEWED, detail=detail)


def _project(readings: Mapping[str, ParsedManifest]) -> ProjectMetadata:
    stated = [reading.project for path, reading in readings.items() if "/" not in path]
    stated.sort(key=lambda project: (project.name is None, project.version is None, project.licence is None))
    licence = next((project.licence for project in stated if project.licence), None)
    return (
        evolve(stated[0], licence=licence, version=(stated[0].version or "")[:LONGEST_NAME] or None)
        if stated
        else ProjectMetadata()
    )


def _link(readings: Mapping[str, ParsedManifest]) -> None:
    """Tell each package where the project asks for it, or which direct dependency brings it in."""
    workspaces = _workspaces(readings)
    declared: dict[tuple[str, PurePosixPath], list[Package]] = defaultdict(list)
    for path, reading in readings.items():
        if not reading.is_lock or format_of(path) == "go.mod":
            reading.packages = [
                evolve(
                    package,
                    direct=package.direct or not reading.is_lock,
                    declared_at=(package.declared_at[0] or path, package.declared_at[1])
                    if package.declared_at
                    else (path, package.line or 1),
                )
                for package in reading.packages
            ]
            for home in _homes(path, workspaces):
                declared[ecosystem_of(path), home] += reading.packages
    for path, reading in readings.items():
        if reading.is_lock and format_of(path) != "go.mod":
            asked = list(declared[ecosystem_of(path), _home(path)])
            for home in _homes(path, workspaces)[1:]:
                # A catalogue above may hold the version that a project leaves out.
                asked += [each for each in declared[ecosystem_of(path), home] if _home(each.file) == home]
            reading.packages = linked(reading, asked)


def _workspaces(readings: Mapping[str, ParsedManifest]) -> set[tuple[str, PurePosixPath]]:
    return {(ecosystem_of(path), _home(path)) for path, reading in readings.items() if reading.is_workspace}


def _homes(path: str, workspaces: set[tuple[str, PurePosixPath]]) -> list[PurePosixPath]:
    home = _home(path)
    return [home, *(folder for folder in home.parents if (ecosystem_of(path), folder) in workspaces)]


def _settled(readings: Mapping[str, ParsedManifest]) -> Iterator[Package]:
    """Every package, less the project's own and those mentions that a lock file or a pin makes exact."""
    own = _own_names(readings)
    workspaces = _workspaces(readings)
    pinned: dict[tuple[str, str, PurePosixPath], list[tuple[str, bool]]] = defaultdict(list)
    for path, reading in readings.items():
        for name in reading.provided:
            pinned[ecosystem_of(path), name.lower(), _home(path)].append(("", True))
        for package in reading.packages:
            if package.version:
                pinned[package.ecosystem, package.name.lower(), _home(path)].append((package.version, reading.is_lock))
    for path, reading in readings.items():
        homes = _homes(path, workspaces)
        for package in reading.packages:
            name = package.name.lower()
            pins = [pin for folder in homes for pin in pinned.get((package.ecosystem, name, folder), ())]
            locked = {version.removeprefix("v") for version, is_locked in pins if is_locked}
            is_settled = package.version.removeprefix("v") in locked if package.version else bool(pins)
            is_own = not package.version and (package.ecosystem, name) in own
            if reading.is_lock or not (is_settled or is_own):
                yield package


def _home(path: str) -> PurePosixPath:
    """The folder of the project that a file belongs to."""
    folder = PurePosixPath(path).parent
    if folder.name == "dependency-locks":
        folder = folder.parent
    is_inside = folder.name == "gradle" and format_of(path) in ("libs.versions.toml", "gradle.lockfile")
    return folder.parent if is_inside or folder.name == "requirements" else folder
