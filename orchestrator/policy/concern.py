"""Why a call should not run unasked."""

from __future__ import annotations

from orchestrator.policy.record import Record

LOSS, CREDENTIAL, ASK, DENY = "loss", "credential", "ask", "deny"
"""The kinds. The last two come from a manifest's `commands`."""


class Concern(Record):
    kind: str
    part: str
    """The part of the command, as it was written, or the tool's path."""
    harm: str
    """What would be lost or shown."""
    safer: str

    def __init__(self, kind: str, part: str, harm: str, safer: str) -> None:
        super().__init__(kind=kind, part=part, harm=harm, safer=safer)

    def __str__(self) -> str:
        verb = {LOSS: "would lose", CREDENTIAL: "would reveal"}.get(self.kind, "matches")
        return f"`{self.part}` {verb} {self.harm} (safer: {self.safer})".replace("\0", "…")
