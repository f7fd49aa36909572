"""Files of findings: SARIF, our own reports, arrays of findings and kuang's saved runs."""

import contextlib
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from orchestrator.ledger.saved import is_report, parse_members, read_report
from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE, read_user_text
from workers.finding import Finding
from workers.formats.loose import relative_to
from workers.formats.sarif import read_sarif
from workers.outcome import Outcome, Reason, Status
from workers.secrecy import without_secrets

_LARGEST_INPUT = 512 * MEBIBYTE
_KUANG_MARKER = "--- JSON ---"
_EXPECTED = "give SARIF 2.1.0, a JSON report of orchestrate, an array of findings or a saved kuang run"


def read_findings(path: Path, *, root: Path | None = None) -> Outcome:
    """The findings of one file, without secrets. The outcome is failed if what wrote the file did not finish.

    `data["examined_by"]` maps each source to the files that it is known to have looked at, and `data["links"]`
    pairs the keys of the findings that a report of ours had in one issue.
    """
    with blaming(path):
        return findings_of(read_document(path), root=root)


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    except RecursionError as error:
        raise UsageError(f"cannot read {path}: it is nested too deeply; {_EXPECTED}") from error


def read_document(path: Path) -> Any:
    text = read_user_text(path, limit=_LARGEST_INPUT).lstrip("\ufeff").rstrip("\x1a\0").strip()
    if text.startswith("```") and text.endswith("```"):
        text = text.partition("\n")[2].rstrip("`").strip()
    if not text:
        raise ValueError("it is empty; check that the tool that wrote it finished, and write [] for no findings")
    try:
        return _parse(text)
    except json.JSONDecodeError as error:
        if text[0] not in "[{":
            raise ValueError(f"it is not JSON; {_EXPECTED}") from error
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is not valid JSON ({cause}); repair it or write it again") from error


def findings_of(document: Any, *, root: Path | None = None) -> Outcome:
    outcome, sizes = _by_kind(document, root)
    findings = _labelled(without_secrets([relative_to(finding, root) for finding in outcome.findings]))
    links, start = [], 0
    for size in sizes:
        links += [[findings[start].key, other.key] for other in findings[start + 1 : start + size]]
        start += size
    examined_by = outcome.data.get("examined_by", {})
    if outcome.status is Status.COMPLETED:
        cited = defaultdict(set)
        for finding in findings:
            if finding.file and finding.source not in examined_by:
                cited[finding.source or ""].add(finding.file)
        examined_by = {source: sorted(files) for source, files in cited.items()} | examined_by
    return evolve(outcome, findings=findings, data={"examined_by": examined_by, "links": links})


def _parse(text: str) -> Any:
    """JSON, the last JSON block of kuang's output, or JSON Lines."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        _, marker, block = f"\n{text}".rpartition(f"\n{_KUANG_MARKER}")
        if marker:
            return json.JSONDecoder(strict=False).raw_decode(block.strip())[0]
        if error.msg == "Extra data" and text[0] == "{":
            with contextlib.suppress(json.JSONDecodeError):
                return [json.loads(line) for line in text.split("\n") if line.strip()]
        raise


def _by_kind(document: Any, root: Path | None) -> tuple[Outcome, Sequence[int]]:
    """The outcome, and how many of its findings stood in each issue of a report."""
    if isinstance(document, list):
        return Outcome(findings=parse_members(document)), ()
    if not isinstance(document, dict):
        raise ValueError(f"it holds a single value; {_EXPECTED}")
    if is_report(document):
        return read_report(document)
    if "runs" in document or "sarif" in str(document.get("$schema", "")).lower():
        return read_sarif(document, root=root), ()
    if isinstance(document.get("findings"), list):
        return _wrapped_findings(document), ()
    if "title" in document and "severity" in document:
        return Outcome(findings=parse_members([document])), ()
    raise ValueError(f'it has no "runs", "issues" or "findings"; {_EXPECTED}')


def _wrapped_findings(document: dict[str, Any]) -> Outcome:
    findings = parse_members(document["findings"])
    if isinstance(epochs := document.get("epochs"), int) and epochs > 1:
        # kuang does not save the epoch of a finding, so any two of a persona's may be one claim reworded.
        findings = tuple(evolve(f, report=f.report or f"entry {n}") for n, f in enumerate(findings, 1))
    if document.get("verdict") == "INCOMPLETE":
        return Outcome(
            status=Status.FAILED, reason=Reason.EXECUTION_ERROR, detail="it is INCOMPLETE", findings=findings
        )
    return Outcome(findings=findings)


def _labelled(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Name each report after what it holds: two files never share a name, and neither order nor path matters."""
    claims = defaultdict(list)
    for finding in findings:
        claims[finding.report].append(f"{finding.source} {finding.file} {finding.line} {finding.title}")
    labels = {}
    for report, listed in claims.items():
        content = hashlib.sha256("\n".join(sorted(set(listed))).encode(errors="replace")).hexdigest()[:8]
        labels[report] = f"{(report or '').partition('@')[0]}@{content}"
    return tuple(evolve(finding, report=labels[finding.report]) for finding in findings)
