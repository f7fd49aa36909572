"""Findings and issues as a saved report holds them, with their states and rulings."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from attrs import evolve

from orchestrator.ledger.consensus import issue_of
from orchestrator.ledger.folding import is_folded, places_of
from orchestrator.ledger.issue import BaselineState, Issue
from workers.contract.attachments import ExaminedBy
from workers.contract.finding import Finding, Judgement, Ruling, Severity, State
from workers.contract.outcome import Omission, OmissionReason, Outcome, Status
from workers.formats.json_node import Node
from workers.formats.loose import parse_finding
from workers.formats.sarif.run import dependency_of, site_of

REPORT_SCHEMA = "orchestrate.report/1"

# The fields that `parse_finding` never reads, since a reviewer must not set them, and so leaves in `extra`.
_TEXT_FIELDS = ("anchor", "shape", "value_hash", "excerpt", "doubt", "suppression")
_NUMBER_FIELDS = ("excerpt_line", "allowed_at")
_SAVED_KEYS = frozenset(
    {
        *_TEXT_FIELDS,
        *_NUMBER_FIELDS,
        "notes",
        "sites",
        "dependency",
        "state",
        "ruling",
        "extra",
        "open",
    }
)


def is_report(document: Any) -> bool:
    """Whether it is a JSON report of ours, even one cut down to its issues. One we cannot read raises ValueError."""
    report = Node(document)
    schema = report["schema"].text
    if schema.startswith("orchestrate.report/") and schema != REPORT_SCHEMA:
        raise ValueError(f"it is a report in the format {schema}; upgrade orchestrate to read it")
    if schema == REPORT_SCHEMA and report["kind"].word == "batch":
        raise ValueError(
            "it is the summary of a batch, which holds no issues; give the report of each target, "
            "from `orchestrate report RUN_ID-N --format json`"
        )
    if schema == REPORT_SCHEMA:
        return True
    if not isinstance(document, dict) or "issues" not in document:
        return False
    return "verdict" in document or bool(report["issues"][0]["findings"])


def parse_findings(entries: Sequence[Any]) -> tuple[Finding, ...]:
    findings = []
    for number, entry in enumerate(entries, 1):
        try:
            findings.append(_restored(parse_finding(entry)))
        except ValueError as error:
            raise ValueError(f"finding {number}: {error}; correct or remove it") from error
    return tuple(findings)


def parse_issues(entries: object) -> list[Issue]:
    if not Node(entries).is_array_of_objects:
        raise ValueError('its "issues" is not an array of objects; write the report again with --format json')
    issues = []
    for number, entry in enumerate(Node(entries), 1):
        try:
            issues += _issues(entry)
        except ValueError as error:
            raise ValueError(f"issue {number}, {error}") from error
    return issues


def known_issues(document: dict[str, Any]) -> list[Issue]:
    """The report's issues, and those of its own baseline that vanished without proof of a fix."""
    unproved = [entry.value for entry in Node(document)["vanished"] if entry["baseline"].word == BaselineState.UNKNOWN]
    return parse_issues(document.get("issues")) + parse_issues(unproved)


def first_seen(document: dict[str, Any], issues: Sequence[Issue]) -> dict[str, str]:
    """By id, the day that the report gives, or else its own. An issue that was fixed starts again if it comes back."""
    report, days = Node(document), {}
    for issue in issues:
        if issue.state is not State.RESOLVED:
            with contextlib.suppress(ValueError):
                day = report["first_seen"][issue.id].text or report["started_at"].text[:10]
                days[issue.id] = date.fromisoformat(day).isoformat()
    return days


def outcome_of_report(document: dict[str, Any], issues: Sequence[Issue]) -> Outcome:
    """The members of the report's issues, in their order, with its coverage and its gaps."""
    report = Node(document)
    outcome = Outcome()
    gaps = "; ".join(gap.text for gap in report["incomplete"])
    if report["incomplete"] or report["verdict"].word == "incomplete":
        outcome = Outcome.failed(f"the report is INCOMPLETE ({gaps or 'no cause given'})")
    examined = tuple(file.text for file in report["coverage"]["files"])
    omitted = tuple(filter(None, map(_omission, report["coverage"]["omitted"])))
    read_by_all = sorted(set(examined) - {omission.file for omission in omitted})
    return evolve(
        outcome,
        findings=tuple(member for issue in issues for member in issue.findings),
        examined=examined,
        omitted=omitted,
    ).attach(ExaminedBy(dict.fromkeys(_sources_that_finished(report), read_by_all) if read_by_all else {}))


def _sources_that_finished(report: Node) -> list[str]:
    statuses = defaultdict(set)
    for job in report["jobs"]:
        statuses[job["source"].text].add(job["status"].word)
    return [source for source, seen in statuses.items() if seen == {Status.COMPLETED}]


def _omission(entry: Node) -> Omission | None:
    reason = entry["reason"].member_of(OmissionReason)
    if reason is None:
        return None
    source = entry["source"].text or None
    return Omission(file=entry["file"].text, reason=reason, source=source, detail=entry["detail"].text)


def _issues(entry: Node) -> list[Issue]:
    """Whoever edits a report closes the issue, not each of its members."""
    members = parse_findings([member.value for member in entry["findings"]] or [entry.value])
    state = entry["state"].member_of(State)
    if state and all(member.state is not state for member in members):
        members = tuple(evolve(member, state=state) for member in members)
    if entry["fix"].text and not any(member.fix for member in members):
        members = (evolve(members[0], fix=entry["fix"].text), *members[1:])
    issue = issue_of(members, entry["id"].text)
    # The speaker of a folded issue is its first finding, whichever would be chosen among them all.
    as_saved = evolve(issue, title=members[0].title, findings=members)
    return places_of(as_saved) if is_folded(as_saved) else [issue]


def _restored(finding: Finding) -> Finding:
    """Move the fields that only a saved finding has out of `extra` and into their places."""
    if _SAVED_KEYS.isdisjoint(finding.extra):
        return finding
    saved = Node(dict(finding.extra))
    fields: dict[str, Any] = {name: saved[name].value for name in _TEXT_FIELDS if isinstance(saved[name].value, str)}
    fields |= {name: saved[name].number for name in _NUMBER_FIELDS if saved[name].number}
    if isinstance(saved["notes"].value, list):
        fields["notes"] = (*(note.text for note in saved["notes"]), *finding.notes)
    if saved["sites"].is_array_of_objects and all(site["file"].text for site in saved["sites"]):
        fields["sites"] = tuple(map(site_of, saved["sites"]))
    # A caller's own key of this name stays in `extra`.
    if dependency := dependency_of(saved["dependency"]):
        fields["dependency"] = dependency
    if state := saved["state"].member_of(State):
        fields["state"] = state
    elif saved["open"].value is False:
        fields["state"] = State.RESOLVED
    ruling = saved["ruling"]
    if judgement := ruling["ruling"].member_of(Judgement):
        fields["ruling"] = Ruling(
            ruling=judgement,
            reason=ruling["reason"].text,
            by=ruling["by"].text,
            severity=Severity.__members__.get(ruling["severity"].text),
            duplicate_of=ruling["duplicate_of"].text or None,
        )
    extra = {key: value for key, value in finding.extra.items() if key not in fields}
    if isinstance(extra.get("extra"), dict):
        clashing_keys = extra.pop("extra")
        extra |= clashing_keys
    return evolve(finding, **fields, extra=extra)
