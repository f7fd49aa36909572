"""Our own comparison of the target's packages with OSV's archives, which needs no other program."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import anyio.to_thread
from attrs import define, evolve, field

from sandbox.base.text import some
from sandbox.programs import find_program
from workers.contract.outcome import Omission, OmissionReason, Outcome
from workers.contract.target import Target, TargetFile
from workers.scanners.advisories import (
    NO_DATABASE,
    AdvisoryScanner,
    comparison_outcome,
    lacking_database,
    partly_compared,
    read_packages,
)
from workers.scanners.contract import Scan
from workers.scanners.databases import osv_databases
from workers.scanners.osv import OsvScanner
from workers.supply.model import Bill, Package
from workers.supply.names import ecosystem_of, is_read_by_us

if TYPE_CHECKING:
    from workers.supply.osv_records import Match


class Advisories(AdvisoryScanner):
    name = "advisories"

    def select(self, target: Target) -> Sequence[TargetFile]:
        """What we cannot read is left to osv-scanner if that is installed, and else listed as omitted."""
        files = super().select(target)
        ours = [file for file in files if is_read_by_us(file.path)]
        return ours if len(ours) == len(files) or find_program(OsvScanner.name, avoid=target.root) else files

    def outside_files(self, target: Target, tool_cache: Path) -> Sequence[Path]:
        return sorted(osv_databases(tool_cache).values())

    def unavailable(self, tool_cache: Path) -> Outcome | None:
        return None if osv_databases(tool_cache) else NO_DATABASE

    async def scan(self, scan: Scan) -> Outcome:
        tool_cache, bill = scan.workspace.tool_cache, await read_packages(scan)
        databases = osv_databases(tool_cache)
        result = await anyio.to_thread.run_sync(_compare, bill, databases, tool_cache, abandon_on_cancel=True)
        unread = (
            each if is_read_by_us(each.file) else evolve(each, detail="install osv-scanner, or grype and syft")
            for each in bill.omitted
        )
        used = [databases[name] for name in {ecosystem_of(file.path) for file in scan.files} if name in databases]
        return await comparison_outcome(
            scan,
            bill,
            compared=[match.package for match in result.matches],
            matches=result.matches,
            gaps=[*result.gaps, *unread],
            database=min(used or databases.values(), key=os.path.getmtime),
        )


@define
class _Comparison:
    matches: list["Match"] = field(factory=list)
    gaps: list[Omission] = field(factory=list)


def _compare(bill: Bill, databases: Mapping[str, Path], tool_cache: Path) -> _Comparison:
    from workers.scanners.advisory_index import look_up
    from workers.supply.osv_records import compare, name_key

    result = _Comparison()
    by_ecosystem: dict[str, dict[tuple[str, str], Package]] = defaultdict(dict)
    for package in (*bill.packages, *bill.toolchains):
        first = by_ecosystem[package.ecosystem].setdefault((package.file, str(package)), package)
        if first.dev and not package.dev:
            by_ecosystem[package.ecosystem][package.file, str(package)] = evolve(first, dev=False)
    for ecosystem, mentions in by_ecosystem.items():
        pinned = [package for package in mentions.values() if package.version]
        archive = databases.get(ecosystem)
        found = look_up(archive, ecosystem, (package.name for package in pinned), tool_cache) if archive else None
        if not (found and found.whole):
            result.gaps += [lacking_database(file, ecosystem) for file in sorted({file for file, _ in mentions})]
            continue
        result.matches += [compare(package, found.records[name_key(ecosystem, package.name)]) for package in pinned]
        if found.damaged:
            result.gaps += partly_compared(pinned)
    undecided: dict[str, list[str]] = defaultdict(list)
    for match in result.matches:
        undecided[match.package.file] += [f"{match.package} with {some(match.undecided, 2)}"] if match.undecided else []
    result.gaps += [
        Omission(file=file, reason=OmissionReason.UNREVIEWED, detail=f"cannot compare the version of {some(cases)}")
        for file, cases in undecided.items()
        if cases
    ]
    return result
