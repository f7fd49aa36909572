"""What every hook needs: Claude Code's payload, the phases that govern it, and the answers that it acts on.

They share one module because each further import adds to every tool call.
"""

from __future__ import annotations

import json
import os
import sys

from orchestrator.workflow.paths import find_root, read_open_phase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    Reply = dict[str, Any] | None
    State = dict[str, Any]

MAX_PAYLOAD = 64 << 20
PATH_ARGUMENTS = {"Edit": "file_path", "MultiEdit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
SHELL_TOOL = "Bash"
AFTER_FAILURE = "PostToolUseFailure"
"""Sent in place of PostToolUse when a command exits with an error, whatever it wrote first."""


class Payload:
    """What Claude Code sends on standard input. A malformed one raises ValueError."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_PAYLOAD:
            raise ValueError(f"the payload is larger than {MAX_PAYLOAD >> 20} MiB")
        try:
            self.fields = json.loads(data)
        except (RecursionError, ValueError) as error:
            raise ValueError(f"the payload is not JSON: {error}") from None
        if not isinstance(self.fields, dict):
            raise ValueError("the payload is not a JSON object")
        self.tool: str = self._field("tool_name", str)
        self.arguments: dict[str, Any] = self._field("tool_input", dict)
        self.prompt: str = self._field("prompt", str)
        self.project = os.environ.get("CLAUDE_PROJECT_DIR", "")
        self.cwd = os.path.abspath(self._field("cwd", str) or self.project)

    def _field(self, name: str, kind: type) -> Any:
        value = self.fields.get(name)
        if value is not None and not isinstance(value, kind):
            raise ValueError(f"the payload's `{name}` has the wrong type")
        return value or kind()

    def text_argument(self, name: str) -> str:
        if not isinstance(value := self.arguments.get(name), str):
            raise ValueError(f"the payload's `tool_input` has no `{name}`")
        return value

    def open_phases(self) -> dict[str, State]:
        """The phases that govern the session, by root: the agent's folder may have left the project's."""
        return open_phases_above([self.cwd, self.project or self.cwd])


def open_phases_above(paths: Iterable[str]) -> dict[str, State]:
    """The open phases at or above any of the paths, nearest first. A corrupt one is reported and passed over."""
    phases = {}
    for root in dict.fromkeys(root for path in dict.fromkeys(paths) for root in _roots_above(path)):
        try:
            if state := read_open_phase(root):
                phases[root] = state
        except (OSError, ValueError) as error:
            fail_open(f"the phase state in {root} cannot be read ({error}); run `orchestrate phase rebuild`")
    return phases


def nearest(phases: dict[str, State]) -> tuple[str, State]:
    """The root and state of the first of `open_phases_above`."""
    return next(iter(phases.items()))


def _roots_above(path: str) -> Iterator[str]:
    while root := find_root(path):
        yield root
        if (path := os.path.dirname(root)) == root:
            return


_reported: set[str] = set()


def fail_open(problem: str) -> None:
    """Say on stderr, once, that a check was skipped."""
    if problem not in _reported:
        _reported.add(problem)
        sys.stderr.write(f"orchestrate-hook: failing open, the phase was not enforced: {shown(problem, 500)}\n")


def shown(text: str, limit: int = 200) -> str:
    """Text from the project or the agent, on one short line that is safe to display."""
    if not text.isprintable():
        from sandbox.base.text import printable

        text = printable(text[: limit + 1])
    return text if len(text) <= limit else f"{text[:limit]}…"


def listed(items: list[str], limit: int = 12) -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(shown, items[:limit])) + more


class Objection:
    """A reason not to run a call unasked. There is no `allow`: saying so would grant a permission."""

    def __init__(self, decision: str, reason: str) -> None:
        self.decision = decision
        self.reason = reason


def deny(reason: str) -> Objection:
    return Objection("deny", reason)


def ask(reason: str) -> Objection:
    return Objection("ask", reason)


def strictest(objections: Iterable[Objection | None]) -> Objection | None:
    first_question = None
    for objection in objections:
        if objection and objection.decision == "deny":
            return objection
        first_question = first_question or objection
    return first_question


def permission_reply(objection: Objection) -> Reply:
    decision = {"permissionDecision": objection.decision, "permissionDecisionReason": objection.reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def blocking_reply(reason: str) -> Reply:
    return {"decision": "block", "reason": reason}


def context_reply(text: str, event: str = "UserPromptSubmit") -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
