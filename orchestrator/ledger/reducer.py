"""Groups the findings that say the same thing."""

from collections import defaultdict
from collections.abc import Iterable

from workers.finding import Finding


def reduce_findings(findings: Iterable[Finding], links: Iterable[tuple[str, str]] = ()) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.file, finding.line, finding.cwe or finding.title].append(finding)
    return list(groups.values())


def doubtful_pairs(findings: Iterable[Finding], limit: int) -> list[tuple[Finding, Finding]]:
    return []
