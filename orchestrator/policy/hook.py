"""Payload in, receipt and exit code out."""

from __future__ import annotations

from orchestrator.policy.decision import ToolCall, classify, explain, needs_confirmation, rule_on
from orchestrator.policy.documents import canonical_json, load_json
from orchestrator.policy.errors import ClassificationError, HookError
from orchestrator.policy.posture import Disposition, Posture, parse_posture
from orchestrator.policy.receipt import Receipt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from orchestrator.policy.decision import Analyser, Decision
    from orchestrator.policy.manifest import Manifest

EXIT_CODES = {Disposition.ALLOW: 0, Disposition.DENY: 1, Disposition.ESCALATE: 2}
EXIT_BAD_PAYLOAD = 64
EXIT_BAD_MANIFEST = 65


def run_hook(
    manifest: Manifest, payload: str | bytes | Mapping[str, Any], *, posture: Posture = Posture.INTERACTIVE
) -> tuple[Receipt, int]:
    """Decide on a call. A bad payload raises HookError, and an undeclared tool ManifestError."""
    receipt = decide(parse_payload(payload), manifest, posture)
    return receipt, EXIT_CODES[receipt.disposition]


def parse_payload(payload: str | bytes | Mapping[str, Any]) -> ToolCall:
    try:
        document = load_json(payload) if isinstance(payload, str | bytes) else payload
        if not hasattr(document, "keys"):
            raise ValueError("it must be an object")
        call = ToolCall(document.get("tool", ""), document.get("arguments"))
        # NaN and lone surrogates pass the parser, but no receipt could hold them.
        canonical_json(vars(call)).encode()
    except (ClassificationError, RecursionError, TypeError, ValueError) as error:
        raise HookError(f'bad payload: {error}; send JSON such as {{"tool": "Read", "arguments": {{}}}}') from error
    return call


def decide(call: ToolCall, manifest: Manifest, posture: Posture, analyser: Analyser | None = None) -> Receipt:
    return receipt_for(call, classify(call, manifest, analyser=analyser), manifest, posture)


def receipt_for(call: ToolCall, decision: Decision, manifest: Manifest, posture: Posture) -> Receipt:
    from orchestrator.policy.secrets import redact

    definition = manifest.get(call.tool)
    disposition, rule = rule_on(posture, definition, decision)
    return Receipt(
        tool=call.tool,
        arguments=redact(call.arguments),
        effects=decision.effects,
        most_restrictive=decision.most_restrictive,
        posture=parse_posture(posture),
        disposition=disposition,
        rationale=redact(explain(decision, disposition, rule)),
        require_confirmation=needs_confirmation(definition, decision),
        writes=redact(decision.writes),
    )
