"""Findings and issues as a saved report holds them, with their states and rulings."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from orchestrator.ledger.consensus import issue_of
from orchestrator.ledger.issue import Issue
from workers.finding import Finding, Judgement, Ruling, State
from workers.formats.loose import parse_finding
from workers.formats.sarif_node import Node
from workers.outcome import Omission, OmissionReason, Outcome, Reason, Status

_SCHEMA = "orchestrate.report/1"
_TEXTS = ("anchor", "excerpt", "doubt", "suppression")
_NUMBERS = ("excerpt_line", "allowed_at")
_OURS = frozenset({*_TEXTS, *_NUMBERS, "notes", "state", "ruling", "extra", "open"})
_STATES = {state.value: state for state in State}
_JUDGEMENTS = {judgement.value: judgement for judgement in Judgement}
_OMISSIONS = {reason.value: reason for reason in OmissionReason}


def is_report(document: Any) -> bool:
    schema = Node(document)["schema"].text
    if schema.startswith("orchestrate.report/") and schema != _SCHEMA:
        raise ValueError(f"it is a report in the format {schema}; upgrade orchestrate to read it")
    return schema == _SCHEMA or (isinstance(document, dict) and {"issues", "verdict"} <= document.keys())


def parse_members(entries: Sequence[Any]) -> tuple[Finding, ...]:
    members = []
    for number, entry in enumerate(entries, 1):
        try:
            members.append(_restored(parse_finding(entry)))
        except ValueError as error:
            raise ValueError(f"finding {number}: {error}; correct or remove it") from error
    return tuple(members)


def parse_issues(entries: object) -> list[Issue]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError('its "issues" is not an array of objects; write the report again with --format json')
    issues = []
    for number, entry in enumerate(entries, 1):
        try:
            issues.append(_issue(Node(entry)))
        except ValueError as error:
            raise ValueError(f"issue {number}, {error}") from error
    return issues


def read_report(document: dict[str, Any]) -> tuple[Outcome, list[int]]:
    """The outcome, and the size of each issue in the order of the findings."""
    report = Node(document)
    issues = parse_issues(document.get("issues"))
    gaps = [gap.text for gap in report["incomplete"]]
    unfinished = bool(gaps) or report["verdict"].word == "incomplete"
    omitted = tuple(_omission(entry) for entry in report["coverage"]["omitted"] if entry["reason"].word in _OMISSIONS)
    outcome = Outcome(
        status=Status.FAILED if unfinished else Status.COMPLETED,
        reason=Reason.EXECUTION_ERROR if unfinished else Reason.SELECTED,
        detail=f"the report is INCOMPLETE ({'; '.join(gaps) or 'no cause given'})" if unfinished else "",
        findings=tuple(member for issue in issues for member in issue.findings),
        examined=tuple(file.text for file in report["coverage"]["files"]),
        omitted=omitted,
        data={"examined_by": _examined_by(report, omitted)},
    )
    return outcome, [len(issue.findings) for issue in issues]


def _examined_by(report: Node, omitted: Sequence[Omission]) -> dict[str, list[str]]:
    statuses: dict[str, set[str]] = {}
    for job in report["jobs"]:
        statuses.setdefault(job["source"].text, set()).add(job["status"].word)
    files = sorted({file.text for file in report["coverage"]["files"]} - {omission.file for omission in omitted})
    return {source: files for source, seen in statuses.items() if seen == {Status.COMPLETED} and files}


def _omission(entry: Node) -> Omission:
    reason = _OMISSIONS[entry["reason"].word]
    source = entry["source"].text or None
    return Omission(file=entry["file"].text, reason=reason, source=source, detail=entry["detail"].text)


def _issue(entry: Node) -> Issue:
    """Whoever edits a report closes the issue, not each of its members."""
    members = parse_members([member.value for member in entry["findings"]] or [entry.value])
    state = _STATES.get(entry["state"].word)
    if state and all(member.state is not state for member in members):
        members = tuple(evolve(member, state=state) for member in members)
    if entry["fix"].text and not any(member.fix for member in members):
        members = (evolve(members[0], fix=entry["fix"].text), *members[1:])
    return issue_of(members, entry["id"].text)


def _restored(finding: Finding) -> Finding:
    """Take back the fields of ours that `parse_finding` leaves among the unknown keys."""
    if _OURS.isdisjoint(finding.extra):
        return finding
    saved = Node(dict(finding.extra))
    fields: dict[str, Any] = {name: saved[name].value for name in _TEXTS if isinstance(saved[name].value, str)}
    fields |= {name: saved[name].index for name in _NUMBERS if saved[name].index}
    if isinstance(saved["notes"].value, list):
        fields["notes"] = (*(note.text for note in saved["notes"]), *finding.notes)
    if saved["state"].word in _STATES:
        fields["state"] = _STATES[saved["state"].word]
    elif saved["open"].value is False:
        fields["state"] = State.RESOLVED
    if judgement := _JUDGEMENTS.get((ruling := saved["ruling"])["ruling"].word):
        fields["ruling"] = Ruling(ruling=judgement, reason=ruling["reason"].text, by=ruling["by"].text)
    extra = {key: value for key, value in finding.extra.items() if key not in fields}
    if isinstance(extra.get("extra"), dict):
        nested = extra.pop("extra")
        extra |= nested
    return evolve(finding, **fields, extra=extra)
