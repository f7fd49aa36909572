"""What the run came to and what it left out, as labelled lines that every format for people shares."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from orchestrator.ledger.issue import BaselineState
from orchestrator.reports.model import HaltReason, PhaseResult, Report, ReviewerResult, Verdict
from sandbox.text import counted, some
from skills_index.catalogue import PHASES
from workers.finding import Severity, State
from workers.outcome import OmissionReason, Reason, Status

_HALTS = {
    HaltReason.ESCALATE_UGLY: "an UGLY issue stopped the run at once",
    HaltReason.CONVERGED: "the whole surface was reviewed and the quorum approved",
    HaltReason.BUDGET: "a budget ran out",
    HaltReason.EPOCH: "the last epoch ended without agreement",
    HaltReason.STALL: "the reviewers stopped making progress",
    HaltReason.ABORTED: "the run was stopped before it finished",
}
_ISOLATIONS = {
    "bubblewrap": "bubblewrap (target read-only, home and other processes hidden, no network for scanners)",
    "landlock": "landlock (the kernel kept the target read-only)",
    "advisory": "advisory (not enforced: workers could write files and reach the network)",
}
_RUN_TARGET_CODE = frozenset(phase.ordinal for phase in PHASES if phase.runs_target_code)
_REMEDIES: dict[str, str] = {
    Reason.TOOL_ABSENT: "; see `orchestrate tools`",
    Reason.DATABASE_ABSENT: "; fetch one with `orchestrate tools update-db`",
    Reason.LICENSE_NOT_CONFIRMED: "; enable with --enable-codeql",
    Reason.TIMEOUT: "; raise --timeout",
}


def headline(report: Report) -> str:
    """Why the verdict is what it is."""
    if report.targets:
        verdicts = Counter(target.verdict for target in report.targets)
        by_verdict = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in reversed(Verdict) if verdicts[verdict])
        return f"{counted(len(report.targets), 'target')}: {by_verdict}"
    failing = [issue for issue in report.issues if issue.is_open and issue.severity >= report.fail_on]
    fresh = [issue for issue in failing if issue.baseline is not BaselineState.PERSISTING]
    noun = "new issue" if any(issue.baseline for issue in report.issues) else "open issue"
    threshold = f"at or above {report.fail_on}"
    match report.verdict:
        case Verdict.UGLY:
            ugly = sum(issue.severity is Severity.UGLY for issue in failing)
            return f"{counted(ugly, 'open UGLY issue')}; do not ship this"
        case Verdict.INCOMPLETE:
            found = f"; {counted(len(fresh), noun)} {threshold} so far" if fresh else ", so this is not a pass"
            return f"not everything was looked at{found}"
        case Verdict.BAD:
            return f"{counted(len(fresh), noun)} {threshold}" if fresh else "the panel ended without converging"
        case Verdict.GOOD:
            return f"no {noun} {threshold} in what was looked at"


def halt(report: Report) -> str:
    if report.halt_reason is None:
        return ""
    epochs = max((reviewer.epoch for reviewer in report.reviewers), default=0)
    return f"{report.halt_reason}{f' in epoch {epochs}' if epochs else ''}: {_HALTS[report.halt_reason]}"


def vote(reviewer: ReviewerResult) -> str:
    if reviewer.vote:
        return reviewer.vote
    return f"no vote ({reviewer.status}, {reviewer.reason})"


def review(reviewer: ReviewerResult) -> str:
    said = reviewer.summary if reviewer.vote else reviewer.detail
    return f"{reviewer.persona}: {vote(reviewer)}" + (f" - {said}" if said else "")


def reviewers_to_show(report: Report) -> list[ReviewerResult]:
    """The last epoch's reviewers, and each earlier one that gave no vote."""
    last = max((reviewer.epoch for reviewer in report.reviewers), default=0)
    return [reviewer for reviewer in report.reviewers if reviewer.epoch == last or not reviewer.vote]


def facts(report: Report) -> list[tuple[str, str]]:
    lines = [
        ("Issues", _issues(report)),
        ("Baseline", _baseline(report)),
        *(("Incomplete", gap) for gap in report.incomplete),
        ("Phases", _phases(report)),
        *_phases_not_run(report),
        *_batch_scope(report),
        ("Files", _files(report)),
        *_omissions(report),
        *(("SBOM", path) for job in report.jobs for path in job.artifacts if path.endswith(".cdx.json")),
        ("Isolation", _ISOLATIONS.get(report.isolation or "", report.isolation or "")),
        *(("Notice", notice) for notice in report.notices),
        ("Spend", spend(report)),
        ("Continue", f"orchestrate resume {report.run_id}" if report.resumable else ""),
    ]
    return [(label, text) for label, text in lines if text]


def spend(report: Report) -> str:
    usage = report.usage
    parts = [duration(report.seconds)] if report.seconds else []
    if usage.tokens or usage.cost_usd:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out")
        parts.append(dollars(usage.cost_usd) if usage.cost_usd else "no cost reported")
    elif report.agent:
        parts.append("no usage reported")
    elif report.kind != "merge":
        parts.append("no model calls")
    if cached := sum(job.cached for job in report.jobs):
        parts.append(f"{counted(cached, 'job')} from the cache")
    return ", ".join(parts)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _issues(report: Report) -> str:
    if report.targets:
        total = sum(target.open_issues for target in report.targets)
        return f"{total:,} open; `orchestrate report {report.run_id}-N` shows those of target N"
    severities = Counter(issue.severity for issue in report.issues if issue.is_open)
    states = Counter(issue.state for issue in report.issues if not issue.is_open)
    by_severity = ", ".join(f"{severities[level]:,} {level}" for level in reversed(Severity) if severities[level])
    opened = f"{severities.total():,} open ({by_severity})" if severities else "none open"
    return ", ".join([opened, *(f"{states[state]:,} {state}" for state in State if states[state])])


def _baseline(report: Report) -> str:
    states = Counter(issue.baseline for issue in (*report.issues, *report.vanished) if issue.baseline)
    return ", ".join(f"{states[state]:,} {state}" for state in BaselineState) if states else ""


def _phases(report: Report) -> str:
    statuses = Counter(phase.status for phase in report.phases)
    by_status = ", ".join(f"{statuses[status]} {status}" for status in Status if statuses[status])
    return f"{len(report.phases)}: {by_status}" if report.phases else ""


def _phases_not_run(report: Report) -> Iterator[tuple[str, str]]:
    groups: defaultdict[tuple[Status, str], list[PhaseResult]] = defaultdict(list)
    for phase in report.phases:
        if phase.status is not Status.COMPLETED:
            groups[phase.status, phase.reason.partition(":")[0]].append(phase)
    if unguided := groups.pop((Status.DEGRADED, Reason.MODEL_PLANE_UNAVAILABLE), None):
        phases = counted(len(unguided), "guided phase")
        yield "Not run", f"{phases} had no model (degraded/model_plane_unavailable); enable with --agent claude"
    for (status, reason), group in groups.items():
        skills_by_remedy = defaultdict(list)
        for phase in group if status is not Status.NOT_APPLICABLE else ():
            skills_by_remedy[_remedy(phase)].append(phase.skill)
        for remedy, skills in skills_by_remedy.items():
            yield "Not run", f"{some(skills, 4)} ({status}/{reason}){remedy}"
    outside = [f"{len(group)} {key[1]}" for key, group in groups.items() if key[0] is Status.NOT_APPLICABLE]
    if outside:
        yield "Out of scope", f"phases: {', '.join(outside)}"


def _batch_scope(report: Report) -> Iterator[tuple[str, str]]:
    if report.targets:
        if not report.agent:
            yield "Not run", "the guided phases had no model; enable with --agent claude"
        yield "Out of scope", "each target's own report names the phases and files that it left out"


def _remedy(phase: PhaseResult) -> str:
    """`orchestrate tools` lists scanners, and knows nothing of what the target's tests need."""
    if phase.detail and phase.status is not Status.FAILED and phase.ordinal in _RUN_TARGET_CODE:
        return f"; {phase.detail}"
    return _REMEDIES.get(phase.reason, "")


def _files(report: Report) -> str:
    looked_at = len(report.coverage.files)
    if report.kind == "audit" and report.agent:
        scanned = f"{looked_at:,} looked at by scanners" if looked_at else "no scanner read any"
        return f"{scanned}; the agent chooses what it reads, and that is not counted"
    return "" if report.kind in ("merge", "batch") and not looked_at else f"{looked_at:,} looked at"


def _omissions(report: Report) -> Iterator[tuple[str, str]]:
    groups: defaultdict[OmissionReason, dict[str, None]] = defaultdict(dict)
    for omission in report.coverage.omitted:
        groups[omission.reason][omission.file] = None
    for reason, files in groups.items():
        if reason.is_gap:
            yield "Not read", f"{counted(len(files), 'file')} {reason}: {some(list(files))}"
    if outside := [f"{len(files):,} {reason}" for reason, files in groups.items() if not reason.is_gap]:
        yield "Out of scope", f"files: {', '.join(outside)}"
