"""What a job returns. Every way that it can end has a name, so a crash never looks like a clean result."""

import enum
import json
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from attrs import evolve, field, fields_dict, frozen

from workers.contract.attachments import AbsentSignal
from workers.contract.finding import Finding, Ruling
from workers.contract.records import converter, to_json

_Record = TypeVar("_Record")


class Status(enum.StrEnum):
    COMPLETED = "completed"
    NOT_APPLICABLE = "not_applicable"
    DEGRADED = "degraded"
    FAILED = "failed"
    SKIPPED_LICENSE = "skipped_license"
    SKIPPED_OFFLINE = "skipped_offline"
    MISSING_SKILL = "missing_skill"
    PENDING = "pending"


class Reason(enum.StrEnum):
    SELECTED = "selected"
    DESELECTED = "deselected"
    WHOLE_TARGET_ONLY = "whole_target_only"
    """Its review is of the whole target, and the audit is of a change or a file."""
    SIGNAL_ABSENT = "signal_absent"
    """Reported as `signal_absent:<name>`."""
    POLICY_STATIC_ONLY = "policy_static_only"
    LICENSE_NOT_CONFIRMED = "license_not_confirmed"
    TOOL_ABSENT = "tool_absent"
    DATABASE_ABSENT = "database_absent"
    SKILL_BODY_ABSENT = "skill_body_absent"
    MODEL_PLANE_UNAVAILABLE = "model_plane_unavailable"
    NO_FINDINGS_TO_PROCESS = "no_findings_to_process"
    NO_TESTS_COLLECTED = "no_tests_collected"
    NO_USABLE_MANIFEST = "no_usable_manifest"
    """The manifests could not be read, or pin no version."""
    EXECUTION_ERROR = "execution_error"
    TIMEOUT = "timeout"
    INVALID_REPLY = "invalid_reply"
    REFUSED = "refused"
    """The model, or its provider's moderation, declined the review."""
    CONTEXT_OVERFLOW = "context_overflow"
    """The model or its server could not take the prompt in whole, or had no room left for the reply."""
    NOT_REVIEWED = "not_reviewed"
    """The reviewer says that it left out some of its code, or all."""
    RATE_LIMITED = "rate_limited"
    AGENT_UNAVAILABLE = "agent_unavailable"
    """A failure that the next job would meet too: login, quota, an unknown model, an unreachable endpoint."""
    BUDGET_EXHAUSTED = "budget_exhausted"
    RUN_STOPPED = "run_stopped"
    AWAITING_REPLY = "awaiting_reply"


class OmissionReason(enum.StrEnum):
    BINARY = "binary"
    EXCLUDED = "excluded"
    IGNORED = "ignored"
    """Git ignores it, and does not track it."""
    VENDORED = "vendored"
    GENERATED = "generated"
    """A program wrote it, so it is not put before a reviewer. Scanners still read it."""
    SYMLINK = "symlink"
    SUBMODULE = "submodule"
    SPECIAL_FILE = "special_file"
    DELETED = "deleted"
    UNREADABLE = "unreadable"
    TOO_LARGE = "too_large"
    OVER_LIMIT = "over_limit"
    """A scanner needed more time or memory for it than the run allows."""
    UNPARSABLE = "unparsable"
    UNPARSED_LINES = "unparsed_lines"
    """The rest of the file was analysed."""
    NO_DATABASE = "no_database"
    UNREVIEWED = "unreviewed"

    @property
    def is_gap(self) -> bool:
        """Whether somebody should have looked at the file, as opposed to its being out of scope."""
        return self in _GAPS


_GAPS = frozenset(
    {
        OmissionReason.UNREADABLE,
        OmissionReason.TOO_LARGE,
        OmissionReason.OVER_LIMIT,
        OmissionReason.UNPARSABLE,
        OmissionReason.UNPARSED_LINES,
        OmissionReason.NO_DATABASE,
        OmissionReason.UNREVIEWED,
    }
)


@frozen(kw_only=True)
class Omission:
    file: str
    reason: OmissionReason
    source: str | None = None
    """Who could not look; None when nobody was given the file."""
    detail: str = ""

    @property
    def costs_file(self) -> bool:
        return self.reason is not OmissionReason.UNPARSED_LINES


@frozen(kw_only=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    estimated_tokens: int = 0
    """How many of the input and output tokens are our estimate, because the agent did not report them."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=round(self.cost_usd + other.cost_usd, 9),
            estimated_tokens=self.estimated_tokens + other.estimated_tokens,
        )


@frozen(kw_only=True)
class Outcome:
    status: Status = Status.COMPLETED
    reason: Reason = Reason.SELECTED
    detail: str = ""
    """One line for a person: what went wrong, and the fix."""
    findings: tuple[Finding, ...] = ()
    examined: tuple[str, ...] = ()
    """The files that the job really looked at."""
    omitted: tuple[Omission, ...] = ()
    summary: str = ""
    """Handed to the jobs that need this one."""
    approved: bool | None = None
    """A reviewer's YES or NO. None when there was no real vote."""
    rulings: Mapping[str, Ruling] = field(factory=dict)
    """By `Finding.key`."""
    fixes: Mapping[str, str] = field(factory=dict)
    """By `Finding.key`."""
    notices: tuple[str, ...] = ()
    """What the user should be told although the job worked, such as what was redacted."""
    artifacts: tuple[str, ...] = ()
    """Names of the files that the job kept."""
    data: Mapping[str, Any] = field(factory=dict)
    """The stored form of the attached records. Use `attach` and `attached`."""

    @property
    def files_over_limit(self) -> list[str]:
        """With other limits, or on a quieter machine, the same job may get through these. So it is not cached."""
        return [omission.file for omission in self.omitted if omission.reason is OmissionReason.OVER_LIMIT]

    def attach(self, *records: Any) -> Self:
        """A copy that carries these small attrs records, each in place of any earlier one of its class."""
        data = dict(self.data)
        for record in records:
            replaced = fields_dict(type(record))
            # Through JSON, so that a live outcome equals the one that is read back from the journal.
            data = {key: data[key] for key in data if key not in replaced} | json.loads(to_json(record))
        return evolve(self, data=data)

    def attached(self, kind: type[_Record]) -> _Record:
        """The record of this class. If none was attached, its fields have their defaults."""
        return converter.structure(self.data, kind)

    @classmethod
    def signal_absent(cls, signal: str) -> Self:
        return cls(status=Status.NOT_APPLICABLE, reason=Reason.SIGNAL_ABSENT).attach(AbsentSignal(signal))

    @classmethod
    def failed(cls, detail: str, reason: Reason = Reason.EXECUTION_ERROR) -> Self:
        return cls(status=Status.FAILED, reason=reason, detail=detail)
