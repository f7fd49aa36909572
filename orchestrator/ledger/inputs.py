"""Files of findings: SARIF, our own reports, arrays of findings and kuang's saved runs."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from orchestrator.ledger.report_labels import label
from orchestrator.ledger.saved import is_report, outcome_of_report, parse_findings, parse_issues
from sandbox.base.files import MEBIBYTE
from sandbox.base.json_files import errors_naming, loads, read_json
from workers.citations.secrecy import without_secrets
from workers.contract.attachments import ExaminedBy, Links
from workers.contract.finding import Finding
from workers.contract.outcome import Outcome, Status
from workers.formats.loose import relative_to
from workers.formats.sarif import read_sarif

EXPECTED = "give SARIF 2.1.0, a JSON report of orchestrate, an array of findings or a saved kuang run"

_LARGEST_FILE = 512 * MEBIBYTE
_KUANG_MARKER = "--- JSON ---"


def read_findings(path: Path, *, root: Path | None = None) -> Outcome:
    """The findings of one file, without secrets. The outcome is failed if what wrote the file did not finish.

    It carries `ExaminedBy`, and `Links` between the findings that a report of ours had in one issue.
    """
    with errors_naming(path):
        return findings_of(read_document(path), root=root)


def findings_of(document: Any, *, root: Path | None = None) -> Outcome:
    """Like `read_findings`, for parsed JSON. What it cannot read raises ValueError."""
    if is_report(document):
        issues = parse_issues(document.get("issues"))
        outcome = outcome_of_report(document, issues)
    else:
        issues = []
        outcome = _foreign_outcome(document, root)
    findings = without_secrets([relative_to(finding, root) for finding in outcome.findings])
    label(findings)
    links = _links(findings, issue_sizes=[len(issue.findings) for issue in issues])
    return evolve(outcome, findings=findings).attach(_examined_by(outcome, findings), links)


def read_document(path: Path) -> Any:
    """What is not JSON raises ValueError."""
    return read_json(path, EXPECTED, limit=_LARGEST_FILE, parse=_parse)


def _parse(text: str) -> Any:
    """JSON, the last JSON block of kuang's output, or JSON Lines."""
    try:
        return loads(text)
    except json.JSONDecodeError as error:
        _, marker, block = f"\n{text}".rpartition(f"\n{_KUANG_MARKER}")
        if marker:
            document, _ = json.JSONDecoder(strict=False).raw_decode(block.strip())
            return document
        if error.msg == "Extra data" and text[0] == "{":
            return _parse_lines(text)
        raise


def _parse_lines(text: str) -> list[Any]:
    entries, decoder = [], json.JSONDecoder(strict=False)
    start = 0
    for line in text.split("\n"):
        try:
            if line.strip():
                entries.append(decoder.decode(line))
        except json.JSONDecodeError as error:
            if not entries:
                raise ValueError("more text follows its JSON; save each document in a file of its own") from error
            raise json.JSONDecodeError(error.msg, text, start + error.pos) from error
        start += len(line) + 1
    return entries


def _foreign_outcome(document: Any, root: Path | None) -> Outcome:
    if isinstance(document, list):
        return Outcome(findings=parse_findings(document))
    if not isinstance(document, dict):
        raise ValueError(f"it holds a single value; {EXPECTED}")
    if "runs" in document or "sarif" in str(document.get("$schema", "")).lower():
        return read_sarif(document, root=root)
    if isinstance(document.get("findings"), list):
        return _wrapped_findings(document)
    if "title" in document and "severity" in document:
        return Outcome(findings=parse_findings([document]))
    raise ValueError(f'it has no "runs" and no array of "findings"; {EXPECTED}')


def _wrapped_findings(document: dict[str, Any]) -> Outcome:
    findings = parse_findings(document["findings"])
    if isinstance(epochs := document.get("epochs"), int) and epochs > 1:
        # kuang does not save the epoch of a finding, so any two of a persona's may be one claim reworded.
        findings = tuple(
            evolve(finding, report=finding.report or f"entry {number}") for number, finding in enumerate(findings, 1)
        )
    outcome = Outcome.failed("it is INCOMPLETE") if document.get("verdict") == "INCOMPLETE" else Outcome()
    return evolve(outcome, findings=findings)


def _links(findings: Sequence[Finding], *, issue_sizes: Sequence[int]) -> Links:
    """Join the first member of each issue to its others. The keys are those after redacting and labelling."""
    links = []
    start = 0
    for size in issue_sizes:
        first, *others = findings[start : start + size]
        links += [(first.key, other.key) for other in others]
        start += size
    return Links(tuple(links))


def _examined_by(outcome: Outcome, findings: Sequence[Finding]) -> ExaminedBy:
    """What the file states and, for every other source that finished, the files that it cites."""
    stated = outcome.attached(ExaminedBy)
    if outcome.status is not Status.COMPLETED:
        return stated
    cited = defaultdict(set)
    for finding in findings:
        if finding.file:
            cited[finding.source or ""].add(finding.file)
    return ExaminedBy({source: sorted(files) for source, files in cited.items()} | dict(stated.examined_by))
