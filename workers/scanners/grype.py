"""grype, offline, on our bill of materials."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import anyio.to_thread

from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target
from workers.scanners.advisories import (
    NO_DATABASE,
    UPDATE_ADVICE,
    AdvisoryScanner,
    by_release,
    comparison_outcome,
    release_of,
)
from workers.scanners.contract import Scan, ScanError, json_output, own_file
from workers.scanners.databases import grype_database
from workers.scanners.sbom import find_syft, make_sbom
from workers.supply.cyclonedx_in import from_cyclonedx
from workers.supply.model import Package

if TYPE_CHECKING:
    from workers.supply.osv_records import Match

# What its database calls each ecosystem: the type of package, or in older builds the language.
_NAMES = {
    "pypi": {"python"},
    "npm": {"npm", "javascript"},
    "golang": {"go-module", "go"},
    "cargo": {"rust-crate", "rust"},
    "maven": {"java-archive", "java"},
    "gem": {"gem", "ruby"},
    "composer": {"php-composer", "php"},
    "nuget": {"dotnet"},
    "hex": {"hex", "erlang"},
    "pub": {"dart-pub", "dart"},
    "swift": {"swift"},
}


class Grype(AdvisoryScanner):
    name = "grype"
    program = "grype"
    optional = True
    install = "`brew install grype`, or `conda install -c conda-forge grype`; then " + UPDATE_ADVICE

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        return list(filter(None, (grype_database(tool_cache), find_syft(target))))

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        return None if grype_database(tool_cache) else NO_DATABASE

    async def scan(self, scan: Scan) -> Outcome:
        if (database := grype_database(scan.workspace.tool_cache)) is None:
            return NO_DATABASE
        covered = await anyio.to_thread.run_sync(_ecosystems_in, database)
        document = await make_sbom(scan, syft=find_syft(scan.target))
        bill = from_cyclonedx(document)
        compared = [package for package in bill.packages if package.version and package.ecosystem in covered]
        lacking = {package.file: package.ecosystem for package in bill.packages if package.ecosystem not in covered}
        gaps = [
            Omission(file=file, reason=OmissionReason.NO_DATABASE, detail=f"grype's database has nothing on {name}")
            for file, name in lacking.items()
        ]
        matches = list(_matches(await _run(scan, document, database), compared)) if compared else []
        return await comparison_outcome(
            scan, bill, compared=compared, matches=matches, gaps=[*gaps, *bill.omitted], database=database
        )


def _ecosystems_in(database: Path) -> set[str]:
    import sqlite3

    try:
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
            stored = {row[0] for row in connection.execute("SELECT DISTINCT ecosystem FROM packages")}
    except sqlite3.Error as error:
        raise ScanError(f"cannot read {database} ({error}); {UPDATE_ADVICE}") from error
    return {ecosystem for ecosystem, names in _NAMES.items() if names & stored}


async def _run(scan: Scan, document: Mapping[str, Any], database: Path) -> Any:
    # Given no version, grype reports every advisory that the package has ever had.
    pinned = {**document, "components": [each for each in document["components"] if "version" in each]}
    offline = {"auto-update": False, "validate-age": False, "validate-by-hash-on-start": False}
    settings = {"check-for-app-update": False, "db": {"cache-dir": os.fspath(database.parents[1]), **offline}}
    sbom, config = own_file(scan, "bom.json", json.dumps(pinned)), own_file(scan, "grype.yaml", json.dumps(settings))
    argv: list[str | Path] = [scan.program, f"sbom:{sbom}", "-c", config, "-o", "json"]
    return json_output(await scan.workspace.run(argv, cwd=sbom.parent, readable=[database.parent]))["matches"]


def _matches(matches: Any, compared: Sequence[Package]) -> Iterator["Match"]:
    from workers.supply.osv_records import Advisory, Match

    mentions = by_release(compared)
    for match in matches:
        record, artifact = match["vulnerability"], match["artifact"]
        advisory = Advisory(
            ids=[record["id"], *(related["id"] for related in match.get("relatedVulnerabilities") or ())],
            summary=record.get("description", ""),
            rating=record.get("severity", "").replace("Unknown", ""),
            fixed_in=record["fix"].get("versions") or (),
        )
        ecosystem, _, path = unquote(artifact["purl"].partition("@")[0]).removeprefix("pkg:").partition("/")
        name = path if ecosystem == "maven" else artifact["name"]
        for package in mentions[release_of(ecosystem, name, artifact["version"])]:
            yield Match(package=package, advisories=[advisory])
