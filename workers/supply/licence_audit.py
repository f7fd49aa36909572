"""Weighs the licences in a bill against the project's own."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sandbox.base.text import counted
from workers.contract.finding import Finding, Severity
from workers.supply.licences import Family, family_of
from workers.supply.model import Package

_NAMES_SHOWN = 30
_CONSEQUENCES = {
    Family.WEAK_COPYLEFT: "Changes to this component must be shared when it is distributed.",
    Family.STRONG_COPYLEFT: "A distributed work that includes it must carry the same terms.",
    Family.NETWORK_COPYLEFT: "Even those who only use the work over a network are owed its source.",
    Family.RESTRICTED: "Some uses are forbidden, or need a contract.",
}
_OPENINGS = {
    "AGPL": r"gnu affero general public license",
    "LGPL": r"gnu (?:lesser|library) general public license",
    "GPL": r"gnu general public license",
    "MPL": r"mozilla public license",
    "Apache": r"apache license",
    "MIT": r"permission is hereby granted, free of charge",
    "BSD": r"redistribution and use in source and binary forms",
    "ISC": r"permission to use, copy, modify, and(?:/or)? distribute this software",
}


def licence_of_text(text: str) -> str | None:
    """Licences mention one another, so the one that is named first counts."""
    head = " ".join(text[:2000].lower().split())
    found = [(match.start(), name) for name, opening in _OPENINGS.items() if (match := re.search(opening, head))]
    return min(found)[1] if found else None


def licence_findings(packages: Sequence[Package], own: str | None) -> Iterator[Finding]:
    unknown = []
    for package in packages:
        if (family := family_of(package.licence)) is Family.UNKNOWN:
            unknown.append(package)
        elif family is not Family.PERMISSIVE:
            yield _demanding(package, family, own)
    if unknown:
        yield _unknown(unknown)


def _demanding(package: Package, family: Family, own: str | None) -> Finding:
    matched = family <= family_of(own) < Family.RESTRICTED
    conflicts = family is not Family.WEAK_COPYLEFT and not matched and not package.dev
    use = " It is needed for development only." if package.dev else ""
    return Finding(
        title=f"{package} is under {package.licence} ({family})",
        severity=Severity.NON_BLOCKING if conflicts else Severity.NOTE,
        claim_class=f"licence-{str(family).replace(' ', '-')}",
        file=package.file or None,
        line=package.line,
        evidence=f"{_CONSEQUENCES[family]} The project's own licence is {own or 'unknown'}.{use}",
        fix="Check the terms against the way that the project is shipped; replace the package if they do not fit.",
    )


def _unknown(packages: Sequence[Package]) -> Finding:
    names = list(dict.fromkeys(f"{each} ({each.licence})" if each.licence else str(each) for each in packages))
    file = min((package.file for package in packages), key=lambda path: (path.count("/"), path))
    more = f", and {len(names) - _NAMES_SHOWN:,} more in licences.csv" if len(names) > _NAMES_SHOWN else ""
    return Finding(
        title="Dependencies whose licence is unknown",
        severity=Severity.NOTE,
        claim_class="licence-unknown",
        file=file or None,
        evidence=f"No recognised licence is recorded for {', '.join(names[:_NAMES_SHOWN])}{more}.",
        fix="Install them inside the project (.venv, node_modules) and audit again, or read their licence files.",
    )


def licence_totals(packages: Sequence[Package]) -> str:
    families = Counter({str(package): family_of(package.licence) for package in packages}.values())
    parts = ", ".join(f"{families[family]:,} {family}" for family in sorted(families))
    return f"Licences of {counted(families.total(), 'component')}: {parts}."


def licence_table(packages: Sequence[Package]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(("ecosystem", "name", "version", "licence", "family", "use", "file"))
    for each in packages:
        use = "development" if each.dev else "shipped"
        row = (each.ecosystem, each.name, each.version or "", each.licence or "", family_of(each.licence), use)
        # A spreadsheet would run a cell that begins like a formula.
        writer.writerow(re.sub(r"^(?=[=+-]|@(?![\w.-]+/[\w.-]+$))", "'", str(cell)) for cell in (*row, each.file))
    return table.getvalue()
