"""SARIF 2.1.0: one run with a result for each issue, within the limits of GitHub code scanning."""

import re
import zlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from orchestrator import __version__
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.reports import markup, summary, wording
from orchestrator.reports.json_report import encode
from orchestrator.reports.model import Report, Verdict
from sandbox.text import clipped, counted, one_line, printable
from workers.finding import Finding, Severity, State

MOST_RESULTS = 25_000
MOST_COMPRESSED_BYTES = 9_500_000

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.UGLY: "error", Severity.BLOCKER: "error", Severity.NON_BLOCKING: "warning", Severity.NOTE: "note"}
_SCORES = {Severity.UGLY: "9.5", Severity.BLOCKER: "8.0", Severity.NON_BLOCKING: "5.0", Severity.NOTE: "2.0"}
_BASELINE_STATES = {BaselineState.NEW: "new", BaselineState.PERSISTING: "unchanged"}
_SURROGATES = re.compile(r"(\\\\)|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")

_Json = dict[str, Any]


def render(report: Report) -> str:
    if report.targets:
        runs = ",".join(_without_lone_surrogates(encode(_target_run(part))) for part in report.target_reports)
        return f'{{"$schema":"{_SCHEMA}","version":"2.1.0","runs":[{runs}]}}\n'
    issues = wording.worst_first(report.issues)[:MOST_RESULTS]
    while True:
        text = _without_lone_surrogates(encode(_log(report, issues))) + "\n"
        size = len(zlib.compress(text.encode())) if len(text) > MOST_COMPRESSED_BYTES else 0
        if size <= MOST_COMPRESSED_BYTES or not issues:
            return text
        issues = issues[: int(len(issues) * 0.95 * MOST_COMPRESSED_BYTES / size)]


def _target_run(report: Report) -> _Json:
    """A batch is one run for each target."""
    run: _Json = _log(report, wording.worst_first(report.issues)[:MOST_RESULTS])["runs"][0]
    return run | {"automationDetails": {"id": f"orchestrate/{printable(report.target or '').strip('/')}/"}}


def _without_lone_surrogates(text: str) -> str:
    """Strict parsers refuse the escapes that stand for bytes of a file name, so those are spelled out."""
    return _SURROGATES.sub(lambda found: f"\\{found[2]}" if found[2] else found[0], text) if "\\ud" in text else text


def _log(report: Report, issues: Sequence[Issue]) -> _Json:
    by_rule: dict[str, list[Issue]] = {}
    for issue in issues:
        by_rule.setdefault(_rule_id(issue), []).append(issue)
    indexes = {rule_id: index for index, rule_id in enumerate(by_rule)}
    rules = [_rule(rule_id, group) for rule_id, group in by_rule.items()]
    run = {
        "tool": {"driver": {"name": "orchestrate", "semanticVersion": __version__, "rules": rules}},
        "invocations": [_invocation(report, left_out=len(report.issues) - len(issues))],
        "results": [_result(issue, indexes) for issue in issues],
        "properties": _run_properties(report),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _invocation(report: Report, *, left_out: int) -> _Json:
    notes = [("error", gap) for gap in report.incomplete]
    if left_out:
        notes.append(("warning", f"left out {counted(left_out, 'issue')} to fit GitHub's limits; see --format json"))
    stale = [result for result in report.suppressions if result.status != "used"]
    notes += [("warning", f"{result.status} suppression: {wording.described(result)}") for result in stale]
    notes += [
        ("note", f"{label}: {text}")
        for label, text in summary.facts(report)
        if label in {"Not run", "Not read", "Notice"}
    ]
    return {
        "executionSuccessful": report.verdict is not Verdict.INCOMPLETE and not report.incomplete,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in notes],
    }


def _run_properties(report: Report) -> _Json:
    # Code scanning would open an alert for a result marked `absent`, so vanished issues are not results.
    names = ("id", "title", "severity", "file", "line", "baseline")
    vanished = [{name: getattr(issue, name) for name in names} for issue in report.vanished]
    return {
        "run_id": report.run_id,
        "kind": report.kind,
        "verdict": report.verdict,
        "halt_reason": report.halt_reason,
        "isolation": report.isolation,
        "usage": report.usage,
        "phases": [
            {"ordinal": p.ordinal, "skill": p.skill, "status": p.status, "reason": p.reason} for p in report.phases
        ],
        "vanished": vanished,
        "suppressions": report.suppressions,
    }


def _rule_id(issue: Issue) -> str:
    claim_class = next((finding.claim_class for finding in issue.findings if finding.claim_class), None)
    return re.sub(r"[^\w./:-]+", "-", claim_class or issue.cwe or "").strip("-/")[:200] or "finding"


def _rule(rule_id: str, issues: list[Issue]) -> _Json:
    """GitHub shows a rule's words on each of its alerts, so a rule has only the words that all its issues share."""
    severity = max(issue.severity for issue in issues)
    title = one_line(_shared({issue.title for issue in issues}) or rule_id, 250)
    advice = one_line(_shared({wording.fix(issue) for issue in issues}), 1000)
    advice = advice or "The message of each result gives its evidence, and its fix when one is known."
    cwes = sorted({int(found[1]) for issue in issues if (found := re.fullmatch(r"CWE-(\d{1,6})", issue.cwe or ""))})
    tags = ["security", *(f"external/cwe/cwe-{number:03}" for number in cwes[:9])] if cwes else ["correctness"]
    return {
        "id": rule_id,
        "name": rule_id,
        "shortDescription": _message(title, 250),
        "fullDescription": _message(title, 250),
        "help": {**_message(advice), "markdown": markup.inline(advice)},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {"tags": tags, "security-severity": _SCORES[severity]},
    }


def _shared(texts: set[str]) -> str:
    return texts.pop().strip() if len(texts) == 1 else ""


def _result(issue: Issue, rule_indexes: dict[str, int]) -> _Json:
    rule_id = _rule_id(issue)
    lines = [one_line(issue.title, 500) or rule_id]
    lines += [f"{label}: {one_line(text, 1500)}" for label, text in wording.details(issue)]
    result = {
        "ruleId": rule_id,
        "ruleIndex": rule_indexes[rule_id],
        "level": _LEVELS[issue.severity],
        "message": _message("\n".join(lines), 8000),
        "locations": [{"physicalLocation": _location(issue)}],
        "partialFingerprints": {"orchestrateIssue/v1": issue.id},
        "properties": _properties(issue),
    }
    if issue.baseline in _BASELINE_STATES:
        result["baselineState"] = _BASELINE_STATES[issue.baseline]
    if not issue.is_open:
        result["suppressions"] = [_suppression(issue)]
    return result


def _suppression(issue: Issue) -> _Json:
    reason = wording.closure(issue) or issue.state
    in_source = issue.state is State.SUPPRESSED and reason.startswith("allow-comment")
    kind = "inSource" if in_source else "external"
    return {"kind": kind, "status": "accepted", "justification": one_line(reason, 1000)}


def _properties(issue: Issue) -> _Json:
    """What SARIF's own fields can only approximate. `orchestrate merge` reads it back."""
    lead = issue.findings[0] if issue.findings else Finding(title=issue.title, severity=issue.severity)
    return {
        "title": issue.title,
        "severity": issue.severity,
        "security-severity": _SCORES[issue.severity],
        "state": issue.state,
        "cwe": issue.cwe,
        "file": issue.file,
        "line": issue.line,
        "source": lead.source,
        "claim_class": lead.claim_class,
        "anchor": lead.anchor,
        "evidence": clipped(wording.evidence(issue), 4000),
        "fix": clipped(wording.fix(issue), 4000),
        "sources": issue.sources,
        "baseline": issue.baseline,
    }


def _location(issue: Issue) -> _Json:
    """Code scanning refuses a result without a place, so an issue that has none points at the root."""
    line = max(issue.line or 1, 1)
    region: _Json = {"startLine": line}
    here = [finding for finding in issue.findings if (finding.file, finding.line) == (issue.file, line)]
    if here and (here[0].end_line or 0) > line:
        region["endLine"] = here[0].end_line
    if here and here[0].quote and not here[0].doubt:
        region["snippet"] = {"text": printable(clipped(here[0].quote, 1000), multiline=True)}
    return {"artifactLocation": {"uri": _uri(issue.file or "."), "uriBaseId": "%SRCROOT%"}, "region": region}


def _uri(path: str) -> str:
    try:
        return quote(path, errors="surrogateescape")
    except UnicodeEncodeError:
        return quote(path, errors="backslashreplace")


def _message(text: str, limit: int = 1000) -> _Json:
    """In a SARIF message `[a](b)` is a link and `{0}` a placeholder."""
    text = printable(clipped(text, limit), multiline=True)
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    if re.search(r"\{\d+\}", text):
        text = text.replace("{", "{{").replace("}", "}}")
    return {"text": text}
