"""The records that a report is made of."""

import enum
from collections.abc import Mapping, Sequence

from attrs import field, frozen

from orchestrator.ledger.issue import BaselineState, Issue, Patch
from orchestrator.ledger.suppressor import SuppressionResult
from workers.contract.finding import Severity
from workers.contract.outcome import Omission, Status, Usage


class Verdict(enum.StrEnum):
    """From the best to the worst."""

    GOOD = "GOOD"
    BAD = "BAD"
    INCOMPLETE = "INCOMPLETE"
    UGLY = "UGLY"


_EXIT_CODES = {Verdict.GOOD: 0, Verdict.BAD: 1, Verdict.UGLY: 3, Verdict.INCOMPLETE: 4}


class HaltReason(enum.StrEnum):
    ESCALATE_UGLY = "ESCALATE_UGLY"
    CONVERGED = "CONVERGED"
    BUDGET = "BUDGET"
    EPOCH = "EPOCH"
    STALL = "STALL"
    ABORTED = "ABORTED"


@frozen(kw_only=True)
class PhaseResult:
    ordinal: int
    skill: str
    group: str
    status: Status
    reason: str
    """A `Reason`, with the signal's name after a colon for `signal_absent`."""
    detail: str = ""
    summary: str = ""
    findings: int = 0


@frozen(kw_only=True)
class SignalResult:
    name: str
    evidence: tuple[str, ...]
    """Empty when the signal is absent."""


NO_CODE_RULES, NOT_SCANNED = "no_code_rules", "not_scanned"


@frozen(kw_only=True)
class UnreadFile:
    file: str
    reason: str
    """`NO_CODE_RULES`, `NOT_SCANNED`, or the reason of the omission that kept it from being read."""
    language: str
    lines: int


@frozen(kw_only=True)
class LanguageCoverage:
    language: str
    files: int
    lines: int
    analysed_lines: int = 0
    reviewed_lines: int = 0


@frozen(kw_only=True)
class Coverage:
    files: tuple[str, ...] = ()
    """Opened by a scanner of any kind, or shown to a panel."""
    omitted: tuple[Omission, ...] = ()
    unread: tuple[UnreadFile, ...] = ()
    """An audit's source that no scanner analysed and no model reviewed."""
    languages: tuple[LanguageCoverage, ...] = ()
    """An audit's source, the language with most lines first."""

    @property
    def source_lines(self) -> int:
        return sum(row.lines for row in self.languages)


@frozen(kw_only=True)
class JobTrace:
    id: str
    source: str
    status: Status
    reason: str
    detail: str = ""
    started: float = 0.0
    """Seconds of running time before the job began; pauses between a stop and `resume` do not count."""
    seconds: float = 0.0
    cached: bool = False
    usage: Usage = field(factory=Usage)
    artifacts: tuple[str, ...] = ()
    """Paths of the files that it kept."""
    files_read: tuple[str, ...] | None = None
    """Those that a reviewer opened and read whole. None for a scanner, or an agent that cannot tell."""
    files_read_in_part: tuple[str, ...] = ()


@frozen(kw_only=True)
class ReviewerResult:
    epoch: int
    persona: str
    status: Status
    reason: str
    vote: str | None = None
    """YES or NO. None for a reviewer that failed, timed out or never ran."""
    detail: str = ""
    summary: str = ""


@frozen(kw_only=True)
class TargetFigures:
    """About the open issues of one target of a batch."""

    by_severity: Mapping[str, int] = field(factory=dict, hash=False)
    new: int | None = None
    """Like `fixed`, None without a baseline."""
    fixed: int | None = None
    oldest_seen: str | None = None
    """The day on which the oldest was first reported."""
    source_lines: int = 0
    analysed_lines: int = 0
    rules: Mapping[str, int] = field(factory=dict, hash=False)
    packages: Mapping[str, int] = field(factory=dict, hash=False)


@frozen(kw_only=True)
class Recurrence:
    """A rule or a package with open issues in several targets of a batch."""

    name: str
    targets: int
    issues: int


@frozen(kw_only=True)
class TargetResult:
    """One line of a batch's summary."""

    target: str
    run_id: str
    verdict: Verdict
    commit: str | None = None
    """For a target that was cloned."""
    halt_reason: HaltReason | None = None
    resumable: bool = False
    open_issues: int = 0
    detail: str = ""
    usage: Usage = field(factory=Usage)
    figures: TargetFigures | None = None
    """None if it was not begun."""
    page: str | None = None
    """The path of its HTML report, if one was written."""


class FixStatus(enum.StrEnum):
    VERIFIED = "verified"
    UNVERIFIED = "unverified"
    """An upgrade that can be proved only once the user has refreshed the lock file, or installed it."""
    REJECTED = "rejected"
    PENDING = "pending"


@frozen(kw_only=True)
class FixResult:
    issue: str
    status: FixStatus
    detail: str = ""
    """Why there is no patch, or what is left for the user to do."""
    diff: str = ""
    checks: tuple[str, ...] = ()
    applied: bool = False

    @property
    def patch(self) -> Patch | None:
        return Patch(diff=self.diff, checks=self.checks) if self.status is FixStatus.VERIFIED else None


@frozen(kw_only=True)
class ReportData:
    """What the formats render."""

    run_id: str
    kind: str
    """audit, panel, merge, batch or fix."""
    verdict: Verdict
    halt_reason: HaltReason | None = None
    target: str | None = None
    base: str | None = None
    """For the audit of a change: the commit, or the folder, that it was compared with."""
    file: str | None = None
    """For the audit of one file: that file, relative to the target."""
    started_at: str | None = None
    seconds: float = 0.0
    resumable: bool = False
    """Whether `orchestrate resume` has work left to do."""
    fail_on: Severity = Severity.BLOCKER
    isolation: str | None = None
    agent: str | None = None
    incomplete: tuple[str, ...] = ()
    """Each thing that should have been looked at and was not, with its fix."""
    notices: tuple[str, ...] = ()
    phases: tuple[PhaseResult, ...] = ()
    signals: tuple[SignalResult, ...] = ()
    reviewers: tuple[ReviewerResult, ...] = ()
    coverage: Coverage = Coverage()
    usage: Usage = field(factory=Usage)
    issues: tuple[Issue, ...] = ()
    """Worst first."""
    vanished: tuple[Issue, ...] = ()
    """Issues of the baseline that this run did not report, each marked resolved or unknown."""
    suppressions: tuple[SuppressionResult, ...] = ()
    jobs: tuple[JobTrace, ...] = ()
    fixes: tuple[FixResult, ...] = ()
    """A fix's, one for each of its issues."""
    targets: tuple[TargetResult, ...] = ()
    """A batch's. Its issues and phases are in `target_reports`."""
    recurring_rules: tuple[Recurrence, ...] = ()
    recurring_packages: tuple[Recurrence, ...] = ()
    repositories: tuple[str, ...] = ()
    """Those that a merge kept apart."""
    first_seen: Mapping[str, str] = field(factory=dict, hash=False)
    """By id, the day on which an issue of an audit's baseline was first reported."""
    target_reports: "Sequence[ReportData]" = field(default=(), eq=False, repr=False)

    @property
    def listed(self) -> tuple[Issue, ...]:
        """The issues to print. Those that a change found already there are only counted, unless they stop it."""
        return tuple(
            issue
            for issue in self.issues
            if not self.base or issue.baseline is not BaselineState.PERSISTING or issue.severity is Severity.UGLY
        )

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]
