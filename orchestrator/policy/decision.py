"""From a tool call to its effects, and from those to what the posture makes of it."""

from __future__ import annotations

from orchestrator.policy.effects import Effect, in_precedence
from orchestrator.policy.errors import ClassificationError
from orchestrator.policy.posture import Disposition, Posture, parse_posture
from orchestrator.policy.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from orchestrator.policy.manifest import Manifest, ToolDefinition


class ToolCall(Record):
    tool: str
    arguments: Mapping[str, Any]

    def __init__(self, tool: str, arguments: Mapping[str, Any] | None = None) -> None:
        if not isinstance(tool, str) or not tool.strip():
            raise ClassificationError("`tool` must be a string that is not empty")
        if arguments is not None and not hasattr(arguments, "keys"):
            raise ClassificationError("`arguments` must be an object")
        super().__init__(tool=tool, arguments=dict(arguments or {}))


class Decision(Record):
    tool: str
    effects: tuple[Effect, ...]
    most_restrictive: Effect
    rationale: str
    writes: tuple[str, ...]
    """The paths that a shell command changes. `…` stands for a part that only running it would tell."""

    def __init__(
        self,
        tool: str,
        effects: Iterable[Effect],
        most_restrictive: Effect,
        rationale: str = "",
        writes: Iterable[str] = (),
    ) -> None:
        super().__init__(
            tool=tool,
            effects=in_precedence(effects),
            most_restrictive=Effect(most_restrictive),
            rationale=rationale,
            writes=tuple(writes),
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def classify(tool_call: ToolCall, manifest: Manifest) -> Decision:
    """A shell call has the effects of its command; any other has those that the manifest declares."""
    definition = manifest.get(tool_call.tool)
    if definition.shell_argument is None:
        return _decision(tool_call, definition.effects, f"the manifest declares {definition.name!r} as")
    command = tool_call.arguments.get(definition.shell_argument)
    if not isinstance(command, str):
        return _decision(tool_call, (*definition.effects, Effect.EXECUTE), "a shell call with no command counts as")
    from orchestrator.policy.shell import analyse

    footprint = analyse(command)
    doubt = f"{footprint.doubts[0].reason}, so " if footprint.doubts else ""
    return _decision(tool_call, footprint.effects, f"{doubt}the command counts as", footprint.paths())


def _decision(call: ToolCall, effects: Iterable[Effect], grounds: str, writes: Iterable[str] = ()) -> Decision:
    ordered = in_precedence(effects)
    return Decision(call.tool, ordered, ordered[0], f"{grounds} {', '.join(ordered)}", writes)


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
