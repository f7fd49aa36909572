"""How far a run went and what it left out, in plain words. The codes for these things stay in JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from orchestrator.reports.model import NO_CODE_RULES, NOT_SCANNED, Coverage, LanguageCoverage, PhaseResult, ReportData
from orchestrator.reports.wording import Fact
from sandbox.base.text import counted, some
from skills_index.catalogue import PHASES, SWEEP, Plane
from workers.contract.outcome import OmissionReason, Reason, Status

_LEAK_SCAN = "secret-scanner"
_DEPENDENCY_SCAN = "dependency-vuln-scan"
_GUIDED = frozenset(phase.ordinal for phase in PHASES if phase.plane is Plane.MODEL)
_RUN_TARGET_CODE = frozenset(phase.ordinal for phase in PHASES if phase.runs_target_code)

_STATUSES: dict[str, str] = {
    Status.NOT_APPLICABLE: "out of scope",
    Status.DEGRADED: "not done in full",
    Status.SKIPPED_LICENSE: "switched off",
    Status.SKIPPED_OFFLINE: "skipped",
    Status.MISSING_SKILL: "without a skill",
}
_REASONS: dict[str, str] = {
    Reason.DESELECTED: "not selected",
    Reason.WHOLE_TARGET_ONLY: "would review the whole target",
    Reason.SIGNAL_ABSENT: "not relevant to this target",
    Reason.POLICY_STATIC_ONLY: "would run the target's code",
    Reason.LICENSE_NOT_CONFIRMED: "its licence has not been accepted",
    Reason.TOOL_ABSENT: "no program for it is installed",
    Reason.DATABASE_ABSENT: "its database is missing",
    Reason.SKILL_BODY_ABSENT: "its skill was not found",
    Reason.MODEL_PLANE_UNAVAILABLE: "no model was given",
    Reason.NO_FINDINGS_TO_PROCESS: "had no findings to work on",
    Reason.NO_TESTS_COLLECTED: "no test was found",
    Reason.EXECUTION_ERROR: "it ended in an error",
    Reason.TIMEOUT: "it timed out",
    Reason.INVALID_REPLY: "the reply was no review",
    Reason.REFUSED: "the model refused",
    Reason.CONTEXT_OVERFLOW: "the review did not fit in the model's context",
    Reason.NOT_REVIEWED: "the reviewer left files unread",
    Reason.RATE_LIMITED: "the provider's rate limit was reached",
    Reason.AGENT_UNAVAILABLE: "the agent was unavailable",
    Reason.BUDGET_EXHAUSTED: "a budget ran out",
    Reason.RUN_STOPPED: "the run was stopped",
    Reason.AWAITING_REPLY: "the run waits for your agent's replies",
}
_REMEDIES: dict[str, str] = {
    Reason.TOOL_ABSENT: "; see `orchestrate tools`",
    Reason.DATABASE_ABSENT: "; add --fetch-advisories, or run `orchestrate tools update-db`",
    Reason.LICENSE_NOT_CONFIRMED: "; enable with --enable-codeql",
    Reason.TIMEOUT: "; raise --timeout",
}
_FILE_REASONS: dict[str, str] = {
    NO_CODE_RULES: "no installed scanner has rules for the language",
    NOT_SCANNED: "the code scan did not run",
    OmissionReason.OVER_LIMIT: "over a scanner's time or memory limit",
    OmissionReason.UNPARSED_LINES: "in part, for lines that could not be parsed",
    OmissionReason.NO_DATABASE: "without a vulnerability database",
}


def describe_status(status: str) -> str:
    return _STATUSES.get(status, str(status))


def describe_reason(reason: str) -> str:
    code, _, signal = reason.partition(":")
    words = _REASONS.get(code, code) + (f" (no sign of {signal})" if signal else "")
    return words.replace("_", " ")


def describe_unread(reason: str) -> str:
    """For the reason of an omission too."""
    return _FILE_REASONS.get(reason) or reason.replace("_", " ")


def percent(part: int, whole: int) -> str:
    """Never 100% unless it is all, and never 0% unless it is nothing."""
    share = 100 * part // whole
    return "under 1%" if part and not share else f"{share}%"


def extent(report: ReportData) -> list[str]:
    """The clauses of an audit's verdict line that say how far it goes."""
    if not report.phases:
        return []
    is_guided = any(phase.ordinal in _GUIDED and phase.status is Status.COMPLETED for phase in report.phases)
    selected = sum(phase.reason != Reason.DESELECTED for phase in report.phases)
    clauses = (
        "with model review" if is_guided else "scanners only",
        f"{selected} of {len(report.phases)} phases selected" if selected < len(report.phases) else "",
        _source_read(report.coverage, is_change=bool(report.base)),
        _dependencies(report),
    )
    return [clause for clause in clauses if clause]


def _source_read(coverage: Coverage, *, is_change: bool) -> str:
    if not coverage.languages:
        return "no source code changed" if is_change else "no source code analysed"
    if not (total := coverage.source_lines):
        files = sum(row.files for row in coverage.languages)
        return f"{files - len(coverage.unread):,} of {counted(files, 'source file')} analysed"
    analysed = sum(row.analysed_lines for row in coverage.languages)
    reviewed = sum(row.reviewed_lines for row in coverage.languages)
    where = " in changed files" if is_change else ""
    share = f"{percent(analysed, total)} of {counted(total, 'source line')}{where} analysed"
    return f"{share} by scanners, {percent(reviewed, total)} given to the model" if reviewed else share


def _dependencies(report: ReportData) -> str:
    if not any(signal.name == "dependencies" and signal.evidence for signal in report.signals):
        return ""
    if not any(phase.skill == _DEPENDENCY_SCAN and phase.status is Status.COMPLETED for phase in report.phases):
        return "dependencies not checked"
    scanners = {job.source for job in report.jobs if job.id.startswith(f"{_ordinal(_DEPENDENCY_SCAN)}.")}
    is_partial = any(each.reason.is_gap and each.source in scanners for each in report.coverage.omitted)
    return "dependencies checked in part" if is_partial else "dependencies checked"


def _ordinal(skill: str) -> int:
    return next(phase.ordinal for phase in PHASES if phase.skill == skill)


def phase_facts(report: ReportData) -> Iterator[Fact]:
    """The counts, then one line for all the phases with one cause and one remedy."""
    if not report.phases:
        return
    statuses = Counter(phase.status for phase in report.phases)
    counts = ", ".join(f"{statuses[status]} {describe_status(status)}" for status in Status if statuses[status])
    yield "Phases", f"{len(report.phases)}: {counts}"
    completed = {phase.skill: phase.summary for phase in report.phases if phase.status is Status.COMPLETED}
    yield "Advisories", completed.get(_DEPENDENCY_SCAN, "").partition("\n")[0]
    if _LEAK_SCAN in completed and any(signal.name == "git" and signal.evidence for signal in report.signals):
        yield "History", completed[_LEAK_SCAN].partition("\n")[0] or "not scanned for secrets; add --history"
    without_model = 0
    skills_by_cause = defaultdict(list)
    out_of_scope: Counter[str] = Counter()
    for phase in report.phases:
        if phase.status is Status.NOT_APPLICABLE:
            out_of_scope[describe_reason(phase.reason.partition(":")[0])] += 1
        elif phase.reason == Reason.MODEL_PLANE_UNAVAILABLE:
            without_model += 1
        elif phase.status is not Status.COMPLETED:
            skills_by_cause[describe_reason(phase.reason) + _remedy(phase)].append(phase.skill)
    if without_model:
        yield "Not run", f"{counted(without_model, 'guided phase')} had no model; enable with --agent claude"
    for cause, skills in skills_by_cause.items():
        yield "Not run", f"{some(skills, 4)}: {cause}"
    if out_of_scope:
        yield "Out of scope", "phases: " + ", ".join(f"{count} {why}" for why, count in out_of_scope.items())


def _remedy(phase: PhaseResult) -> str:
    """The cause of a failure has a line of its own. `orchestrate tools` knows nothing of what tests need."""
    if phase.status is Status.FAILED and phase.reason == Reason.TOOL_ABSENT and phase.ordinal in _RUN_TARGET_CODE:
        return ""
    has_general_remedy = phase.reason in _REMEDIES and phase.ordinal not in _RUN_TARGET_CODE
    if phase.detail and phase.status is not Status.FAILED and not has_general_remedy:
        return f"; {phase.detail}"
    return _REMEDIES.get(phase.reason, "")


def file_facts(report: ReportData) -> Iterator[Fact]:
    coverage = report.coverage
    yield "Source", some([_language(row) for row in coverage.languages], 6)
    yield "Files", _files(report)
    yield "Reviewers", _reads(report)
    unread = defaultdict(list)
    for file in sorted(coverage.unread, key=lambda file: -file.lines):
        unread[file.reason].append(file)
    for reason, files in unread.items():
        languages = some(list(dict.fromkeys(file.language for file in files)), 6)
        what = f"{counted(len(files), 'file')} of {languages} ({describe_unread(reason)})"
        yield "Not analysed", f"{what}: {some([file.file for file in files])}"
    yield from _omissions(coverage)


def _language(row: LanguageCoverage) -> str:
    if not row.lines:
        return f"{row.language} {counted(row.files, 'file')}"
    return f"{row.language} {counted(row.lines, 'line')} ({percent(row.analysed_lines, row.lines)} analysed)"


def _files(report: ReportData) -> str:
    count = len(report.coverage.files)
    if report.kind != "audit":
        return f"{count:,} looked at" if count or report.kind == "panel" else ""
    scanned = f"{count:,} opened by a scanner, if only for secrets" if count else "no scanner read any"
    if any(job.source == SWEEP.skill for job in report.jobs):
        return f"{count:,} shown to a reviewer or opened by a scanner, if only for secrets"
    return f"{scanned}; the agent chooses what it reads of the files that it is given" if report.agent else scanned


def _reads(report: ReportData) -> str:
    if not (jobs := [job for job in report.jobs if job.files_read is not None]):
        return ""
    whole = {path for job in jobs for path in job.files_read or ()}
    in_part = {path for job in jobs for path in job.files_read_in_part} - whole
    opened = f"opened {counted(len(whole), 'file')} whole and {len(in_part):,} in part, beside what their prompts held"
    return f"{opened}: {some(sorted(whole | in_part))}" if whole or in_part else opened


def _omissions(coverage: Coverage) -> Iterator[Fact]:
    told = {(file.reason, file.file) for file in coverage.unread}
    groups = defaultdict(list)
    # Several scanners may have left out the same file.
    for reason, file in dict.fromkeys((omission.reason, omission.file) for omission in coverage.omitted):
        if (reason, file) not in told:
            groups[reason].append(file)
    for reason, files in groups.items():
        if reason.is_gap:
            yield "Not read", f"{counted(len(files), 'file')} {describe_unread(reason)}: {some(files)}"
    if outside := [f"{len(files):,} {describe_unread(why)}" for why, files in groups.items() if not why.is_gap]:
        yield "Out of scope", f"files: {', '.join(outside)}"
