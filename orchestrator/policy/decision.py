"""From a tool call to its effects, and from those to what the posture makes of it."""

from __future__ import annotations

from orchestrator.policy.concern import ASK, CREDENTIAL, DENY, LOSS, Concern
from orchestrator.policy.effects import Effect, in_precedence
from orchestrator.policy.errors import ClassificationError
from orchestrator.policy.posture import Disposition, Posture, parse_posture
from orchestrator.policy.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from orchestrator.policy.manifest import Manifest, ToolDefinition
    from orchestrator.policy.shell import Footprint

    Analyser = Callable[[str], Footprint]

_CONCERNS_NAMED = 3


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
    concerns: tuple[Concern, ...]

    def __init__(
        self,
        tool: str,
        effects: Iterable[Effect],
        most_restrictive: Effect,
        rationale: str = "",
        writes: Iterable[str] = (),
        concerns: Iterable[Concern] = (),
    ) -> None:
        super().__init__(
            tool=tool,
            effects=in_precedence(effects),
            most_restrictive=Effect(most_restrictive),
            rationale=rationale,
            writes=tuple(writes),
            concerns=tuple(dict.fromkeys(concerns)),
        )

    def to_dict(self) -> dict[str, Any]:
        concerns = [{key: text.replace("\0", "…") for key, text in vars(each).items()} for each in self.concerns]
        return {**vars(self), "concerns": concerns}


def classify(tool_call: ToolCall, manifest: Manifest, *, analyser: Analyser | None = None) -> Decision:
    """A shell call has the effects of its command; any other has those that the manifest declares.

    The default `analyser` goes by the command's text alone. The hooks give one that looks at the disk.
    """
    definition = manifest.get(tool_call.tool)
    if definition.shell_argument is None:
        grounds = f"the manifest declares {definition.name!r} as"
        return _decision(tool_call, definition.effects, grounds, concerns=_credentials_read(tool_call, definition))
    command = tool_call.arguments.get(definition.shell_argument)
    if not isinstance(command, str):
        return _decision(tool_call, (*definition.effects, Effect.EXECUTE), "a shell call with no command counts as")
    from orchestrator.policy.shell import analyse

    footprint = analyser(command) if analyser else analyse(command, manifest=manifest)
    doubt = f"{footprint.doubts[0].reason}, so " if footprint.doubts else ""
    return _decision(
        tool_call, footprint.effects, f"{doubt}the command counts as", footprint.paths(), footprint.concerns
    )


def _credentials_read(call: ToolCall, definition: ToolDefinition) -> list[Concern]:
    if not definition.metadata.get("confirm_credentials"):
        return []
    from orchestrator.policy.secrets import SAFER, credentials_named

    paths = credentials_named(call.arguments)
    return [Concern(CREDENTIAL, f"{call.tool} {path}", f"the credentials in {path}", SAFER) for path in paths]


def _decision(
    call: ToolCall,
    effects: Iterable[Effect],
    grounds: str,
    writes: Iterable[str] = (),
    concerns: Iterable[Concern] = (),
) -> Decision:
    ordered = in_precedence(effects)
    return Decision(call.tool, ordered, ordered[0], f"{grounds} {', '.join(ordered)}", writes, concerns)


def needs_confirmation(definition: ToolDefinition, decision: Decision) -> bool:
    return definition.needs_confirmation(decision.effects) or _raises_question(definition, decision)


def _raises_question(definition: ToolDefinition, decision: Decision) -> bool:
    kinds = {concern.kind for concern in decision.concerns}
    return ASK in kinds or (CREDENTIAL in kinds and bool(definition.metadata.get("confirm_credentials")))


def explain(decision: Decision, disposition: Disposition, rule: str) -> str:
    """With an ask or a denial: the part of the call at fault, what is at stake, and a safer way."""
    if disposition is Disposition.ALLOW:
        return f"{decision.rationale}; {rule}"
    if not decision.concerns:
        changed = ", ".join(decision.writes[:_CONCERNS_NAMED]) or "whatever the tool can reach"
        safer = "use a call that only reads, or have the user change the manifest or the posture"
        return f"{decision.rationale}, and may affect {changed} (safer: {safer}); {rule}"
    from orchestrator.policy.secrets import redact

    ranked = sorted(decision.concerns, key=lambda concern: (DENY, LOSS, CREDENTIAL, ASK).index(concern.kind))
    named = []
    for concern in ranked[:_CONCERNS_NAMED]:
        # Secrets go before the part is cut short, which could leave one that is no longer recognised.
        part = " ".join(redact(concern.part).split())
        named.append(
            str(Concern(concern.kind, part if len(part) <= 120 else f"{part[:120]}…", concern.harm, concern.safer))
        )
    more = [f"and {len(ranked) - len(named)} more"] if ranked[len(named) :] else []
    return "; ".join([*named, *more, rule])


def evaluate(posture: Posture, definition: ToolDefinition, decision: Decision) -> Disposition:
    return rule_on(posture, definition, decision)[0]


def rule_on(posture: Posture, definition: ToolDefinition, decision: Decision) -> tuple[Disposition, str]:
    """The disposition, and the rule that gave it."""
    posture = parse_posture(posture)
    if definition.permitted_postures is not None and posture not in definition.permitted_postures:
        return Disposition.DENY, f"the tool is not permitted in the {posture} posture"
    if any(concern.kind == DENY for concern in decision.concerns):
        return Disposition.DENY, "the manifest denies it in every posture"
    if posture in (Posture.LOCKED, Posture.DRY_RUN):
        reads = decision.most_restrictive == Effect.READ
        if reads and _raises_question(definition, decision):
            return Disposition.ESCALATE, "a person must confirm it"
        return Disposition.ALLOW if reads else Disposition.DENY, f"the {posture} posture allows reads alone"
    if not needs_confirmation(definition, decision):
        return Disposition.ALLOW, f"the {posture} posture allows it"
    if posture is Posture.INTERACTIVE:
        return Disposition.ESCALATE, "a person must confirm it"
    return Disposition.DENY, f"it needs a person's confirmation, and the {posture} posture asks nobody"
