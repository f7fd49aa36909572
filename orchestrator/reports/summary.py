"""What the run came to as labelled lines that every format for people shares."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from orchestrator.ledger.issue import BaselineState
from orchestrator.reports import fix_text, scope
from orchestrator.reports.model import HaltReason, ReportData, ReviewerResult, Verdict
from orchestrator.reports.verdict import failing
from orchestrator.reports.wording import Fact, change_of_severity, place
from sandbox.base.text import counted, dollars
from workers.contract.finding import Judgement, Severity, State

_Key = TypeVar("_Key")

_MOST_LOWERED = 10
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


def headline(report: ReportData) -> str:
    """What follows the verdict on its line: why it is what it is, and how far it goes."""
    return "; ".join([_cause(report), *scope.extent(report)])


def _cause(report: ReportData) -> str:
    if report.fixes:
        return fix_text.tally(report)
    if report.targets:
        by_verdict = breakdown(Counter(target.verdict for target in report.targets), reversed(Verdict))
        return f"{counted(len(report.targets), 'target')}: {by_verdict}"
    count = len(failing(report.issues, report.fail_on))
    noun = "new issue" if report.base or any(issue.baseline for issue in report.issues) else "open issue"
    found = f"{counted(count, noun)} at or above {report.fail_on}"
    match report.verdict:
        case Verdict.UGLY:
            return f"{counted(open_by_severity(report)[Severity.UGLY], 'open UGLY issue')}; do not ship this"
        case Verdict.INCOMPLETE if count:
            return f"not everything was looked at; {found} so far"
        case Verdict.INCOMPLETE:
            return "not everything was looked at, so this is not a pass"
        case Verdict.BAD:
            return _to_fix(report) or (found if count else "the panel ended without converging")
        case Verdict.GOOD:
            return f"no {noun} at or above {report.fail_on}" + ("" if report.phases else " in what was looked at")


def open_by_severity(report: ReportData) -> Counter[Severity]:
    return Counter(issue.severity for issue in report.issues if issue.is_open)


def halt(report: ReportData) -> str:
    if report.halt_reason is None:
        return ""
    when = f" in epoch {epoch}" if (epoch := _last_epoch(report)) else ""
    if report.halt_reason is HaltReason.STALL and (to_fix := _to_fix(report)):
        return f"{to_fix}, after epoch {epoch}"
    return f"{report.halt_reason}{when}: {_to_fix(report) or _HALTS[report.halt_reason]}"


def _to_fix(report: ReportData) -> str:
    """For a panel that has ended with confirmed issues in its way."""
    issues = failing(report.issues, report.fail_on)
    confirmed = sum(bool(issue.ruling and issue.ruling.ruling is Judgement.CONFIRMED) for issue in issues)
    if not confirmed or report.halt_reason not in (HaltReason.STALL, HaltReason.EPOCH):
        return ""
    unconfirmed = f", and {len(issues) - confirmed:,} unconfirmed" if confirmed < len(issues) else ""
    return f"{counted(confirmed, 'confirmed issue')} to fix{unconfirmed}"


def vote(reviewer: ReviewerResult) -> str:
    if reviewer.vote:
        return reviewer.vote
    return f"no vote ({scope.describe_status(reviewer.status)}: {scope.describe_reason(reviewer.reason)})"


def review(reviewer: ReviewerResult) -> str:
    said = reviewer.summary if reviewer.vote else reviewer.detail
    return f"{reviewer.persona}: {vote(reviewer)}" + (f" - {said}" if said else "")


def reviewers_to_show(report: ReportData) -> list[ReviewerResult]:
    """The last epoch's reviewers, and each earlier one that gave no vote."""
    last = _last_epoch(report)
    return [reviewer for reviewer in report.reviewers if reviewer.epoch == last or not reviewer.vote]


def facts(report: ReportData) -> list[Fact]:
    """The lines under the verdict."""
    lines = [
        ("Issues", "" if report.fixes else _issues(report)),
        *_lowered(report),
        ("Baseline", "" if report.fixes else _baseline(report)),
        *(("Incomplete", gap) for gap in report.incomplete),
        *scope.phase_facts(report),
        *_batch_scope(report),
        ("Out of scope", "whatever the tools behind the input files did not look at" if report.kind == "merge" else ""),
        *scope.file_facts(report),
        *(("SBOM", path) for job in report.jobs for path in job.artifacts if path.endswith(".cdx.json")),
        ("Isolation", _ISOLATIONS.get(report.isolation or "", report.isolation or "")),
        *(("Notice", notice) for notice in report.notices),
        ("Spend", spend(report)),
        ("Continue", f"orchestrate resume {report.run_id}" if report.resumable else ""),
    ]
    return [(label, text) for label, text in lines if text]


def spend(report: ReportData) -> str:
    usage = report.usage
    parts = [duration(report.seconds)] if report.seconds else []
    if usage.tokens or usage.cost_usd:
        estimated = f" ({usage.estimated_tokens:,} of them estimated)" if usage.estimated_tokens else ""
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out{estimated}")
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


def breakdown(counts: Counter[_Key], order: Iterable[_Key]) -> str:
    """`2 BLOCKER, 1,200 NOTE`, without the keys that count zero."""
    return ", ".join(f"{counts[key]:,} {key}" for key in order if counts[key])


def _last_epoch(report: ReportData) -> int:
    return max((reviewer.epoch for reviewer in report.reviewers), default=0)


def _issues(report: ReportData) -> str:
    if report.targets:
        total = sum(target.open_issues for target in report.targets)
        counts = sum((Counter(each.figures.by_severity) for each in report.targets if each.figures), Counter[str]())
        split = f" ({breakdown(counts, (severity.value for severity in reversed(Severity)))})" if counts else ""
        return f"{total:,} open{split}; `orchestrate report {report.run_id}-N` shows those of target N"
    severities = open_by_severity(report)
    opened = f"{severities.total():,} open ({breakdown(severities, reversed(Severity))})"
    closed = breakdown(Counter(issue.state for issue in report.issues if not issue.is_open), State)
    return ", ".join(filter(None, (opened if severities else "none open", closed)))


def _lowered(report: ReportData) -> Iterator[Fact]:
    """The issues that would fail the run but for a ruling on their severity. As NOTEs they might not be shown."""
    lowered = [
        issue
        for issue in report.issues
        if issue.is_open and issue.severity < report.fail_on <= (issue.original_severity or issue.severity)
    ]
    for issue in lowered[:_MOST_LOWERED]:
        yield "Re-rated", f"{place(issue) or issue.id} {change_of_severity(issue)}"
    if len(lowered) > _MOST_LOWERED:
        yield "Re-rated", f"and {len(lowered) - _MOST_LOWERED:,} more in --format json"


def _baseline(report: ReportData) -> str:
    if compared := [each.figures for each in report.targets if each.figures and each.figures.new is not None]:
        return f"{sum(each.new or 0 for each in compared):,} new, {sum(each.fixed or 0 for each in compared):,} fixed"
    states = Counter(issue.baseline for issue in (*report.issues, *report.vanished) if issue.baseline)
    counts = ", ".join(f"{states[state]:,} {state}" for state in BaselineState) if states else ""
    return f"{counts}; the persisting ones are in --format json" if len(report.listed) < len(report.issues) else counts


def _batch_scope(report: ReportData) -> Iterator[Fact]:
    if report.targets:
        if not report.agent:
            yield "Not run", "the guided phases had no model; enable with --agent claude"
        yield "Out of scope", "each target's own report names the phases and files that it left out"
