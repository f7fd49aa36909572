"""SARIF 2.1.0: a run for each target and a result for each issue, within the limits of GitHub code scanning."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from attrs import evolve

from orchestrator import __version__
from orchestrator.ledger.folding import places_of
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.ledger.repositories import Repository
from orchestrator.reports import markup, summary, wording
from orchestrator.reports.json_report import encode
from orchestrator.reports.model import ReportData, Verdict
from orchestrator.reports.verdict import worst
from sandbox.base.text import clipped, counted, one_line, printable
from workers.citations.allow_comments import ALLOW_COMMENT
from workers.contract.finding import Severity, State, TraceStep
from workers.formats.sarif.run import OUR_TOOL

MOST_RUNS = 20
MOST_RESULTS = 25_000
MOST_COMPRESSED_BYTES = 9_500_000

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.UGLY: "error", Severity.BLOCKER: "error", Severity.NON_BLOCKING: "warning", Severity.NOTE: "note"}
_SCORES = {Severity.UGLY: "9.5", Severity.BLOCKER: "8.0", Severity.NON_BLOCKING: "5.0", Severity.NOTE: "2.0"}
_BASELINE_STATES = {BaselineState.NEW: "new", BaselineState.PERSISTING: "unchanged"}
_FACTS_ABOUT_SCOPE = ("Not run", "Not analysed", "Not read", "Notice")
_MOST_CWE_TAGS = 9
"""Code scanning keeps ten tags of a rule, and one of them is `security`."""
_MOST_STEPS = 1000
_SHRINK_MARGIN = 0.95
# Escapes in JSON text. The first two are matched only so that the last cannot begin inside them.
_ESCAPE = re.compile(
    r"\\\\"  # a backslash
    r"|\\ud[89ab]..\\ud[c-f].."  # a pair of surrogates
    r"|(?P<lone>\\ud[89a-f]..)"
)

_Json = dict[str, Any]


def render(report: ReportData) -> str:
    parts = list(report.target_reports)
    if len(parts) > MOST_RUNS:
        parts[MOST_RUNS - 1 :] = [_joined(report, parts[MOST_RUNS - 1 :])]
    runs = [_fitted_run(part, in_batch=True) for part in parts] or [_fitted_run(report)]
    batch = {name: getattr(report, name) for name in ("targets", "recurring_rules", "recurring_packages")}
    properties = f', "properties": {_without_lone_surrogates(encode(batch))}' if report.targets else ""
    return f'{{"$schema": "{_SCHEMA}", "version": "2.1.0", "runs": [{", ".join(runs)}]{properties}}}\n'


def _joined(batch: ReportData, parts: Sequence[ReportData]) -> ReportData:
    """The targets for which no run is left, as one. Their paths and ids are marked, to keep their issues apart."""
    return ReportData(
        run_id=batch.run_id,
        kind=batch.kind,
        target="other-targets",
        verdict=worst(part.verdict for part in parts),
        fail_on=batch.fail_on,
        issues=tuple(
            Repository(part.target or part.run_id).marked(place)
            for part in parts
            for issue in part.issues
            for place in places_of(issue)
        ),
        incomplete=tuple(f"{part.target}: {gap}" for part in parts for gap in part.incomplete),
        notices=tuple(f"this run holds {part.target}: {part.verdict}, {summary.headline(part)}" for part in parts),
    )


def _fitted_run(report: ReportData, *, in_batch: bool = False) -> str:
    """One run as JSON text, with as many of the worst issues as code scanning accepts."""
    # Code scanning tells the runs of one tool apart by this id.
    automation = {"automationDetails": {"id": f"orchestrate/{printable(report.target or '').strip('/')}/"}}
    # Each place is an alert of its own.
    report = evolve(report, issues=tuple(place for issue in report.issues for place in places_of(issue)))
    issues = wording.worst_first(report.issues)[:MOST_RESULTS]
    while True:
        run = _run(report, issues)
        text = _without_lone_surrogates(encode(run | automation if in_batch else run))
        if len(text) <= MOST_COMPRESSED_BYTES or not issues:
            return text
        size = len(zlib.compress(text.encode()))
        if size <= MOST_COMPRESSED_BYTES:
            return text
        issues = issues[: int(len(issues) * _SHRINK_MARGIN * MOST_COMPRESSED_BYTES / size)]


def _without_lone_surrogates(text: str) -> str:
    """Strict parsers refuse the escapes that stand for bytes of a file name, so those are spelled out."""
    if "\\ud" not in text:
        return text
    return _ESCAPE.sub(lambda escape: f"\\{escape[0]}" if escape["lone"] else escape[0], text)


def _run(report: ReportData, issues: Sequence[Issue]) -> _Json:
    """Code scanning ignores `suppressions` and would open an alert, so only open issues are results."""
    by_rule = _by_rule([issue for issue in issues if issue.is_open])
    rule_ids = {id(issue): rule_id for rule_id, group in by_rule.items() for issue in group}
    results = [_result(issue, rule_ids[id(issue)]) for issue in issues if issue.is_open]
    closed = [_result(issue, _rule_id(issue)) for issue in issues if not issue.is_open]
    indexes = {rule_id: index for index, rule_id in enumerate(by_rule)}
    rules = [_rule(rule_id, group) for rule_id, group in by_rule.items()]
    return {
        "tool": {"driver": {"name": OUR_TOOL, "semanticVersion": __version__, "rules": rules}},
        "invocations": [_invocation(report, left_out=len(report.issues) - len(issues))],
        "results": [result | {"ruleIndex": indexes[result["ruleId"]]} for result in results],
        "properties": _run_properties(report) | {"closed": closed},
    }


def _by_rule(worst_first: Sequence[Issue]) -> dict[str, list[Issue]]:
    """Code scanning takes an alert's score from its rule, so the lesser issues of a rule get rules of their own."""
    scores: dict[str, _Json] = {}
    by_rule = defaultdict(list)
    for issue in worst_first:
        rule_id, score = _rule_id(issue), _score(issue)
        if scores.setdefault(rule_id, score) != score:
            rule_id += f"/{issue.severity.lower()}" if score else "/correctness"
        by_rule[rule_id].append(issue)
    return by_rule


def _invocation(report: ReportData, *, left_out: int) -> _Json:
    notes = [("error", gap) for gap in report.incomplete]
    if left_out:
        notes.append(("warning", f"left out {counted(left_out, 'issue')} to fit GitHub's limits; see --format json"))
    stale = [result for result in report.suppressions if result.needs_attention]
    notes += [("warning", f"{result.status} suppression: {wording.suppression_line(result)}") for result in stale]
    notes += [("note", f"{label}: {text}") for label, text in summary.facts(report) if label in _FACTS_ABOUT_SCOPE]
    return {
        "executionSuccessful": report.verdict is not Verdict.INCOMPLETE and not report.incomplete,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in notes],
    }


def _run_properties(report: ReportData) -> _Json:
    return {
        "run_id": report.run_id,
        "kind": report.kind,
        "target": report.target,
        "verdict": report.verdict,
        "headline": summary.headline(report),
        "languages": report.coverage.languages,
        "halt_reason": report.halt_reason,
        "isolation": report.isolation,
        "usage": report.usage,
        "phases": _picked(report.phases, "ordinal", "skill", "status", "reason"),
        # Code scanning would open an alert for a result marked `absent`, so vanished issues are not results.
        "vanished": _picked(report.vanished, "id", "title", "severity", "file", "line", "baseline"),
        "suppressions": report.suppressions,
    }


def _picked(records: Sequence[object], *names: str) -> list[_Json]:
    return [{name: getattr(record, name) for name in names} for record in records]


def _rule_id(issue: Issue) -> str:
    return re.sub(r"[^\w./:-]+", "-", wording.rule(issue)).strip("-/")[:200] or "finding"


def _rule(rule_id: str, issues: list[Issue]) -> _Json:
    """GitHub shows a rule's words on each of its alerts, so a rule has only the words that all its issues share."""
    severity = max(issue.severity for issue in issues)
    description = _message(one_line(_shared({issue.title for issue in issues}) or rule_id, limit=250), limit=250)
    advice = one_line(_shared({wording.fix(issue) for issue in issues}), limit=1000)
    advice = advice or "The message of each result gives its evidence, and its fix when one is known."
    return {
        "id": rule_id,
        "name": rule_id,
        "shortDescription": description,
        "fullDescription": description,
        "help": {**_message(advice), "markdown": markup.inline(advice)},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {"tags": _tags(issues), **_score(issues[0])},
    }


def _score(issue: Issue) -> _Json:
    """Any score makes a security alert, so a fault without a CWE has none."""
    return {"security-severity": _SCORES[issue.severity]} if issue.cwe else {}


def _tags(issues: list[Issue]) -> list[str]:
    cwes = sorted({int(found[1]) for issue in issues if (found := re.fullmatch(r"CWE-(\d{1,6})", issue.cwe or ""))})
    if not cwes:
        return ["correctness"]
    return ["security", *(f"external/cwe/cwe-{number:03}" for number in cwes[:_MOST_CWE_TAGS])]


def _shared(texts: set[str]) -> str:
    return texts.pop().strip() if len(texts) == 1 else ""


def _result(issue: Issue, rule_id: str) -> _Json:
    lines = [one_line(issue.title, limit=500) or rule_id]
    lines += [f"{label}: {one_line(text, limit=1500)}" for label, text in wording.details(issue)]
    result = {
        "ruleId": rule_id,
        "level": _LEVELS[issue.severity],
        "message": _message("\n".join(lines), limit=8000),
        "locations": [{"physicalLocation": _location(issue)}],
        "partialFingerprints": {"orchestrateIssue/v1": issue.id},
        "properties": _properties(issue),
    }
    if trace := wording.trace(issue):
        steps = trace if len(trace) <= _MOST_STEPS else (*trace[: _MOST_STEPS - 1], trace[-1])
        result["codeFlows"] = [{"threadFlows": [{"locations": [{"location": _step(step)} for step in steps]}]}]
    if issue.baseline in _BASELINE_STATES:
        result["baselineState"] = _BASELINE_STATES[issue.baseline]
    if not issue.is_open:
        result["suppressions"] = [_suppression(issue)]
    return result


def _step(step: TraceStep) -> _Json:
    place = {"physicalLocation": _physical_location(step.file, step.line, snippet=step.code)}
    return place | {"message": _message(step.message)} if step.message else place


def _suppression(issue: Issue) -> _Json:
    reason = wording.closure(issue) or issue.state
    in_source = issue.state is State.SUPPRESSED and reason.startswith(ALLOW_COMMENT)
    kind = "inSource" if in_source else "external"
    return {"kind": kind, "status": "accepted", "justification": one_line(reason, limit=1000)}


def _properties(issue: Issue) -> _Json:
    """What SARIF's own fields can only approximate. `orchestrate merge` reads it back."""
    lead = issue.findings[0]
    return {
        "title": issue.title,
        "severity": issue.severity,
        **_score(issue),
        "state": issue.state,
        "confidence": wording.confidence(issue),
        "cwe": issue.cwe,
        "file": issue.file,
        "line": issue.line,
        "source": lead.source,
        "claim_class": lead.claim_class,
        "anchor": lead.anchor,
        "shape": lead.shape,
        "sites": list(dict.fromkeys(site for finding in issue.findings for site in finding.sites)),
        "value_hash": lead.value_hash,
        "evidence": clipped(wording.evidence(issue), limit=4000),
        "fix": clipped(wording.fix(issue), limit=4000),
        "sources": issue.sources,
        "baseline": issue.baseline,
        **({"dependency": lead.dependency} if lead.dependency else {}),
    }


def _location(issue: Issue) -> _Json:
    """Code scanning refuses a result without a place, so an issue that has none points at the root."""
    line = max(issue.line or 1, 1)
    cited = next((finding for finding in issue.findings if (finding.file, finding.line) == (issue.file, line)), None)
    snippet = cited.quote if cited and not cited.doubt else None
    return _physical_location(issue.file or ".", line, end_line=cited.end_line if cited else None, snippet=snippet)


def _physical_location(file: str, line: int, *, end_line: int | None = None, snippet: str | None) -> _Json:
    region: _Json = {"startLine": line}
    if end_line and end_line > line:
        region["endLine"] = end_line
    if snippet:
        region["snippet"] = {"text": printable(clipped(snippet, limit=1000), multiline=True)}
    return {"artifactLocation": {"uri": _uri(file), "uriBaseId": "%SRCROOT%"}, "region": region}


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
