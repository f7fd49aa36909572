"""Proves that installed hooks block, by running their commands against a throwaway project with an open phase."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator.hooks.protocol import AFTER_FAILURE
from orchestrator.hooks.settings import Settings, our_entries, read_settings
from orchestrator.workflow.declaration import init
from orchestrator.workflow.glance import ESCAPE_HATCH, hooks_are_off
from orchestrator.workflow.steps import approve

_FORBIDDEN = "forbidden.txt"
_BARE_PATH = "/usr/bin:/bin"

# The claim, the event, the payload, and text that only the right answer holds.
_PROBES: list[tuple[str, str, dict[str, Any], str]] = [
    (
        "denies a Write outside the phase",
        "PreToolUse",
        {"tool_name": "Write", "tool_input": {"file_path": _FORBIDDEN}},
        "outside the open phase",
    ),
    (
        "denies a shell write outside the phase",
        "PreToolUse",
        {"tool_name": "Bash", "tool_input": {"command": f"echo x > {_FORBIDDEN}"}},
        "outside the open phase",
    ),
    ("lets a read through", "PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "git status"}}, ""),
    (
        "reports a change outside the phase",
        "PostToolUse",
        {"tool_name": "Bash", "tool_input": {"command": "make"}},
        _FORBIDDEN,
    ),
    (
        "reports a change by a command that failed",
        AFTER_FAILURE,
        {"tool_name": "Bash", "tool_input": {"command": "make"}},
        _FORBIDDEN,
    ),
    ("refuses to finish with a gate unmet", "Stop", {"stop_hook_active": False}, '"block"'),
    ("reminds the agent of the phase", "UserPromptSubmit", {"prompt": "hello"}, "additionalContext"),
]


def check(project: Path, settings: Settings) -> Iterator[tuple[str, str | None]]:
    """Each claim, with what is wrong, or None if it holds."""
    yield "the hooks are switched on", _switched_off(project, settings)
    with tempfile.TemporaryDirectory(prefix="orchestrate-check-") as folder:
        _open_phase(Path(folder))
        for claim, event, payload, expected in _PROBES:
            commands = _commands_for(settings, event, payload.get("tool_name", ""))
            payload_text = json.dumps({"hook_event_name": event, "cwd": folder, **payload})
            problems = [_probe(command, Path(folder), project, payload_text, expected) for command in commands]
            yield f"{event} {claim}", next(filter(None, problems), None) if commands else "no such hook is installed"


def _open_phase(folder: Path) -> None:
    init(folder, objective="Check the hooks", files=["allowed.txt"], proof="test -f allowed.txt")
    approve(folder, by="hooks check")
    (folder / _FORBIDDEN).write_text("changed outside the phase\n")


def _switched_off(project: Path, settings: Settings) -> str | None:
    if hooks_are_off(str(project)):
        return f"{ESCAPE_HATCH} exists; delete it"
    if (settings | read_settings(project / ".claude" / "settings.local.json")).get("disableAllHooks"):
        return "`disableAllHooks` is set; remove it"
    # Claude Code silently drops a whole settings file over one value of the wrong type.
    kinds = {"model": str, "apiKeyHelper": str, "outputStyle": str, "env": dict, "permissions": dict}
    mistyped = [key for key, kind in kinds.items() if not isinstance(settings.get(key, kind()), kind)]
    return f"`{mistyped[0]}` has the wrong type, so Claude Code ignores the file; fix it" if mistyped else None


def _commands_for(settings: Settings, event: str, tool: str) -> list[str]:
    return [command for name, matcher, command in our_entries(settings) if name == event and _matches(matcher, tool)]


def _matches(matcher: str, tool: str) -> bool:
    if not tool or matcher in ("", "*"):
        return True
    try:
        return bool((re.fullmatch if re.fullmatch(r"[\w|]+", matcher) else re.search)(matcher, tool))
    except re.error:
        return False


def _probe(command: str, folder: Path, project: Path, payload: str, expected: str) -> str | None:
    # The real project is named so that its policy is found. The nearer, throwaway phase is the one judged.
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([_BARE_PATH, *_folder_of_git()]),
        "CLAUDE_PROJECT_DIR": str(project.resolve()),
    }
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            input=payload,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "it did not answer within a minute"
    if done.returncode:
        return f"it exited with {done.returncode}: {done.stderr.strip()[-200:]}"
    if expected:
        return (
            None
            if expected in done.stdout
            else f"it answered {done.stdout.strip() or done.stderr.strip() or 'nothing'}"
        )
    # A policy may well refuse the shell; one that cannot decide refuses everything.
    broken = "could not decide" in done.stdout or (done.stdout and "tool policy" not in done.stdout)
    return f"it answered {done.stdout.strip()}" if broken else None


def _folder_of_git() -> list[str]:
    return [os.path.dirname(git)] if (git := shutil.which("git")) else []
