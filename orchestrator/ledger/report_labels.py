"""The `report` of a finding that came from an input file: its name, `@`, and a hash of what the report holds.

Two files thus count as two reports even when one source wrote both, and a file that is given twice counts as one.
"""

from collections import defaultdict
from collections.abc import Sequence

from workers.contract.finding import Finding
from workers.contract.records import text_digest


def label(findings: Sequence[Finding]) -> None:
    """In place, so only for findings that have just been parsed. Copying each would cost half as much as parsing it."""
    listed_by = defaultdict(set)
    for finding in findings:
        listed_by[finding.report].add(f"{finding.source} {finding.file} {finding.line} {finding.title}")
    labels = {}
    for report, listed in listed_by.items():
        content = text_digest("\n".join(sorted(listed)), 8)
        labels[report] = f"{report_name(report)}@{content}"
    for finding, text in [(finding, labels[finding.report]) for finding in findings]:
        object.__setattr__(finding, "report", text)


def report_name(report: str | None) -> str:
    """Without the hash."""
    return (report or "").partition("@")[0]


def is_imported(finding: Finding) -> bool:
    return "@" in (finding.report or "")
