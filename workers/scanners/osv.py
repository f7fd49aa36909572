"""osv-scanner, offline. It is handed the versions that we read, and copies of the lock files that we cannot."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio.to_thread
from attrs import frozen

from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target
from workers.scanners.advisories import (
    NO_DATABASE,
    UPDATE_ADVICE,
    AdvisoryScanner,
    by_release,
    comparison_outcome,
    lacking_database,
    partly_compared,
    read_packages,
    release_of,
)
from workers.scanners.contract import Scan, json_output, own_file
from workers.scanners.databases import OSV_LAYOUTS, OSV_VARIABLE, holds_advisories, osv_databases
from workers.scanners.mirror import Mirror, make_mirror
from workers.supply.model import Bill, Package
from workers.supply.names import OSV_NAMES, ecosystem_of, is_read_by_us, unlisted

if TYPE_CHECKING:
    from workers.supply.osv_records import Match

_ECOSYSTEMS = {name: ecosystem for ecosystem, name in OSV_NAMES.items()}
_FLAGS = ("--offline", "--no-resolve", "--no-ignore", "--all-packages", "--format", "json")
_NOT_LOADED = re.compile(r"could not load db for (\S+) ecosystem")
_DAMAGED_RECORD = re.compile(r"(?m)^Could not (?:open|read) \S+\.json|\.json is not a valid JSON file")
_NO_PACKAGES = 128
# It exits with this when a database would not load and the others had no match.
_ERROR = 127


class OsvScanner(AdvisoryScanner):
    name = "osv-scanner"
    program = "osv-scanner"
    optional = True
    install = "`brew install osv-scanner`, or `conda install -c conda-forge osv-scanner`; then " + UPDATE_ADVICE

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        return sorted(osv_databases(tool_cache).values())

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        return None if osv_databases(tool_cache) else NO_DATABASE

    async def scan(self, scan: Scan) -> Outcome:
        from workers.scanners.advisory_index import look_up

        every = osv_databases(scan.workspace.tool_cache)
        needed = {ecosystem_of(file.path) for file in scan.files}
        databases = {name: path for name, path in every.items() if name in needed and holds_advisories(path)}
        bill = await read_packages(scan)
        pinned = [package for package in bill.packages if package.version and package.ecosystem in databases]
        others = [file for file in scan.files if not is_read_by_us(file.path) and ecosystem_of(file.path) in databases]
        mirror = await make_mirror(scan, files=others)
        report = await _run(scan, pinned, mirror, databases) if pinned or others else _Report()
        loaded = databases.keys() - report.unloaded
        entries = [
            (package, entry)
            for package, entry in _entries(report.results, pinned, mirror)
            if package.ecosystem in loaded
        ]
        compared = [package for package, _ in entries]
        # From 2.5 on, osv-scanner passes over a damaged record without a word.
        used = {package.ecosystem for package in compared}
        checks = (look_up(databases[name], name, (), scan.workspace.tool_cache).damaged for name in used)
        damaged = report.damaged or await anyio.to_thread.run_sync(any, checks, abandon_on_cancel=True)
        return await comparison_outcome(
            scan,
            bill,
            compared=compared,
            matches=[_match(package, entry) for package, entry in entries],
            gaps=[*_gaps(scan, bill, compared, loaded), *(partly_compared(compared) if damaged else ())],
            database=min((databases or every).values(), key=os.path.getmtime),
        )


@frozen
class _Report:
    results: Sequence[Any] = ()
    unloaded: frozenset[str] = frozenset()
    """The ecosystems whose database it could not load."""
    damaged: bool = False
    """Whether it passed over records of a database that it did load."""


async def _run(scan: Scan, pinned: Sequence[Package], mirror: Mirror, databases: Mapping[str, Path]) -> _Report:
    work = scan.workspace.stage.work
    home = _linked(databases, work / "databases")
    listing, config = own_file(scan, "pinned.json", _listing(pinned)), own_file(scan, "empty.toml")
    sources = ("--lockfile", f"osv-scanner:{listing}", "--recursive", mirror.folder)
    done = await scan.workspace.run(
        [scan.program, "scan", "source", *_FLAGS, "--config", config, *sources],
        cwd=work,
        env={OSV_VARIABLE: os.fspath(home), "XDG_CACHE_HOME": os.fspath(home)},
        readable=databases.values(),
    )
    if done.exit_code == _NO_PACKAGES and not pinned and not done.problem:
        return _Report()
    log = done.stderr.decode(errors="replace")
    unloaded = _NOT_LOADED.findall(log)
    # Both of these errors leave files that are listed as omitted.
    error_is_known = unloaded or "Error during extraction" in log
    return _Report(
        results=json_output(done, exit_codes=(0, 1, _ERROR) if error_is_known else (0, 1))["results"] or (),
        unloaded=frozenset(_ECOSYSTEMS.get(name, name) for name in unloaded),
        damaged=_DAMAGED_RECORD.search(log) is not None,
    )


def _linked(databases: Mapping[str, Path], home: Path) -> Path:
    """Gather the archives, which may come from several folders, where any release of osv-scanner finds them."""
    for layout in OSV_LAYOUTS:
        for ecosystem, archive in databases.items():
            folder = home / layout / OSV_NAMES[ecosystem]
            folder.mkdir(parents=True)
            (folder / "all.zip").symlink_to(archive)
    return home


def _listing(pinned: Sequence[Package]) -> str:
    """The packages in osv-scanner's own lock file format."""
    entries = [
        {"package": {"name": package.name, "version": package.version, "ecosystem": OSV_NAMES[package.ecosystem]}}
        for package in pinned
    ]
    return json.dumps({"results": [{"packages": entries}]})


def _entries(results: Sequence[Any], pinned: Sequence[Package], mirror: Mirror) -> Iterator[tuple[Package, Any]]:
    """Each package that osv-scanner compared, from our listing or from a lock file, with its entry in the report."""
    mentions = by_release(pinned)
    for result in results:
        file = mirror.original(result["source"]["path"])
        for entry in result["packages"]:
            name, version = entry["package"]["name"], entry["package"]["version"]
            ecosystem = _ECOSYSTEMS.get(entry["package"]["ecosystem"], "")
            if file not in mirror.originals.values():
                yield from ((package, entry) for package in mentions.get(release_of(ecosystem, name, version), ()))
            elif version:
                yield Package(ecosystem=ecosystem, name=name, version=version, file=file), entry


def _match(package: Package, entry: Mapping[str, Any]) -> "Match":
    from workers.supply.osv_records import Affected, Match, advisory_of

    advisories = [
        advisory_of(Affected(record, package) for record in entry["vulnerabilities"] if record["id"] in group["ids"])
        for group in entry.get("groups") or ()
    ]
    return Match(package=package, advisories=advisories)


def _gaps(scan: Scan, bill: Bill, compared: Sequence[Package], loaded: set[str]) -> Iterator[Omission]:
    empty = set(unlisted((file.path for file in scan.files), compared))
    for path in sorted(empty | {package.file for package in bill.packages}):
        if (ecosystem := ecosystem_of(path)) not in loaded:
            yield lacking_database(path, ecosystem)
        elif path in empty:
            yield Omission(file=path, reason=OmissionReason.UNREVIEWED, detail="osv-scanner found no version in it")
    yield from (omission for omission in bill.omitted if is_read_by_us(omission.file))
