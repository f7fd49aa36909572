"""One finding for each advisory of each release. The report folds those of a release into one issue."""

from collections import defaultdict
from collections.abc import Iterable

from sandbox.base.text import one_line, some
from workers.contract.code_map import CodeMap
from workers.contract.dependency import Dependency, Use
from workers.contract.finding import Finding, Severity
from workers.contract.target import Target
from workers.supply.model import Bill
from workers.supply.names import GO_STANDARD_LIBRARY
from workers.supply.osv_records import Advisory, Match
from workers.supply.usage import ProjectUse, Usage

_MOST_VIA = 10


def findings_of(matches: Iterable[Match], bill: Bill, target: Target, code_map: CodeMap) -> tuple[Finding, ...]:
    by_file = defaultdict(list)
    for package in bill.packages:
        by_file[package.file].append(package)
    projects: dict[str, ProjectUse] = {}
    findings = []
    for match in (match for match in matches if match.advisories):
        package = match.package
        if package.file not in projects:
            projects[package.file] = ProjectUse(by_file[package.file] or [package], target, code_map)
        findings += [_finding(match, each, projects[package.file].usage(package, each)) for each in match.advisories]
    return tuple(dict.fromkeys(findings))


def _finding(match: Match, advisory: Advisory, usage: Usage) -> Finding:
    """Ids and baselines depend on the title and the rule, so those stay as they were released."""
    package = match.package
    ids = sorted(set(advisory.ids), key=lambda name: (not name.startswith("CVE-"), name))
    malicious = any(name.startswith("MAL-") for name in ids)
    title = f"{package} is affected by {ids[0]}"
    if summary := one_line(advisory.summary, 160):
        title += f": {summary}"
    rated = f"Rated {advisory.rating.lower()}" if advisory.rating else "Not rated"
    evidence = (
        f"{rated}; listed as {', '.join(ids)}.",
        usage.reason,
        f"It comes with {some(package.via)}." if package.via else "",
        "go.mod names no toolchain, and this is only the oldest that may build it." if _is_minimum(match) else "",
    )
    manifest, manifest_line = package.declared_at or (None, None)
    return Finding(
        title=title,
        severity=Severity.BLOCKER if malicious else _severity(match, advisory.rating.lower(), usage.use),
        claim_class=ids[0],
        cwe="CWE-506" if malicious else "CWE-1395",
        file=package.file or None,
        line=package.line,
        evidence=" ".join(filter(None, evidence)),
        fix="Remove it, and replace every credential that a machine which installed it could read."
        if malicious
        else _fix(match, advisory),
        dependency=Dependency(
            ecosystem=package.ecosystem,
            name=package.name,
            version=package.version or "",
            advisory_ids=tuple(ids),
            use=usage.use,
            via=package.via[:_MOST_VIA],
            upgrade=match.upgrade if match.unfixed.isdisjoint(ids) and not malicious else None,
            manifest=manifest,
            manifest_line=manifest_line,
        ),
    )


def _is_minimum(match: Match) -> bool:
    return match.package.name == GO_STANDARD_LIBRARY and bool(match.package.wanted)


def _severity(match: Match, rating: str, use: Use) -> Severity:
    if rating in ("low", "negligible") or _is_minimum(match):
        return Severity.NOTE
    is_grave = rating in ("high", "critical")
    if is_grave:
        return Severity.NON_BLOCKING if use is Use.DEVELOPMENT else Severity.BLOCKER
    # Go links only what is imported; elsewhere such a package may be a server, a plug-in or a driver. The code of other
    # modules is not seen, though, so this is too little to lift a BLOCKER.
    is_unlinked = use is Use.NOT_IMPORTED and match.package.ecosystem == "golang"
    return Severity.NOTE if is_unlinked else Severity.NON_BLOCKING


def _fix(match: Match, advisory: Advisory) -> str:
    name = match.package.name
    if match.upgrade and match.unfixed.isdisjoint(advisory.ids):
        return f"Upgrade {name} to {match.upgrade}."
    if advisory.fixed_in and not match.unfixed:
        return f"Upgrade {name}; it is fixed in {', '.join(dict.fromkeys(advisory.fixed_in))}."
    return "No fixed version is recorded; avoid the affected feature, or replace the package."
