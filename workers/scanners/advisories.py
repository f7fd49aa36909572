"""What the scanners for known vulnerabilities share: the finding, and the list of what was not compared."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from attrs import evolve, frozen

from sandbox.base.text import counted, one_line, some
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Omission, OmissionReason, Outcome, Reason, Status
from workers.supply.model import Bill, Package, without_usable_manifest

UPDATE_ADVICE = "run `orchestrate tools update-db`"
NO_DATABASE = Outcome(
    status=Status.SKIPPED_OFFLINE, reason=Reason.DATABASE_ABSENT, detail=f"no local advisory database; {UPDATE_ADVICE}"
)
_NAMES_SHOWN = 5


@frozen(kw_only=True)
class Advisory:
    ids: Sequence[str]
    summary: str
    rating: str
    """Low, medium, high or critical, or empty."""
    fixed_in: Sequence[str]


def advisory_finding(package: Package, advisory: Advisory) -> Finding:
    ids = sorted(set(advisory.ids), key=lambda name: (not name.startswith("CVE-"), name))
    malicious = any(name.startswith("MAL-") for name in ids)
    title = f"{package} is affected by {ids[0]}"
    if summary := one_line(advisory.summary, 160):
        title += f": {summary}"
    rated = f"Rated {advisory.rating.lower()}" if advisory.rating else "Not rated"
    use = " It is needed for development only." if package.dev else ""
    if malicious:
        fix = "Remove it, and replace every credential that a machine which installed it could read."
    elif advisory.fixed_in:
        fix = f"Upgrade {package.name}; it is fixed in {', '.join(dict.fromkeys(advisory.fixed_in))}."
    else:
        fix = "No fixed version is recorded; avoid the affected feature, or replace the package."
    return Finding(
        title=title,
        severity=Severity.BLOCKER if malicious else _severity(advisory.rating.lower(), package),
        claim_class=ids[0],
        cwe="CWE-506" if malicious else "CWE-1395",
        file=package.file or None,
        line=package.line,
        evidence=f"{rated}; listed as {', '.join(ids)}.{use}",
        fix=fix,
    )


def _severity(rating: str, package: Package) -> Severity:
    if rating in ("low", "negligible"):
        return Severity.NOTE
    return Severity.BLOCKER if rating in ("high", "critical") and not package.dev else Severity.NON_BLOCKING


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


def comparison_outcome(
    bill: Bill, *, compared: Sequence[Package], findings: Iterable[Finding], gaps: Sequence[Omission], database: Path
) -> Outcome:
    """The job's outcome. If nothing was compared and something was left out, it has not completed."""
    omitted = (*gaps, *_unpinned(bill.packages))
    if omitted and not compared:
        lacking = [gap for gap in gaps if gap.reason is OmissionReason.NO_DATABASE]
        first = (lacking or omitted)[0]
        detail = f"nothing was compared with advisories ({first.file}: {first.detail})"
        outcome = Outcome(omitted=omitted)
        return (
            evolve(NO_DATABASE, detail=detail, omitted=omitted) if lacking else without_usable_manifest(outcome, detail)
        )
    day = datetime.fromtimestamp(database.stat().st_mtime, UTC).date()
    summary = f"{counted(len(by_release(compared)), 'release')} compared with advisories fetched on {day}."
    return Outcome(findings=tuple(dict.fromkeys(findings)), omitted=omitted, summary=summary)


def _unpinned(packages: Iterable[Package]) -> Iterator[Omission]:
    names = defaultdict(list)
    for package in packages:
        if not package.version:
            names[package.file].append(package.name)
    for file, found in names.items():
        detail = f"no exact version to compare for {some(found, _NAMES_SHOWN)}; commit a lock file"
        yield Omission(file=file, reason=OmissionReason.UNREVIEWED, detail=detail)
