"""The phase, as it stands in `.claude/phase-state.json` and in every journal event."""

import hashlib
import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from types import GenericAlias, UnionType
from typing import Any, NamedTuple

from orchestrator.workflow.paths import PENDING_APPROVAL

ACTIVE, COMPLETE, RESET = "active", "complete", "reset"
BINDING_VERSION = 1
"""Of the fields that bind evidence to content, and of the way in which their hashes are made."""


class Level(NamedTuple):
    """What a risk level asks for."""

    alias: str
    """Its name as a value of `init --audit`."""
    proof_scope: str
    review_mode: str
    analysis_depth: str
    needs_sign_off: bool = False
    """A runtime proof, then a person's validation."""

    @property
    def needs_review(self) -> bool:
        return self.review_mode != "none"

    @property
    def is_strict(self) -> bool:
        """Whether a NON_BLOCKING issue refuses too."""
        return self.review_mode == "strict"


LEVELS = (
    Level("none", proof_scope="targeted", review_mode="none", analysis_depth="core"),
    Level("review", proof_scope="standard", review_mode="standard", analysis_depth="core"),
    Level("security", proof_scope="full", review_mode="strict", analysis_depth="deep"),
    Level("critical", proof_scope="full", review_mode="strict", analysis_depth="full", needs_sign_off=True),
)


# Not an attrs class, because the hooks read it and cannot afford that import.
class Phase(NamedTuple):
    active: bool
    status: str
    objective: str
    files_allowed: Sequence[str]
    proof_command: str
    risk_level: int
    phase_id: str
    created_at: str

    # The other fields of phases-oss 0.1.0.
    version: int = 4
    schema_version: int = 2
    project_id: str | None = None
    session_id: str | None = None
    inherited_from: str | None = None
    full_suite_declared: bool = False
    proof_scope: str = "targeted"
    review_mode: str = "none"
    audit_required: str = "none"
    analysis_required: bool = False
    analysis: dict[str, Any] | None = None
    approved_at: str | None = None
    proof_passed: bool = False
    proof_exit_code: int | None = None
    proof_output: str = ""
    proved_at: str | None = None
    attempts: int = 0
    """How many proofs failed."""
    audit_passed: bool = False
    audit_agent_count: int = 0
    audit_reports: Sequence[str] = ()
    audited_at: str | None = None
    open_exploited: int = 0
    review_verdict: str | None = None
    runtime_passed: bool = False
    runtime_report: str = ""
    human_validation_passed: bool = False
    human_validated_at: str | None = None
    human_validator: str | None = None
    commit_sha: str | None = None
    verify_passed: bool = False
    lesson: str | None = None
    closed_at: str | None = None

    # Our own fields. Each `*_hash` is of what that approval or evidence saw.
    binding_version: int = 0
    """0 in a phase begun by phases-oss, which has none of the fields below."""
    base_commit: str | None = None
    branch: str | None = None
    """The ref that was checked out at `init`."""
    approved_by: str | None = None
    approved_hash: str | None = None
    proof_hash: str | None = None
    proof_outputs: Sequence[str] = ()
    """Untracked files and folders outside the scope that the proof itself writes."""
    audit_hash: str | None = None
    audit_refused: bool = False
    reviewer: str | None = None
    review_hash: str | None = None
    runtime_hash: str | None = None
    runtime_refused: bool = False
    human_hash: str | None = None

    @property
    def level(self) -> Level:
        return LEVELS[self.risk_level]

    @property
    def declaration_hash(self) -> str:
        declared = (self.objective, self.files_allowed, self.proof_command, self.risk_level, self.full_suite_declared)
        return hash_of(self.phase_id, self.base_commit, self.analysis_required, self.analysis, *declared)


def parse_phase(stored: object) -> Phase:
    """Raises ValueError, naming the first field that is wrong."""
    if not isinstance(stored, dict):
        raise ValueError("it is not a JSON object")
    for name, kind in Phase.__annotations__.items():
        if name not in stored and name not in Phase._field_defaults:
            raise ValueError(f"{name} is missing")
        if name in stored and not _conforms(stored[name], kind):
            raise ValueError(f"{name} has the wrong type")
    phase = Phase(**{name: stored[name] for name in Phase._fields if name in stored})
    if phase.risk_level not in range(len(LEVELS)):
        raise ValueError("risk_level is not 0 to 3")
    if phase.status not in ((PENDING_APPROVAL, ACTIVE) if phase.active else (COMPLETE, RESET)):
        raise ValueError("status is unknown, or contradicts active")
    if phase.base_commit is not None and not (phase.base_commit.isascii() and phase.base_commit.isalnum()):
        raise ValueError("base_commit is not a commit id")
    datetime.fromisoformat(phase.created_at)  # For its ValueError.
    return phase


def _conforms(value: object, kind: Any) -> bool:
    """Whether a JSON value has the type of a field's annotation."""
    if isinstance(kind, UnionType):
        return any(_conforms(value, option) for option in kind.__args__)
    if kind == Sequence[str]:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return type(value) is (kind.__origin__ if isinstance(kind, GenericAlias) else kind)


def hash_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(16).hex()}"


def now() -> str:
    return datetime.now(UTC).isoformat()
