"""Where the local advisory databases are, and whether one is usable."""

import os
from pathlib import Path

import platformdirs

from sandbox.base.files import is_file
from workers.supply.names import OSV_NAMES

# Releases of osv-scanner differ in which of these subfolders they read.
OSV_LAYOUTS = ("osv-scanner", "osv-scalibr")
OSV_VARIABLE = "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"
GRYPE_VARIABLE = "GRYPE_DB_CACHE_DIR"
_GRYPE_SCHEMA = "6"


def osv_databases(tool_cache: Path) -> dict[str, Path]:
    """By ecosystem: from the folder that osv-scanner's own variable names, or ours, or osv-scanner's default."""
    homes = (*_named_by(OSV_VARIABLE), tool_cache, platformdirs.user_cache_path())
    archives = {
        ecosystem: _first_file([home / layout / name / "all.zip" for home in homes for layout in OSV_LAYOUTS])
        for ecosystem, name in OSV_NAMES.items()
    }
    return {ecosystem: archive for ecosystem, archive in archives.items() if archive}


def grype_database(tool_cache: Path) -> Path | None:
    """From the folder that grype's own variable names, or ours, or grype's default."""
    homes = (*_named_by(GRYPE_VARIABLE), tool_cache / "grype", platformdirs.user_cache_path() / "grype" / "db")
    return _first_file([home / _GRYPE_SCHEMA / "vulnerability.db" for home in homes])


def holds_advisories(archive: Path) -> bool:
    """osv-scanner reports a clean result when it is given an empty archive."""
    import zipfile

    try:
        with zipfile.ZipFile(archive) as opened:
            return any(name.endswith(".json") for name in opened.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def is_named_by_user(archive: Path) -> bool:
    return any(archive.is_relative_to(folder) for folder in _named_by(OSV_VARIABLE))


def _named_by(variable: str) -> list[Path]:
    folder = os.environ.get(variable)
    return [Path(folder).absolute()] if folder else []


def _first_file(candidates: list[Path]) -> Path | None:
    return next(filter(is_file, candidates), None)
