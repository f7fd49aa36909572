"""Licences from packages that are installed inside the target, for the lock formats that record none."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from email.parser import HeaderParser
from pathlib import Path

from attrs import evolve
from packaging.utils import canonicalize_name

from sandbox.base.files import MEBIBYTE, read_within
from sandbox.base.nesting import parse_toml
from sandbox.base.text import decode
from workers.supply.model import Package, text_or_none
from workers.supply.npm import licence_in

_LONGEST_NAME = 120


def with_installed_licences(packages: Iterable[Package], root: Path, folders: Sequence[str]) -> Iterator[Package]:
    distributions: dict[str, Path] = {
        canonicalize_name(info.name.partition("-")[0]): info
        for folder in folders
        if folder.endswith("site-packages")
        for info in (root / folder).glob("*.dist-info")
    }
    for package in packages:
        licence = package.licence
        with contextlib.suppress(OSError, ValueError, LookupError, AttributeError, TypeError, RecursionError):
            if not licence and folders:
                version, stated = _installed(package, root, distributions)
                # Licences change between releases, so another release says nothing about this one.
                licence = stated if package.version in (None, version) else None
        yield evolve(package, licence=licence)


def _installed(package: Package, root: Path, distributions: dict[str, Path]) -> tuple[str | None, str | None]:
    def read(path: Path) -> str:
        return decode(read_within(root, str(path), MEBIBYTE))

    folder = Path(package.file).parent
    if package.ecosystem == "npm":
        manifest = json.loads(read(folder / "node_modules" / package.name / "package.json"))
        return manifest["version"], licence_in(manifest)
    if package.ecosystem == "cargo":
        about = parse_toml(read(folder / "vendor" / package.name / "Cargo.toml"))["package"]
        return about["version"], text_or_none(about.get("license"))
    if package.ecosystem == "pypi":
        return _from_metadata(read(distributions[package.name] / "METADATA"))
    return None, None


def _from_metadata(text: str) -> tuple[str | None, str | None]:
    headers = HeaderParser().parsestr(text)
    classified = [
        row.rpartition(" :: ")[2] for row in headers.get_all("Classifier", ()) if row.startswith("License ::")
    ]
    # The old License field often holds the whole text.
    choices = (headers["License-Expression"], headers["License"], " OR ".join(classified))
    usable = (choice for choice in choices if choice and choice != "UNKNOWN" and len(choice) <= _LONGEST_NAME)
    return headers["Version"], next(usable, None)
