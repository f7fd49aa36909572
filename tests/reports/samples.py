"""Reports to render."""

from attrs import evolve

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.ledger.suppressor import SuppressionResult, SuppressionStatus
from orchestrator.reports.model import (
    Coverage,
    HaltReason,
    JobTrace,
    PhaseResult,
    ReviewerResult,
    SignalResult,
    Verdict,
)
from orchestrator.reports.report import Report
from workers.contract.finding import Finding, Judgement, Ruling, Severity, State
from workers.contract.outcome import Omission, OmissionReason, Status, Usage

HOSTILE = (
    "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'><!-- <script> "
    "[click](https://evil.example/) ![i](//evil.example/i) www.evil.example @someone #12 a@evil.example "
    "**bold** ` | {0} \\ \x1b[2J\x1b]8;;x\x07\x9b\u202e\udcff\x00\n::error::forged\n# heading\n```\n##[error]forged"
)


def issue(title="SQL built from a request", severity=Severity.BLOCKER, *, also=(), baseline=None, **claim):
    claim = {"source": "ruff", "file": "app/db.py", "line": 12, "cwe": "CWE-89", **claim}
    lead = Finding(title=title, severity=severity, **claim)
    findings = (lead, *(evolve(lead, source=source) for source in also))
    return Issue(
        id=lead.key[:12],
        title=title,
        severity=severity,
        state=lead.state,
        cwe=lead.cwe,
        file=lead.file,
        line=lead.line,
        sources=tuple(finding.source for finding in findings if finding.source),
        findings=findings,
        ruling=lead.ruling,
        baseline=baseline,
    )


def report(*issues, **fields):
    return Report(**{"run_id": "run_1", "kind": "audit", "verdict": Verdict.BAD, "issues": issues, **fields})


def many(count, severity=Severity.BLOCKER):
    return [
        issue(f"Fault number {n}", severity, file=f"pkg/m{n % 700}.py", line=n + 1, evidence="It goes wrong. " * 8)
        for n in range(count)
    ]


def phase(ordinal, skill, status=Status.COMPLETED, reason="selected", **fields):
    return PhaseResult(ordinal=ordinal, skill=skill, group="code", status=status, reason=reason, **fields)


def audit():
    return report(
        issue("Debug mode is on", Severity.NOTE, file="settings.py", line=3, cwe="CWE-489", claim_class="debug"),
        issue(
            also=["ast-grep"],
            baseline=BaselineState.NEW,
            claim_class="S608",
            evidence="The `name` parameter reaches the query unescaped.",
            fix="Pass the name as a bound parameter.",
            quote='cursor.execute(f"SELECT * FROM users WHERE name = {name}")',
            excerpt='def find(name):\n    cursor.execute(f"SELECT * FROM users WHERE name = {name}")\n    return row',
            excerpt_line=11,
        ),
        issue("Weak hash", Severity.NON_BLOCKING, file="a b/é.py", cwe="CWE-327", baseline=BaselineState.PERSISTING),
        issue("Shell call", line=40, cwe="CWE-78", state=State.SUPPRESSED, suppression="allow-comment at app/db.py:40"),
        issue("No rate limit", source="api", file=None, line=None, cwe=None),
        target="shop",
        started_at="2026-01-05T10:00:00+00:00",
        seconds=4.2,
        isolation="bubblewrap",
        notices=("2 values were redacted",),
        phases=(
            phase(1, "threat-model", Status.DEGRADED, "model_plane_unavailable"),
            phase(2, "api-review", Status.DEGRADED, "model_plane_unavailable"),
            phase(21, "semgrep", findings=5),
            phase(22, "codeql", Status.SKIPPED_LICENSE, "license_not_confirmed"),
            phase(30, "payments", Status.NOT_APPLICABLE, "signal_absent:commerce"),
        ),
        signals=(SignalResult(name="web", evidence=("app/views.py imports flask",)),),
        coverage=Coverage(
            files=("app/db.py", "settings.py"),
            omitted=(
                Omission(file="logo.png", reason=OmissionReason.BINARY),
                Omission(file="old.py", reason=OmissionReason.UNPARSABLE, source="ruff"),
            ),
        ),
        vanished=(
            issue("Pickle load", baseline=BaselineState.RESOLVED),
            issue("Open redirect", baseline=BaselineState.UNKNOWN),
        ),
        suppressions=(
            SuppressionResult(rule="S101 in tests/", reason="asserts", status=SuppressionStatus.UNUSED),
            SuppressionResult(rule="S324 in legacy/", reason="until the move", status=SuppressionStatus.EXPIRED),
        ),
        jobs=(
            JobTrace(id="21/ruff", source="ruff", status=Status.COMPLETED, reason="selected", started=0.3, seconds=1.1),
            JobTrace(id="21/ast-grep", source="ast-grep", status=Status.COMPLETED, reason="selected", seconds=4.0),
        ),
    )


def panel():
    confirmed = Ruling(ruling=Judgement.CONFIRMED, reason="no caller holds the lock", by="adjudicator")
    refuted = Ruling(ruling=Judgement.REFUTED, reason="line 9 checks it", by="adjudicator")
    return report(
        issue("Lost update", source="concurrency", also=["critic"], evidence="Two writers race.", ruling=confirmed),
        issue("Invented call", source="critic", doubt="the quote is not in the file", quote="launch()"),
        issue("Null owner", source="critic", state=State.REFUTED, ruling=refuted),
        kind="panel",
        verdict=Verdict.INCOMPLETE,
        halt_reason=HaltReason.EPOCH,
        resumable=True,
        incomplete=("security timed out in the last epoch; raise --timeout",),
        usage=Usage(input_tokens=12_000, output_tokens=800, cost_usd=0.42),
        reviewers=(
            ReviewerResult(epoch=1, persona="critic", status=Status.FAILED, reason="invalid_reply"),
            ReviewerResult(epoch=2, persona="critic", status=Status.COMPLETED, reason="selected", vote="NO"),
            ReviewerResult(epoch=2, persona="security", status=Status.FAILED, reason="timeout", detail="no reply"),
        ),
    )


def hostile(text=HOSTILE):
    """`text` in every place that a target, a model or an imported file can write to."""
    names = ("source", "claim_class", "cwe", "file", "quote", "evidence", "fix", "ref", "excerpt", "suppression")
    claim = {**dict.fromkeys(names, text), "notes": (text,), "extra": {text: text}}
    ruling = Ruling(ruling=Judgement.UNSURE, reason=text, by=text)
    return report(
        issue(text, ruling=ruling, **claim),
        issue(text, doubt=text, line=5, **claim),
        issue(text, state=State.SUPPRESSED, line=6, **claim),
        target=text,
        agent=text,
        incomplete=(text,),
        notices=(text,),
        phases=(phase(1, "a", Status.FAILED, "execution_error", detail=text, summary=text),),
        signals=(SignalResult(name="web", evidence=(text,)),),
        reviewers=(ReviewerResult(epoch=1, persona=text, status=Status.FAILED, reason="timeout", detail=text),),
        coverage=Coverage(files=(text,), omitted=(Omission(file=text, reason=OmissionReason.UNREADABLE, detail=text),)),
        vanished=(issue(text, baseline=BaselineState.UNKNOWN, **claim),),
        suppressions=(SuppressionResult(rule=text, reason=text, status=SuppressionStatus.UNUSED),),
        jobs=(JobTrace(id=text, source=text, status=Status.FAILED, reason="timeout", detail=text),),
    )
