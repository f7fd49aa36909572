"""How much an agent may do unasked, and how that may change."""

from __future__ import annotations

from enum import StrEnum

from orchestrator.policy.errors import PostureError


class Posture(StrEnum):
    INTERACTIVE = "interactive"
    AUTONOMOUS = "autonomous"
    DRY_RUN = "dry_run"
    LOCKED = "locked"


class Disposition(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    ESCALATE = "escalate"


TRANSITIONS = {
    Posture.INTERACTIVE: (Posture.AUTONOMOUS, Posture.DRY_RUN, Posture.LOCKED),
    Posture.AUTONOMOUS: (Posture.INTERACTIVE, Posture.LOCKED),
    Posture.DRY_RUN: (Posture.INTERACTIVE, Posture.LOCKED),
    Posture.LOCKED: (Posture.INTERACTIVE,),
}
"""Where each posture may go. Staying put is always legal."""


def parse_posture(name: object) -> Posture:
    try:
        return Posture(str(name).lower().replace("-", "_"))
    except ValueError:
        raise PostureError(f"{name!r} is not a posture; use one of {', '.join(Posture)}") from None


def transition(current: Posture, target: Posture) -> Posture:
    """Return `target` if the table allows the move, and raise PostureError if not."""
    current, target = parse_posture(current), parse_posture(target)
    if target is not current and target not in TRANSITIONS[current]:
        raise PostureError(f"the posture cannot go from {current} to {target}; go to {Posture.INTERACTIVE} first")
    return target
