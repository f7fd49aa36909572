"""The life of a phase as one table, with no I/O.

Evidence counts only while the hash recorded with it equals `content`, the hash of the declaration and the project as
they are now. So no command has to notice a change: whatever saw other content is void by itself.
"""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple

from orchestrator.workflow.paths import PENDING_APPROVAL
from orchestrator.workflow.record import ACTIVE, COMPLETE, RESET, Phase
from orchestrator.workflow.verdicts import PASSING
from sandbox.base.errors import UsageError


class RefusedError(UsageError):
    """The command may not happen now, usually because a gate is unmet."""


class Gate(enum.StrEnum):
    APPROVAL = "approval"
    PROOF = "proof"
    AUDIT = "audit"
    REVIEW = "review"
    RUNTIME = "runtime"
    HUMAN = "human_validation"
    SCOPE = "scope"
    ANALYSIS = "analysis"


class Unmet(NamedTuple):
    gate: Gate
    reason: str
    step: str
    """The subcommand of `orchestrate phase` that deals with it, with its flags."""
    shortcut: str | None = None
    """A subcommand that does so too, and needs no written report."""

    def __str__(self) -> str:
        commands = (f"`orchestrate phase {step}`" for step in (self.shortcut, self.step) if step)
        return f"{self.reason}; run {', or '.join(commands)}"


class Transition(NamedTuple):
    sources: tuple[str, ...]
    """The statuses in which the command may happen. `target` is the status after it."""
    needs: tuple[Gate, ...]
    target: str
    event_type: str
    voids: tuple[Gate, ...] = ()


_OPEN = (PENDING_APPROVAL, ACTIVE)
_PROVED = (Gate.APPROVAL, Gate.PROOF)
_EVIDENCE = (Gate.PROOF, Gate.AUDIT, Gate.REVIEW, Gate.RUNTIME, Gate.HUMAN)

TRANSITIONS = {
    "approve": Transition(_OPEN, (), ACTIVE, "phase_approved", voids=_EVIDENCE),
    "amend": Transition(_OPEN, (), PENDING_APPROVAL, "phase_amended"),
    "withdraw": Transition((PENDING_APPROVAL,), (), ACTIVE, "amendment_withdrawn"),
    "prove": Transition((ACTIVE,), (Gate.APPROVAL,), ACTIVE, "proof_completed", voids=_EVIDENCE),
    "audit": Transition((ACTIVE,), _PROVED, ACTIVE, "audit_recorded", voids=(Gate.AUDIT,)),
    "review": Transition((ACTIVE,), (Gate.APPROVAL,), ACTIVE, "review_recorded", voids=(Gate.REVIEW,)),
    "runtime": Transition((ACTIVE,), _PROVED, ACTIVE, "runtime_recorded", voids=(Gate.RUNTIME, Gate.HUMAN)),
    "human-approve": Transition((ACTIVE,), (*_PROVED, Gate.RUNTIME), ACTIVE, "human_validation_recorded"),
    "close": Transition((ACTIVE,), (Gate.APPROVAL, *_EVIDENCE), COMPLETE, "phase_closed"),
    "reset": Transition((*_OPEN, COMPLETE, RESET), (), RESET, "phase_reset"),
}

# The fields that voiding a gate sets. None clears a refusal: only a new passing review or report does.
_VOIDED: dict[Gate, dict[str, Any]] = {
    Gate.PROOF: {"proof_passed": False, "proof_hash": None},
    Gate.AUDIT: {"audit_passed": False, "audit_hash": None, "audit_reports": [], "audit_agent_count": 0},
    Gate.REVIEW: {"review_hash": None},
    Gate.RUNTIME: {"runtime_passed": False, "runtime_hash": None, "runtime_report": ""},
    Gate.HUMAN: {
        "human_validation_passed": False,
        "human_hash": None,
        "human_validator": None,
        "human_validated_at": None,
    },
}


def check(phase: Phase, command: str, content: str) -> None:
    """Refuse a command that may not happen now."""
    transition = TRANSITIONS[command]
    if missing := [unmet for unmet in unmet_gates(phase, content) if unmet.gate in transition.needs]:
        also = f" (also unmet: {', '.join(unmet.gate for unmet in missing[1:])})" if missing[1:] else ""
        raise RefusedError(f"{command} refused: {missing[0]}{also}")
    if phase.status not in transition.sources:
        raise RefusedError(f"{command} refused: the phase is {phase.status}; see `orchestrate phase status`")


def advance(phase: Phase, command: str, content: str, **fields: Any) -> Phase:
    """The phase after a command that sets `fields`."""
    check(phase, command, content)
    transition = TRANSITIONS[command]
    voided = {name: value for gate in transition.voids for name, value in _VOIDED[gate].items()}
    return phase._replace(status=transition.target, active=transition.target in _OPEN, **(voided | fields))


def unmet_gates(phase: Phase, content: str) -> list[Unmet]:
    """In the order in which to meet them. `progress` adds scope and analysis, which need the disk."""
    # Only a new audit closes exploited findings.
    shortcuts = {} if phase.open_exploited else {Gate.AUDIT: "review"}
    reasons = ((gate, why_unmet(phase, content), step) for gate, why_unmet, step in _GATES)
    return [Unmet(gate, reason, step, shortcuts.get(gate)) for gate, reason, step in reasons if reason]


def _approval(phase: Phase, content: str) -> str | None:
    if phase.status == PENDING_APPROVAL:
        return "the phase is not approved"
    return None if phase.approved_hash == phase.declaration_hash else "the declaration changed after its approval"


def _proof(phase: Phase, content: str) -> str | None:
    if not phase.proof_passed and phase.proof_exit_code:
        return f"the last proof failed with exit code {phase.proof_exit_code}"
    return _missing_or_stale("passing proof", phase.proof_passed, phase.proof_hash, content)


def _audit(phase: Phase, content: str) -> str | None:
    if phase.open_exploited:
        return f"exploited findings are still open ({phase.open_exploited})"
    if phase.audit_refused:
        return "the last audit refused the phase"
    reviewed = phase.review_verdict in PASSING and phase.review_hash == content
    if reviewed or not phase.level.needs_review:
        return None
    return _missing_or_stale("passing audit or review", phase.audit_passed, phase.audit_hash, content)


def _review(phase: Phase, content: str) -> str | None:
    if phase.review_verdict is None:
        return None
    if phase.review_verdict not in PASSING:
        return f"the last review ended in {phase.review_verdict}"
    return None if phase.review_hash == content else "a new proof or a later change voided the review"


def _runtime(phase: Phase, content: str) -> str | None:
    if phase.runtime_refused:
        return "the last runtime proof refused the phase"
    if not phase.level.needs_sign_off:
        return None
    return _missing_or_stale("runtime proof", phase.runtime_passed, phase.runtime_hash, content)


def _human(phase: Phase, content: str) -> str | None:
    if not phase.level.needs_sign_off:
        return None
    return _missing_or_stale("human validation", phase.human_validation_passed, phase.human_hash, content)


def _missing_or_stale(evidence: str, passed: bool, seen_hash: str | None, content: str) -> str | None:
    if not passed:
        return f"there is no {evidence}"
    return None if seen_hash == content else f"the content changed after the {evidence}"


# Outside the project it is no change. Claude Code will not write to the reviews folder, which is under `.claude`.
_REPORT = "/tmp/REPORT.md"

# Each gate, the function that says why it is unmet, and the subcommand that meets it.
_GATES: tuple[tuple[Gate, Callable[[Phase, str], str | None], str], ...] = (
    (Gate.APPROVAL, _approval, "approve"),
    (Gate.PROOF, _proof, "prove"),
    (Gate.AUDIT, _audit, f"audit --report {_REPORT}"),
    (Gate.REVIEW, _review, "review"),
    (Gate.RUNTIME, _runtime, f"runtime --report {_REPORT}"),
    (Gate.HUMAN, _human, "human-approve --validator NAME"),
)
