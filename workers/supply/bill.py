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
from workers.supply import cargo, golang, npm, python_locks, python_manifests
from workers.supply.model import Bill, Package, ParsedManifest, ProjectMetadata
from workers.supply.names import REQUIREMENTS, ecosystem_of, format_of, is_read_by_us, unlisted

_LONGEST_NAME = 250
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
}


def read_bill(root: Path, paths: Sequence[str], from_syft: Sequence[Package] | None = None) -> Bill:
    results = {path: _read(root, path) for path in paths if is_read_by_us(path)}
    readings = {path: result for path, result in results.items() if isinstance(result, ParsedManifest)}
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
    return Bill(project=_project(readings), packages=tuple(packages), omitted=tuple(omitted))


def _own_names(readings: Mapping[str, ParsedManifest]) -> set[tuple[str, str]]:
    return {(ecosystem_of(path), (reading.project.name or "").lower()) for path, reading in readings.items()}


def _read(root: Path, path: str) -> ParsedManifest | Omission:
    try:
        text = with_unix_line_ends(decode(read_within(root, path, MAX_FILE_BYTES)))
        reading = READERS[format_of(path)](text)
        dev = format_of(path) == REQUIREMENTS and python_manifests.is_for_development("/".join(path.split("/")[-2:]))
        reading.packages = [_checked(evolve(found, file=path, dev=found.dev or dev)) for found in reading.packages]
    except OSError as error:
        return Omission(file=path, reason=OmissionReason.UNREADABLE, detail=error.strerror or "")
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        language = "JSON" if isinstance(error, json.JSONDecodeError) else "TOML"
        return Omission(
            file=path, reason=OmissionReason.UNPARSABLE, detail=f"not valid {language}: {error}"[:_LONGEST_DETAIL]
        )
    except (ValueError, SyntaxError) as error:
        return Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=str(error)[:_LONGEST_DETAIL])
    except (LookupError, TypeError, AttributeError, RecursionError):
        return Omission(file=path, reason=OmissionReason.UNPARSABLE, detail=f"not laid out as a {format_of(path)} is")
    return reading


def _checked(package: Package) -> Package:
    for value in (package.name.strip("/@ "), package.version or "0"):
        if not (value.isprintable() and value.strip()) or len(value) > _LONGEST_NAME:
            raise ValueError(f"line {package.line or '?'} has no usable package name or version")
    return package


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
        evolve(stated[0], licence=licence, version=(stated[0].version or "")[:_LONGEST_NAME] or None)
        if stated
        else ProjectMetadata()
    )


def _settled(readings: Mapping[str, ParsedManifest]) -> Iterator[Package]:
    """Every package, less the project's own and those mentions that a lock file or a pin makes exact."""
    own = _own_names(readings)
    workspaces = {(ecosystem_of(path), _home(path)) for path, reading in readings.items() if reading.is_workspace}
    pinned: dict[tuple[str, str, PurePosixPath], list[tuple[str, bool]]] = defaultdict(list)
    for path, reading in readings.items():
        for package in reading.packages:
            if package.version:
                pinned[package.ecosystem, package.name, _home(path)].append((package.version, reading.is_lock))
    for path, reading in readings.items():
        home = _home(path)
        homes = [home, *(folder for folder in home.parents if (ecosystem_of(path), folder) in workspaces)]
        for package in reading.packages:
            pins = [pin for folder in homes for pin in pinned.get((package.ecosystem, package.name, folder), ())]
            is_settled = (package.version, True) in pins if package.version else bool(pins)
            is_own = not package.version and (package.ecosystem, package.name.lower()) in own
            if reading.is_lock or not (is_settled or is_own):
                yield package


def _home(path: str) -> PurePosixPath:
    """The folder of the project that a file belongs to."""
    folder = PurePosixPath(path).parent
    return folder.parent if folder.name == "requirements" else folder
