"""Holds a change of one file to the open phase, whether an editing tool or a shell command makes it."""

from __future__ import annotations

import os

from orchestrator.hooks.protocol import deny, listed, open_phases_above, shown, strictest
from orchestrator.workflow.paths import PENDING_APPROVAL, STATE_FILES, hooks_are_off, is_allowed, is_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.hooks.protocol import Objection, State

_NEVER_OUTPUT = frozenset(
    (".claude", ".codex", ".cursor", ".gemini", ".git", ".phases", ".venv", "venv", "node_modules", "site-packages")
)
"""Settings and dependencies are ignored too, but they decide what the hooks and the proof do."""


def edit_objection(path: str) -> Objection | None:
    real = os.path.realpath(path)
    scoped = (scope_objection(root, state, relative(real, root)) for root, state in open_phases_above([real]).items())
    return state_objection(os.path.normpath(path)) or state_objection(real) or strictest(scoped)


def relative(path: str, root: str) -> str:
    return path[len(root) :].lstrip("/")


def state_objection(path: str) -> Objection | None:
    """Denies the workflow's own files, whether or not a phase is open. Case is ignored, as by some file systems."""
    for name in STATE_FILES:
        root = path[: -len(name)]
        # A NUL marks a part of a shell command's path that is not known, so that the root cannot be looked at.
        if path.lower().endswith(f"/{name}") and ("\0" in root or not (is_home(root) or hooks_are_off(root))):
            return deny_state_file(name)
    return None


def deny_state_file(name: str) -> Objection:
    return deny(
        f"{name} belongs to the phase workflow, and an agent may not change it. "
        "Use `orchestrate phase status` to see the phase, and ask the user if it has to change."
    )


def scope_objection(root: str, state: State, path: str) -> Objection | None:
    """`path` is relative to the root, with links resolved."""
    if is_allowed(path, files_allowed=()):  # the reviews folder, which needs no approval
        return None
    if state["status"] == PENDING_APPROVAL:
        return deny(
            f"The open phase is not approved yet, so {shown(path or root)} may not change. Show the user the plan and "
            "ask them to reply `go phase`, or to run `orchestrate phase approve` themselves."
        )
    if is_allowed(path, state["files_allowed"]) or _is_ignored_output(root, path):
        return None
    return deny(
        f"{shown(path or root)} is outside the open phase's files_allowed ({listed(state['files_allowed'])}). "
        "Change only those, and keep scratch files outside the project. "
        "If the work needs this path, run `orchestrate phase amend --files PATH` and ask the user to approve."
    )


def _is_ignored_output(root: str, path: str) -> bool:
    """What git ignores is no part of the phase's content."""
    names = path.lower().split("/")
    if not path or not _NEVER_OUTPUT.isdisjoint(names) or names[-1].startswith(".env"):
        return False
    from workers.git.command import GitFailedError, fields, git

    # A pattern such as `build/` matches a folder that is yet to be made only if it is named with its slash.
    asked = f"./{path}" if os.path.lexists(os.path.join(root, path)) else f"./{path}/"
    try:
        ignored = fields(git(root, "check-ignore", "-z", "--stdin", stdin=os.fsencode(f".\0{asked}\0")))
    except GitFailedError:
        return False
    # An enclosing repository may ignore the whole project.
    return ignored == [asked]
