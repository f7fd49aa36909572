"""osv-scanner, offline. It is handed the versions that we read, and copies of the lock files that we cannot."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import platformdirs

from workers.checks.supply.cyclonedx_in import from_cyclonedx
from workers.checks.supply.model import Bill, Package
from workers.checks.supply.names import ecosystem_of, is_read_by_us, manifests_among, unlisted
from workers.finding import Finding
from workers.outcome import Omission, OmissionReason, Outcome
from workers.scanners.advisories import NO_DATABASE, UPDATE, Advisory, advisory_finding, by_release, concluded, key_of
from workers.scanners.contract import Scan, Scanner, json_output
from workers.scanners.mirror import Mirror, make_mirror, own_file
from workers.scanners.sbom import make_sbom
from workers.target import Target, TargetFile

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
# Releases differ in which of these they read.
LAYOUTS = ("osv-scanner", "osv-scalibr")
_VARIABLE = "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"
_ECOSYSTEMS = {name: ecosystem for ecosystem, name in OSV_NAMES.items()}
_FLAGS = ("--offline", "--no-resolve", "--no-ignore", "--all-packages", "--format", "json")
_NOT_LOADED = re.compile(r"could not load db for (\S+) ecosystem")
_NO_PACKAGES = 128
# It exits with this when a database would not load and the others had no match.
_ERROR = 127


def osv_databases(tool_cache: Path) -> dict[str, Path]:
    """By ecosystem: from the folder that osv-scanner's own variable names, or ours, or osv-scanner's default."""
    named = [Path(folder).absolute()] if (folder := os.environ.get(_VARIABLE)) else []
    homes = [home / layout for home in (*named, tool_cache, platformdirs.user_cache_path()) for layout in LAYOUTS]
    return {
        ecosystem: archive
        for home in reversed(homes)
        for ecosystem, name in OSV_NAMES.items()
        if os.path.isfile(archive := home / name / "all.zip")  # noqa: PTH113 - pathlib raises without access
    }


class OsvScanner(Scanner):
    name = "osv-scanner"
    phase = 55
    program = "osv-scanner"
    optional = True
    install = "`brew install osv-scanner`, or `conda install -c conda-forge osv-scanner`; then " + UPDATE
    shard_files = None

    def select(self, target: Target) -> Sequence[TargetFile]:
        return manifests_among(target.files)

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        return sorted(osv_databases(tool_cache).values())

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        return None if osv_databases(tool_cache) else NO_DATABASE

    async def scan(self, scan: Scan) -> Outcome:
        every = osv_databases(scan.workspace.tool_cache)
        needed = {ecosystem_of(file.path) for file in scan.files}
        databases = {name: path for name, path in every.items() if name in needed and holds_advisories(path)}
        bill = from_cyclonedx(await make_sbom(scan))
        pinned = [package for package in bill.packages if package.version and package.ecosystem in databases]
        others = [file for file in scan.files if not is_read_by_us(file.path) and ecosystem_of(file.path) in databases]
        mirror = await make_mirror(scan, files=others)
        results, unloaded = await _run(scan, pinned, mirror, databases) if pinned or others else ([], set())
        loaded = databases.keys() - unloaded
        entries = [pair for pair in _entries(results, pinned, mirror) if pair[0].ecosystem in loaded]
        compared = [package for package, _ in entries]
        return concluded(
            bill,
            compared=compared,
            findings=(finding for package, entry in entries for finding in _findings(package, entry)),
            gaps=list(_gaps(scan, bill, compared, loaded)),
            database=min((databases or every).values(), key=os.path.getmtime),
        )


def holds_advisories(archive: Path) -> bool:
    """osv-scanner takes an empty archive for good news."""
    import zipfile

    try:
        with zipfile.ZipFile(archive) as opened:
            return any(name.endswith(".json") for name in opened.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


async def _run(
    scan: Scan, pinned: Sequence[Package], mirror: Mirror, databases: Mapping[str, Path]
) -> tuple[list[Any], set[str | None]]:
    work = scan.workspace.stage.work
    for layout in LAYOUTS:
        for ecosystem, archive in databases.items():
            (folder := work / "databases" / layout / OSV_NAMES[ecosystem]).mkdir(parents=True)
            (folder / "all.zip").symlink_to(archive)
    listed = [{"name": each.name, "version": each.version, "ecosystem": OSV_NAMES[each.ecosystem]} for each in pinned]
    listing = own_file(scan, "pinned.json", json.dumps({"results": [{"packages": [{"package": p} for p in listed]}]}))
    sources = ("--lockfile", f"osv-scanner:{listing}", "--recursive", mirror.folder)
    done = await scan.workspace.run(
        [scan.program, "scan", "source", *_FLAGS, "--config", own_file(scan, "empty.toml"), *sources],
        cwd=work,
        env={_VARIABLE: os.fspath(work / "databases"), "XDG_CACHE_HOME": os.fspath(work / "databases")},
        readable=databases.values(),
    )
    if done.exit_code == _NO_PACKAGES and not pinned and not done.problem:
        return [], set()
    unloaded = {_ECOSYSTEMS.get(name) for name in _NOT_LOADED.findall(done.stderr.decode(errors="replace"))}
    excused = unloaded or b"Error during extraction" in done.stderr
    return json_output(done, exit_codes=(0, 1, _ERROR) if excused else (0, 1))["results"] or [], unloaded


def _entries(results: list[Any], pinned: Sequence[Package], mirror: Mirror) -> Iterator[tuple[Package, Any]]:
    mentions = by_release(pinned)
    for result in results:
        file = mirror.original(result["source"]["path"])
        for entry in result["packages"]:
            name, version = entry["package"]["name"], entry["package"]["version"]
            ecosystem = _ECOSYSTEMS.get(entry["package"]["ecosystem"], "")
            if file not in mirror.originals.values():
                yield from ((package, entry) for package in mentions.get(key_of(ecosystem, name, version), ()))
            elif version:
                yield Package(ecosystem=ecosystem, name=name, version=version, file=file), entry


def _findings(package: Package, entry: Mapping[str, Any]) -> Iterator[Finding]:
    for group in entry.get("groups") or ():
        records = [record for record in entry["vulnerabilities"] if record["id"] in group["ids"]]
        advisory = Advisory(
            ids=[*group["ids"], *(group.get("aliases") or ())],
            summary=next((record["summary"] for record in records if record.get("summary")), ""),
            rating=_rating(group.get("max_severity"), records),
            fixed_in=[version for record in records for version in _fixes(record, package)],
        )
        yield advisory_finding(package, advisory)


def _rating(score: str | None, records: Sequence[Mapping[str, Any]]) -> str:
    if score:
        return ("low", "medium", "high", "critical")[sum(float(score) >= least for least in (4, 7, 9))]
    stated = ((record.get("database_specific") or {}).get("severity") for record in records)
    return next((rating for rating in stated if isinstance(rating, str)), "")


def _fixes(record: Mapping[str, Any], package: Package) -> Iterator[str]:
    for affected in record.get("affected", ()):
        name = affected.get("package", {}).get("name", "")
        if key_of(package.ecosystem, name, None) == key_of(package.ecosystem, package.name, None):
            ranges = (each for each in affected.get("ranges", ()) if each["type"] != "GIT")
            yield from (event["fixed"] for each in ranges for event in each["events"] if "fixed" in event)


def _gaps(scan: Scan, bill: Bill, compared: Sequence[Package], loaded: set[str]) -> Iterator[Omission]:
    empty = set(unlisted((file.path for file in scan.files), compared))
    for path in sorted(empty | {package.file for package in bill.packages}):
        if (ecosystem := ecosystem_of(path)) not in loaded:
            advice = UPDATE if ecosystem in OSV_NAMES else "osv-scanner has none"
            detail = f"no usable advisory database for {OSV_NAMES.get(ecosystem, ecosystem)}; {advice}"
            yield Omission(file=path, reason=OmissionReason.NO_DATABASE, detail=detail)
        elif path in empty:
            yield Omission(file=path, reason=OmissionReason.UNREVIEWED, detail="osv-scanner found no version in it")
    yield from (omission for omission in bill.omitted if is_read_by_us(omission.file))
