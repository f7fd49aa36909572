"""Runs one event, and decides what a failure means: the phase fails open, and a configured policy fails closed."""

from __future__ import annotations

import json
import sys

from orchestrator.hooks import protocol
from orchestrator.hooks.protocol import Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from orchestrator.hooks.protocol import Objection, Reply

    Answer = TypeVar("Answer")


def respond(event: str, options: dict[str, str]) -> str:
    """What to print for the payload on standard input."""
    data = sys.stdin.buffer.read(protocol.MAX_PAYLOAD + 1) if sys.stdin else b""
    reply = _pre_tool_use(data, options) if event == "pre-tool-use" else _failing_open(lambda: _session(event, data))
    return f"{json.dumps(reply)}\n" if reply else ""


def _pre_tool_use(data: bytes, options: dict[str, str]) -> Reply:
    from orchestrator.hooks.phase_guard import phase_objection

    objections = [_failing_open(lambda: phase_objection(Payload(data)))]
    if "--manifest" in options:
        objections.append(_policy_objection(data, options))
    objection = protocol.strictest(objections)
    return protocol.permission_reply(objection) if objection else None


def _policy_objection(data: bytes, options: dict[str, str]) -> Objection | None:
    try:
        from orchestrator.hooks.policy_guard import policy_objection

        return policy_objection(Payload(data), options)
    except Exception as error:  # noqa: BLE001 - a hook that crashes lets the tool run
        problem = protocol.shown(str(error), 500)
        return protocol.deny(f"The tool policy could not decide, so it denies: {problem}. Stop and tell the user.")


def _session(event: str, data: bytes) -> Reply:
    payload = Payload(data)
    if not (phases := payload.open_phases()):
        return None
    from orchestrator.hooks.session import RESPONDERS

    root, state = protocol.nearest(phases)
    return RESPONDERS[event](payload, root, state)


def _failing_open(check: Callable[[], Answer]) -> Answer | None:
    try:
        return check()
    except Exception as error:  # noqa: BLE001 - a fault here must never wedge unrelated work
        protocol.fail_open(str(error) or type(error).__name__)
        return None
