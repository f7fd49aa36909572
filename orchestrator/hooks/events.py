"""Hands an event to its guards. When one of them breaks, the phase fails open and a configured policy fails closed."""

from __future__ import annotations

import json
import os
import sys

from orchestrator.hooks import protocol
from orchestrator.hooks.protocol import PATH_ARGUMENTS, SHELL_TOOL, Payload, open_phases_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from orchestrator.hooks.protocol import Objection, Reply

    Answer = TypeVar("Answer")

# With no phase open, only a command that holds one of these can reach the workflow's state or a person's gates.
_WORKFLOW_WORDS = ("phase", ".claude", "objective-lock", "orchestrate-hook")
_PUNCTUATION = str.maketrans(dict.fromkeys("\"'<>|;&()=`", " "))
_MAX_PATHS_TRIED = 30
_MAX_CHARACTERS_TRIED = 4096


def respond(event: str, options: dict[str, str]) -> str:
    """What to print for the payload on standard input."""
    data = sys.stdin.buffer.read(protocol.MAX_PAYLOAD + 1) if sys.stdin else b""
    reply = _pre_tool_use(data, options) if event == "pre-tool-use" else _failing_open(lambda: _session(event, data))
    return f"{json.dumps(reply)}\n" if reply else ""


def _pre_tool_use(data: bytes, options: dict[str, str]) -> Reply:
    if (host := options.get("--for", "claude")) == "claude":
        objection = _objection(data, options)
        return protocol.permission_reply(objection) if objection else None
    from orchestrator.hooks import hosts

    calls = _failing_open(lambda: hosts.translated(data))
    if calls is None and "--manifest" in options:
        objection = protocol.deny("The tool policy could not read this call, so it denies. Stop and tell the user.")
    else:
        objection = protocol.strictest(_objection(call, options) for call in calls or ())
    return hosts.reply_for(host, objection) if objection else None


def _objection(data: bytes, options: dict[str, str]) -> Objection | None:
    objections = [_failing_open(lambda: _phase_objection(Payload(data)))]
    if "--manifest" in options:
        objections.append(_policy_objection(data, options))
    return protocol.strictest(objections)


def _phase_objection(payload: Payload) -> Objection | None:
    if payload.tool in PATH_ARGUMENTS:
        from orchestrator.hooks.edit_guard import edit_objection

        path = os.path.expanduser(payload.text_argument(PATH_ARGUMENTS[payload.tool]))
        return edit_objection(os.path.join(payload.cwd, path))
    if payload.tool != SHELL_TOOL:
        return None
    command = payload.text_argument("command")
    phases = payload.open_phases()
    if phases or any(word in command for word in _WORKFLOW_WORDS) or _reaches_a_phase(command, payload.cwd):
        from orchestrator.hooks.shell_guard import shell_objection

        return shell_objection(payload, command, phases)
    return None


def _reaches_a_phase(command: str, cwd: str) -> bool:
    """Whether a word of the command is a path into another project's open phase. Far cheaper than parsing it."""
    words = command[:_MAX_CHARACTERS_TRIED].translate(_PUNCTUATION).split()[:_MAX_PATHS_TRIED]
    return bool(open_phases_above(os.path.join(cwd, os.path.expanduser(word)) for word in words if word.isprintable()))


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
