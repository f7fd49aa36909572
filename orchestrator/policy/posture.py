"""How much an agent may do unasked, how that may change, and what follows for one call."""

from __future__ import annotations

from enum import StrEnum

from orchestrator.policy.effects import Effect
from orchestrator.policy.errors import PostureError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.decision import Decision
    from orchestrator.policy.manifest import ToolDefinition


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


def evaluate(posture: Posture, definition: ToolDefinition, decision: Decision) -> Disposition:
    return rule_on(posture, definition, decision)[0]


def rule_on(posture: Posture, definition: ToolDefinition, decision: Decision) -> tuple[Disposition, str]:
    """The disposition, and the rule that gave it."""
    posture = parse_posture(posture)
    if definition.permitted_postures is not None and posture not in definition.permitted_postures:
        return Disposition.DENY, f"the tool is not permitted in the {posture} posture"
    if posture in (Posture.LOCKED, Posture.DRY_RUN):
        reads = decision.most_restrictive == Effect.READ
        return Disposition.ALLOW if reads else Disposition.DENY, f"the {posture} posture allows reads alone"
    if not definition.needs_confirmation(decision.effects):
        return Disposition.ALLOW, f"the {posture} posture allows it"
    if posture is Posture.INTERACTIVE:
        return Disposition.ESCALATE, "a person must confirm it"
    return Disposition.DENY, f"it needs a person's confirmation, and the {posture} posture asks nobody"
