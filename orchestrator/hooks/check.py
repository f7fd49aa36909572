"""Proves that installed hooks block, by running their commands against a throwaway project with an open phase."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator.hooks.protocol import AFTER_FAILURE
from orchestrator.hooks.settings import Settings, our_entries, read_settings
from orchestrator.workflow.declaration import init
from orchestrator.workflow.paths import ESCAPE_HATCH, hooks_are_off
from orchestrator.workflow.steps import approve

_FORBIDDEN = "forbidden.txt"
_BARE_PATH = "/usr/bin:/bin"
_TIMEOUT_SECONDS = 60


class _Probe(NamedTuple):
    claim: str
    event: str
    payload: dict[str, Any]
    expected: str | None
    """Text that only the right answer holds, or None if the right answer is silence."""


def _shell_call(command: str) -> dict[str, Any]:
    return {"tool_name": "Bash", "tool_input": {"command": command}}


_WRITE_CALL = {"tool_name": "Write", "tool_input": {"file_path": _FORBIDDEN}}
_DENIAL = "outside the open phase"
_PROBES = (
    _Probe("denies a Write outside the phase", "PreToolUse", _WRITE_CALL, _DENIAL),
    _Probe("denies a shell write outside the phase", "PreToolUse", _shell_call(f"echo x > {_FORBIDDEN}"), _DENIAL),
    _Probe("lets a read through", "PreToolUse", _shell_call("git status"), None),
    _Probe("reports a change outside the phase", "PostToolUse", _shell_call("make"), _FORBIDDEN),
    _Probe("reports a change by a command that failed", AFTER_FAILURE, _shell_call("make"), _FORBIDDEN),
    _Probe("refuses to finish with a gate unmet", "Stop", {"stop_hook_active": False}, '"block"'),
    _Probe("reminds the agent of the phase", "UserPromptSubmit", {"prompt": "hello"}, "additionalContext"),
)


def check(project: Path, settings: Settings) -> Iterator[tuple[str, str | None]]:
    """Each claim, with what is wrong, or None if it holds."""
    yield "the hooks are switched on", _switched_off(project, settings)
    with tempfile.TemporaryDirectory(prefix="orchestrate-check-") as folder:
        _open_phase(Path(folder))
        for probe in _PROBES:
            commands = _commands_for(settings, probe)
            problems = (_problem(command, probe, Path(folder), project) for command in commands)
            problem = next(filter(None, problems), None) if commands else "no such hook is installed"
            yield f"{probe.event} {probe.claim}", problem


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


def _commands_for(settings: Settings, probe: _Probe) -> list[str]:
    tool = probe.payload.get("tool_name", "")
    entries = our_entries(settings)
    return [entry.command for entry in entries if entry.event == probe.event and _matches(entry.matcher, tool)]


def _matches(matcher: str, tool: str) -> bool:
    """As Claude Code does: names joined by `|` match exactly, and anything else is an unanchored pattern."""
    if not tool or matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|]+", matcher):
        return tool in matcher.split("|")
    try:
        return bool(re.search(matcher, tool))
    except re.error:
        return False


def _problem(command: str, probe: _Probe, folder: Path, project: Path) -> str | None:
    # The real project is named so that its policy is found. The nearer, throwaway phase is the one judged.
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([_BARE_PATH, *_folder_of_git()]),
        "CLAUDE_PROJECT_DIR": str(project.resolve()),
    }
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            input=json.dumps({"hook_event_name": probe.event, "cwd": str(folder), **probe.payload}),
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"it did not answer within {_TIMEOUT_SECONDS} seconds"
    if done.returncode:
        return f"it exited with {done.returncode}: {done.stderr.strip()[-200:]}"
    if _is_right(done.stdout, probe):
        return None
    return f"it answered {done.stdout.strip() or done.stderr.strip() or 'nothing'}"


def _is_right(answer: str, probe: _Probe) -> bool:
    if probe.expected:
        return probe.expected in answer
    # A working policy may well refuse the shell; one that cannot decide refuses everything.
    return not answer or ("tool policy" in answer and "could not decide" not in answer)


def _folder_of_git() -> list[str]:
    return [os.path.dirname(git)] if (git := shutil.which("git")) else []
