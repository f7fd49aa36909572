"""What the scanners for known vulnerabilities share: ranked findings, and the list of what was not compared."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import anyio.to_thread
from attrs import evolve

from sandbox.base.text import counted, some
from workers.contract.code_map import ARTIFACT as MAP
from workers.contract.code_map import read_map
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.contract.records import converter
from workers.contract.target import Target, TargetFile
from workers.scanners.contract import Scan, Scanner, json_output, own_file
from workers.scanners.flows import Flows, draw_map
from workers.supply.model import Bill, Package, without_usable_manifest
from workers.supply.names import OSV_NAMES, manifests_among

if TYPE_CHECKING:
    from workers.supply.osv_records import Match

UPDATE_ADVICE = "run `orchestrate tools update-db`"
NO_DATABASE = Outcome(
    status=Status.SKIPPED_OFFLINE, reason=Reason.DATABASE_ABSENT, detail=f"no local advisory database; {UPDATE_ADVICE}"
)
_NAMES_SHOWN = 5


class AdvisoryScanner(Scanner):
    phase = 55
    shard_files = None
    separable = True
    after = Flows.name

    def select(self, target: Target) -> Sequence[TargetFile]:
        return manifests_among(target.files)

    def identity(self, target: Target) -> object:
        """The ranking reads the code, and the summary gives the database's age."""
        return target.digest, [each.file for each in target.omitted], _today().isoformat()


async def read_packages(scan: Scan) -> Bill:
    paths = json.dumps([file.path for file in scan.files]).encode()
    done = await scan.workspace.run_python("workers.supply.bill_worker", stdin=paths)
    return converter.structure(json_output(done), Bill)


def lacking_database(path: str, ecosystem: str) -> Omission:
    advice = UPDATE_ADVICE if ecosystem in OSV_NAMES else "OSV has none"
    detail = f"no usable advisory database for {OSV_NAMES.get(ecosystem, ecosystem)}; {advice}"
    return Omission(file=path, reason=OmissionReason.NO_DATABASE, detail=detail)


def partly_compared(packages: Iterable[Package]) -> Iterator[Omission]:
    detail = f"part of the advisory database is damaged; {UPDATE_ADVICE}"
    for file in sorted({package.file for package in packages}):
        yield Omission(file=file, reason=OmissionReason.NO_DATABASE, detail=detail)


class Release(NamedTuple):
    ecosystem: str
    name: str
    version: str


def release_of(ecosystem: str, name: str, version: str | None) -> Release:
    """Equal for the spellings that different programs give to one release."""
    name = re.sub(r"[-_.]+", "-", name) if ecosystem == "pypi" else name.replace(":", "/")
    return Release(ecosystem, name.lower(), (version or "").removeprefix("v"))


def by_release(packages: Iterable[Package]) -> dict[Release, list[Package]]:
    """One mention for each file that has the release."""
    mentions: dict[Release, dict[str, Package]] = defaultdict(dict)
    for package in packages:
        mentions[release_of(package.ecosystem, package.name, package.version)].setdefault(package.file, package)
    return {key: list(found.values()) for key, found in mentions.items()}


async def comparison_outcome(
    scan: Scan,
    bill: Bill,
    *,
    compared: Sequence[Package],
    matches: Sequence["Match"],
    gaps: Sequence[Omission],
    database: Path,
) -> Outcome:
    """The job's outcome. If nothing was compared and something was left out, it has not completed."""
    from workers.supply.advisory_findings import findings_of

    omitted = (*gaps, *_unpinned(bill.packages))
    if omitted and not compared:
        lacking = [gap for gap in gaps if gap.reason is OmissionReason.NO_DATABASE]
        first = (lacking or omitted)[0]
        detail = f"nothing was compared with advisories ({first.file}: {first.detail})"
        outcome = Outcome(omitted=omitted)
        return (
            evolve(NO_DATABASE, detail=detail, omitted=omitted) if lacking else without_usable_manifest(outcome, detail)
        )
    maps = scan.inputs
    if not maps and any(match.advisories and not match.package.dev for match in matches):
        maps = (own_file(scan, MAP, (await draw_map(scan, with_callers=False)).decode()),)
    findings = await anyio.to_thread.run_sync(lambda: findings_of(matches, bill, scan.target, read_map(maps)))
    day = datetime.fromtimestamp(database.stat().st_mtime, UTC).date()
    age = f"{counted(days, 'day')} ago" if (days := (_today() - day).days) > 0 else "today"
    summary = f"{counted(len(by_release(compared)), 'release')} compared with advisories fetched on {day} ({age})."
    return Outcome(findings=findings, omitted=omitted, summary=summary)


def _today() -> date:
    return datetime.now(UTC).date()


def _unpinned(packages: Iterable[Package]) -> Iterator[Omission]:
    names = defaultdict(list)
    for package in packages:
        if not package.version:
            names[package.file].append(package.name)
    for file, found in names.items():
        advice = "a POM outside the tree may set it" if file.endswith("pom.xml") else "commit a lock file"
        detail = f"no exact version to compare for {some(found, _NAMES_SHOWN)}; {advice}"
        yield Omission(file=file, reason=OmissionReason.UNREVIEWED, detail=detail)
