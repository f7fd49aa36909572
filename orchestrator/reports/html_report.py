"""One self-contained page. Issues travel as JSON and are drawn on demand, so 10,000 of them open at once."""

import base64
import hashlib
import json
import os
import re
import shlex
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from orchestrator import __version__
from orchestrator.ledger.issue import Issue
from orchestrator.reports import batch_summary, scope, summary, text, wording
from orchestrator.reports.model import Coverage, LanguageCoverage, ReportData, Verdict
from orchestrator.reports.wording import Fact
from sandbox.base.text import counted, one_line, printable
from workers.contract.finding import Finding, Severity, State, TraceStep
from workers.contract.outcome import Status, Usage

_SCRIPTS = ("search.js", "issue.js", "targets.js", "report.js")
_WARNINGS = ("Incomplete", "Not analysed", "Not read", "Re-rated")
"""The facts that stand beside the verdict, since they qualify it."""
_MOST_LANGUAGES = 6


class _Bar(NamedTuple):
    """A language's stretch of the picture of what was analysed, in percent."""

    name: str
    caption: str
    start: float
    width: float
    read: float


def render(report: ReportData) -> str:
    environment = jinja2.Environment(
        autoescape=True, finalize=_finalized, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["prose"] = _prose
    environment.filters["link"] = _link
    style, script = _asset("report.css"), "\n".join(map(_asset, _SCRIPTS))
    facts = summary.facts(report)
    jobs = sorted((job for job in report.jobs if job.seconds or job.cached), key=lambda job: job.started)
    statuses = Counter(phase.status for phase in report.phases)
    return environment.from_string(_asset("report.html")).render(
        report=report,
        version=__version__,
        batch=batch_summary,
        scope=scope,
        summary=summary,
        wording=wording,
        style=Markup(style),
        script=Markup(script),
        policy=_content_security_policy(style=style, script=script),
        issues=_json_for_script([_issue(issue) for issue in _in_order(report)]),
        without_script=text.render(report),
        facts=facts,
        warnings=[(label, line) for label, line in facts if label in _WARNINGS],
        languages=_languages(report.coverage),
        tiles=_tiles(report),
        statuses={status: statuses[status] for status in Status if statuses[status]},
        reviewed=report.coverage.files if report.kind == "panel" else (),
        omitted=sorted(report.coverage.omitted, key=lambda omission: not omission.reason.is_gap),
        jobs=jobs,
        spenders=_spenders(report),
        span=max((job.started + job.seconds for job in jobs), default=0) or 1,
    )


def _in_order(report: ReportData) -> list[Issue]:
    """In the audit of a change, what it brings comes before any old issue."""
    listed = {issue.id for issue in report.listed}
    return sorted(wording.worst_first(report.issues), key=lambda issue: (not issue.is_open, issue.id not in listed))


def _languages(coverage: Coverage) -> list[_Bar]:
    rows = [row for row in coverage.languages if row.lines]
    if len(rows) > _MOST_LANGUAGES:
        rest = rows[_MOST_LANGUAGES - 1 :]
        sums = {
            name: sum(getattr(row, name) for row in rest)
            for name in ("files", "lines", "analysed_lines", "reviewed_lines")
        }
        rows[_MOST_LANGUAGES - 1 :] = [LanguageCoverage(language=f"{len(rest)} others", **sums)]
    bars, start = [], 0.0
    for row in rows:
        caption = f"{counted(row.lines, 'line')}, {scope.percent(row.analysed_lines, row.lines)} analysed"
        if row.reviewed_lines:
            caption += f", {scope.percent(row.reviewed_lines, row.lines)} given to the model"
        width, read = 100 * row.lines / coverage.source_lines, max(row.analysed_lines, row.reviewed_lines)
        bars.append(_Bar(row.language, caption, round(start, 2), round(width, 2), round(100 * read / row.lines, 2)))
        start += width
    return bars


def _spenders(report: ReportData) -> list[tuple[str, Usage]]:
    """The targets of a batch, or else the jobs, that cost something."""
    usages = [(each.target, each.usage) for each in report.targets] or [(job.id, job.usage) for job in report.jobs]
    return [(name, usage) for name, usage in usages if usage.tokens or usage.cost_usd]


def _tiles(report: ReportData) -> dict[str, int]:
    """The counts beside the verdict."""
    if report.targets:
        return {verdict: sum(each.verdict is verdict for each in report.targets) for verdict in reversed(Verdict)}
    opened = summary.open_by_severity(report)
    return {severity.value: opened[severity] for severity in reversed(Severity)}


def _asset(name: str) -> str:
    return resources.files("orchestrator.reports").joinpath("page", name).read_text(encoding="utf-8")


def _content_security_policy(*, style: str, script: str) -> str:
    """Only our own style and script may run, whatever else finds a way into the page."""
    return f"default-src 'none'; base-uri 'none'; style-src {_hash_of(style)}; script-src {_hash_of(script)}"


def _hash_of(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _finalized(value: object) -> object:
    """Jinja passes every value through this before it escapes it."""
    return _safe_text(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Escaped text, with what stands between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(_safe_text(text)))))


def _link(path: str) -> str:
    """Quoting the colon too, so that no file's name can be taken for a scheme."""
    return Path(path).as_uri() if Path(path).is_absolute() else quote(os.fsencode(path))


def _safe_text(text: str) -> str:
    return printable(text.replace("\r\n", "\n"), multiline=True)


def _json_for_script(value: object) -> Markup:
    """JSON that cannot end the script element around it."""
    return Markup(json.dumps(value, separators=(",", ":")).replace("<", "\\u003c"))


def _issue(issue: Issue) -> dict[str, Any]:
    excerpt, first_line = wording.excerpt(issue)
    return {
        "id": printable(issue.id),
        "title": one_line(issue.title, 1000),
        "severity": issue.severity.value,
        "state": issue.state,
        "baseline": issue.baseline,
        "place": printable(wording.place(issue)),
        "file": printable(issue.file or ""),
        "line": issue.line,
        "rule": printable(wording.rule(issue)),
        "ruling": issue.ruling.ruling if issue.ruling else None,
        "sources": [printable(source) for source in issue.sources],
        "labels": [printable(label) for label in wording.labels(issue)],
        "excerpt": _safe_text(excerpt),
        "excerptLine": first_line,
        "trace": [_step(step) for step in wording.trace(issue)],
        "confidence": wording.confidence(issue),
        "details": _details(issue),
        "members": [_member(finding) for finding in issue.findings],
        "patch": _safe_text(issue.patch.diff) if issue.patch else None,
        "commands": _commands(issue),
    }


def _details(issue: Issue) -> list[Fact]:
    """Evidence may spell out the trace, which the page draws above it."""
    steps = {f"{step.file}:{step.line}: {step.message}" for step in wording.trace(issue)}
    return [
        (label, _safe_text("\n".join(line for line in text.split("\n") if line not in steps) or text))
        for label, text in wording.details(issue)
    ]


def _commands(issue: Issue) -> list[str]:
    """An imported id may be any text, and these go to a shell."""
    name = shlex.quote(printable(issue.id))
    if not issue.is_open:
        return [f'orchestrate triage {name} --as open --reason ""'] if issue.state is State.SUPPRESSED else []
    return [f'orchestrate triage {name} --as false-positive --reason ""', f"orchestrate fix {name}"]


def _step(step: TraceStep) -> list[str]:
    return [printable(f"{step.file}:{step.line}"), one_line(step.message, 1000), _safe_text(step.code or "")]


def _member(finding: Finding) -> list[Fact]:
    kind = (finding.severity.value, finding.state, finding.claim_class, finding.cwe, wording.place(finding))
    lines = (
        (finding.source or "Finding", finding.title),
        ("Reported as", " · ".join(filter(None, kind))),
        ("Confidence", finding.confidence),
        ("Quote", finding.quote),
        ("Why", finding.evidence),
        ("Doubt", finding.doubt),
        ("Fix", finding.fix),
        ("Ruling", wording.ruled(finding.ruling)),
        ("Allowed", finding.suppression),
        ("Notes", "\n".join(finding.notes)),
        ("Ref", finding.ref),
    )
    return [(printable(label), _safe_text(text)) for label, text in lines if text]
