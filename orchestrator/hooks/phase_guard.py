"""Hands a tool call to the guard for edits, or to that for shell commands if it could matter to a phase."""

from __future__ import annotations

import os

from orchestrator.hooks.protocol import PATH_ARGUMENTS, SHELL_TOOL, open_phases_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.hooks.protocol import Objection, Payload

# With no phase open, only a command that holds one of these can reach the workflow's state or a person's gates.
_WORKFLOW_WORDS = ("phase", ".claude", "objective-lock", "orchestrate-hook")
_PUNCTUATION = str.maketrans(dict.fromkeys("\"'<>|;&()=`", " "))
_MAX_PATHS_TRIED = 30
_MAX_CHARACTERS_TRIED = 4096


def phase_objection(payload: Payload) -> Objection | None:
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
