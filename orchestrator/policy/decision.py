"""From a tool call to its effects."""

from __future__ import annotations

from orchestrator.policy.effects import Effect, in_precedence
from orchestrator.policy.errors import ClassificationError
from orchestrator.policy.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from orchestrator.policy.manifest import Manifest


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
