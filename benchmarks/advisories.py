"""Our matching of advisories beside osv-scanner's: what each finds, and what that costs."""

import json
import resource
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, duration
from benchmarks.timing import ORCHESTRATE, timed
from sandbox.base.text import some
from workers.scanners.advisories import release_of
from workers.scanners.advisory_index import look_up
from workers.scanners.databases import OSV_LAYOUTS, OSV_VARIABLE
from workers.supply.model import Package
from workers.supply.names import GO_STANDARD_LIBRARY, OSV_NAMES
from workers.supply.osv_records import compare, name_key

_ECOSYSTEMS = {name: ecosystem for ecosystem, name in OSV_NAMES.items()}
# osv-scanner takes minutes for 2,000 packages against 200,000 records.
_RECORDS, _PACKAGES, _EVERY_AFFECTED = 20_000, 1_000, 20
_Pair = tuple[str, str]
"""A release, and the id of an advisory."""


def figures(advisories: Path, osv_scanner: str, projects: Sequence[Path]) -> Iterator[Figure]:
    """`advisories` holds `PyPI/all.zip` and the like."""
    with tempfile.TemporaryDirectory() as name:
        home = _home(Path(name), advisories)
        for archive in sorted(advisories.glob("*/all.zip")):
            yield _at_boundaries(archive, osv_scanner, home)
        ours, theirs = set[_Pair](), set[_Pair]()
        for project in projects:
            ours |= {(f"{project.name}: {release}", name) for release, name in _audited(project, home)}
            found = _scanned(osv_scanner, home, "--recursive", project)
            theirs |= {(f"{project.name}: {release}", name) for release, name in found}
        for label, is_library in (("packages", False), ("Go's standard library", True)):
            sides = (
                {pair for pair in side if (f" {GO_STANDARD_LIBRARY} " in pair[0]) == is_library}
                for side in (ours, theirs)
            )
            yield _differences(f"{len(projects)} projects, {label}", *sides)


def _home(scratch: Path, advisories: Path) -> Path:
    for layout in OSV_LAYOUTS:
        (scratch / layout).symlink_to(advisories)
    return scratch


def _differences(subject: str, ours: set[_Pair], theirs: set[_Pair]) -> Figure:
    only = {"only ours": ours - theirs, "only osv-scanner's": theirs - ours}
    listed = (
        f"; {len(pairs)} {side}: {some(sorted(map(' '.join, pairs)), 4)}" for side, pairs in only.items() if pairs
    )
    basis = f"{len(ours & theirs):,} in common" + "".join(listed)
    return Figure(f"Advisory ids that differ from osv-scanner's: {subject}", len(ours ^ theirs), basis=basis)


def _spelled(ecosystem: str, name: str, version: str) -> str:
    return " ".join(release_of(ecosystem, name, version))


def _at_boundaries(archive: Path, osv_scanner: str, home: Path) -> Figure:
    """Every version at which a range starts or ends, which is where two matchers would part."""
    ecosystem = _ECOSYSTEMS[archive.parent.name]
    releases = sorted(
        {
            (name_key(ecosystem, entry["package"]["name"]), version)
            for record in _records(archive)
            for entry in record.get("affected", ())
            for each in entry.get("ranges", ())
            if each["type"] != "GIT"
            for event in each["events"]
            for version in event.values()
            if version != "0"
        }
    )
    records = look_up(archive, ecosystem, (name for name, _ in releases), home).records
    ours = {
        (_spelled(ecosystem, name, version), identifier)
        for name, version in releases
        for advisory in compare(Package(ecosystem=ecosystem, name=name, version=version), records[name]).advisories
        for identifier in advisory.ids
    }
    entries = [{"package": {"name": n, "version": v, "ecosystem": archive.parent.name}} for n, v in releases]
    (listing := home / "listing.json").write_text(json.dumps({"results": [{"packages": entries}]}))
    theirs = _scanned(osv_scanner, home, "--lockfile", f"osv-scanner:{listing}")
    # Given a range of commits first, osv-scanner 2.2.2 reads no further range, and goes by the listed versions alone.
    after_commits = {
        name
        for found in records.values()
        for record in found
        if any(each["type"] == "GIT" for entry in record["affected"] for each in entry.get("ranges", [])[:1])
        for name in (record["id"], *record.get("aliases", ()))
    }
    missed = {pair for pair in ours - theirs if pair[1] in after_commits}
    figure = _differences(
        f"{len(releases):,} {archive.parent.name} releases at the ends of ranges", ours - missed, theirs
    )
    return figure._replace(
        basis=figure.basis + f"; {len(missed):,} more that it misses after a range of commits" * bool(missed)
    )


def _records(archive: Path) -> Iterator[Any]:
    with zipfile.ZipFile(archive) as opened:
        yield from (json.loads(opened.read(name)) for name in opened.namelist())


def _scanned(osv_scanner: str, home: Path, *source: str | Path) -> set[_Pair]:
    flags = ("--offline", "--no-resolve", "--no-ignore", "--no-call-analysis=all", "--format", "json")
    argv = ["env", f"{OSV_VARIABLE}={home}", osv_scanner, "scan", "source", *flags, *source]
    # It exits with 127 when the project also has an ecosystem for which there is no database.
    results = json.loads(timed(argv, exit_codes=(0, 1, 127)).stdout)["results"] or ()
    return {
        (_spelled(_ECOSYSTEMS[package["ecosystem"]], package["name"], package["version"]), identifier)
        for result in results
        for entry in result["packages"]
        for package in [entry["package"]]
        for group in entry.get("groups") or ()
        for identifier in (*group["ids"], *(group.get("aliases") or ()))
    }


def _audited(project: Path, home: Path) -> set[_Pair]:
    """With no optional scanner on PATH."""
    variables = ("PATH=/usr/bin:/bin", f"ORCHESTRATE_TOOL_CACHE={home}")
    options = ("--only", "55", "--no-cache", "--state-dir", home / "state", "--format", "json")
    report = json.loads(timed(["env", *variables, ORCHESTRATE, "run", project, *options], exit_codes=(0, 1, 4)).stdout)
    packages = (finding["dependency"] for issue in report["issues"] for finding in issue["findings"])
    return {
        (_spelled(package["ecosystem"], package["name"], package["version"]), identifier)
        for package in packages
        for identifier in package["advisory_ids"]
    }


def speed_figures(advisories: Path, osv_scanner: str) -> Iterator[Figure]:
    """A whole audit of phase 55. The database is Go's real records, copied under the names of made-up npm packages."""
    with tempfile.TemporaryDirectory() as name:
        home, project = Path(name, "home"), Path(name, "project")
        for folder in (home, project, npm := Path(name, "osv", "npm")):
            folder.mkdir(parents=True)
        _home(home, npm.parent)
        _write_large_archive(npm / "all.zip", list(_records(advisories / "Go" / "all.zip")))
        names = (f"{'clean' if n % _EVERY_AFFECTED else 'listed'}-{n}" for n in range(_PACKAGES))
        entries = {f"node_modules/{name}": {"version": "1.0.0"} for name in names}
        (project / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": entries}, indent=2))
        start = _cpu_seconds()
        theirs = _scanned(osv_scanner, home, project)
        peer = _cpu_seconds() - start
        for label in ("which builds the index", "with the index"):
            start = _cpu_seconds()
            ours = _audited(project, home)
            spent = _cpu_seconds() - start
            measure = (
                f"{_PACKAGES:,} packages against {_RECORDS:,} records, an audit {label} / osv-scanner, in CPU time"
            )
            yield Figure(measure, spent / peer, "x", f"{duration(spent)} / {duration(peer)}", at_most=1)
        yield _differences("those packages", ours, theirs)


def _write_large_archive(archive: Path, samples: Sequence[Any]) -> None:
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
        for number in range(_RECORDS):
            sample = samples[number % len(samples)]
            affected = {**sample["affected"][0], "package": {"ecosystem": "npm", "name": f"listed-{number}"}}
            record = {**sample, "id": f"COPY-{number}", "aliases": [], "affected": [affected]}
            opened.writestr(f"{record['id']}.json", json.dumps(record))


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
