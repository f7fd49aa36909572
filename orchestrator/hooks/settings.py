"""Our entries in a project's settings for a coding agent, among whatever else the user keeps there."""

import contextlib
import json
import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator.hooks.main import EVENTS
from orchestrator.hooks.protocol import AFTER_FAILURE, PATH_ARGUMENTS, SHELL_TOOL
from orchestrator.policy.documents import load_json
from orchestrator.workflow.paths import is_home
from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text, real_path, write_atomically

Settings = dict[str, Any]

_TIMEOUT_SECONDS = 30
_OUR_COMMAND = re.compile(rf"(?:^|[/ ])(?:orchestrate-hook|-m orchestrator\.hooks)['\"]? ({'|'.join(EVENTS)})(?: |$)")
_PHASES_OSS = re.compile(r"phases_oss[./]hooks")


class InstalledHook(NamedTuple):
    event: str
    matcher: str
    command: str


class _Host(NamedTuple):
    file: str
    event: str
    """The one that comes before a tool call."""
    limit: Settings
    command_key: str = "command"
    is_flat: bool = False
    """Its events list hooks, not groups of hooks. In memory, each is given a group of its own."""


_HOSTS = {
    "claude": _Host(".claude/settings.json", "PreToolUse", {"timeout": _TIMEOUT_SECONDS}),
    "codex": _Host(".codex/hooks.json", "PreToolUse", {"timeout": _TIMEOUT_SECONDS}),
    "gemini": _Host(".gemini/settings.json", "BeforeTool", {"timeout": _TIMEOUT_SECONDS * 1000}),
    "cursor": _Host(".cursor/hooks.json", "preToolUse", {"timeout": _TIMEOUT_SECONDS}, is_flat=True),
    "copilot": _Host(
        ".github/hooks/orchestrate.json", "preToolUse", {"timeoutSec": _TIMEOUT_SECONDS}, "bash", is_flat=True
    ),
}


def settings_path(project: Path, host: str = "claude") -> Path:
    """Refuses the user's own settings, where a hook would govern every project."""
    if not project.is_dir():
        raise UsageError(f"{project} is not a folder; name the project's root")
    path = project.resolve() / _HOSTS[host].file
    personal = [
        Path(folder).resolve() for folder in (Path.home() / ".claude", os.environ.get("CLAUDE_CONFIG_DIR")) if folder
    ]
    real = real_path(path)
    if is_home(str(project)) or any(place.is_relative_to(folder) for place in (path, real) for folder in personal):
        raise UsageError(f"{project} is your home folder or leads into ~/.claude; name a project's root instead")
    if not real.is_relative_to(project.resolve()):
        raise UsageError(f"{path} is a link that leads out of the project; replace it with a file")
    return real


def read_settings(path: Path, host: str = "claude") -> Settings:
    if not path.exists():
        return {}
    try:
        settings: Settings = load_json(read_user_text(path).strip() or "{}")
        _check_shape(settings)
    except ValueError as error:
        raise UsageError(f"cannot parse {path}: {error}; fix it by hand, nothing was changed") from error
    if _HOSTS[host].is_flat and "hooks" in settings:
        settings["hooks"] = {event: [{"hooks": [hook]} for hook in hooks] for event, hooks in settings["hooks"].items()}
    return settings


def _check_shape(settings: object) -> None:
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError("it must be an object, and so must its `hooks`")
    for event, groups in settings.get("hooks", {}).items():
        if not _is_list_of_objects(groups) or not all(_is_list_of_objects(group.get("hooks", [])) for group in groups):
            raise ValueError(f"`hooks.{event}` must be a list of objects, each with a list of `hooks`")


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def write_settings(path: Path, settings: Settings, host: str = "claude") -> None:
    if _HOSTS[host].is_flat:
        events = settings.get("hooks", {}).items()
        hooks = {event: [hook for group in groups for hook in group["hooks"]] for event, groups in events}
        settings = {"version": 1, **settings, "hooks": hooks}
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode(errors="backslashreplace"))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; check the folder and its permissions") from error


def our_entries(settings: Settings) -> list[InstalledHook]:
    return [entry for entry in _entries(settings) if _OUR_COMMAND.search(entry.command)]


def phases_oss_entries(project: Path) -> dict[Path, list[InstalledHook]]:
    """By settings file. They enforce the same state by other rules, and so contradict ours."""
    personal = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    found = {}
    for path in (
        project / ".claude/settings.json",
        project / ".claude/settings.local.json",
        personal / "settings.json",
    ):
        with contextlib.suppress(UsageError):
            if entries := [entry for entry in _entries(read_settings(path)) if _PHASES_OSS.search(entry.command)]:
                found[path] = entries
    return found


def _entries(settings: Settings) -> list[InstalledHook]:
    return [
        InstalledHook(event, str(group.get("matcher", "")), _command_of(hook))
        for event, groups in settings.get("hooks", {}).items()
        for group in groups
        for hook in group.get("hooks", [])
    ]


def with_ours(settings: Settings, policy_options: list[str], host: str = "claude") -> Settings:
    """Entries that are already right stay where they are, so that a second install changes nothing."""
    hooks = dict(settings.get("hooks", {}))
    for event, wanted in _groups(host, policy_options).items():
        groups = hooks.get(event, [])
        installed = [group for group in groups if any(map(_is_ours, group.get("hooks", [])))]
        if installed != [wanted]:
            hooks[event] = [*_others(groups), wanted]
    return {**settings, "hooks": hooks}


def without_ours(settings: Settings) -> Settings:
    if not our_entries(settings):
        return settings
    hooks = {event: _others(groups) for event, groups in settings["hooks"].items() if _others(groups) or not groups}
    remaining = {**settings, "hooks": hooks}
    if not hooks:
        del remaining["hooks"]
    return remaining


def _others(groups: list[Settings]) -> list[Settings]:
    """The groups without our hooks. One that held only ours is dropped."""
    kept = []
    for group in groups:
        theirs = [hook for hook in group.get("hooks", []) if not _is_ours(hook)]
        if theirs == group.get("hooks", []):
            kept.append(group)
        elif theirs:
            kept.append({**group, "hooks": theirs})
    return kept


def _command_of(hook: Settings) -> str:
    return str(hook.get("command") or hook.get("bash"))


def _is_ours(hook: Settings) -> bool:
    return bool(_OUR_COMMAND.search(_command_of(hook)))


def _groups(host: str, policy_options: list[str]) -> dict[str, Settings]:
    """By event. Other hosts than Claude Code get only the guard before a tool call."""
    if host == "claude":
        events = (*EVENTS.items(), ("post-tool-use", AFTER_FAILURE))
        return {event: _group(name, policy_options if name == "pre-tool-use" else []) for name, event in events}
    about = _HOSTS[host]
    command = shlex.join([*_launcher(), "pre-tool-use", "--for", host, *policy_options])
    return {about.event: {"hooks": [{"type": "command", about.command_key: command, **about.limit}]}}


def _group(name: str, policy_options: list[str]) -> Settings:
    hook = {
        "type": "command",
        "command": shlex.join([*_launcher(), name, *policy_options]),
        "timeout": _TIMEOUT_SECONDS,
    }
    if policy_options:
        # Without this, Claude Code runs the tool when the hook cannot start, crashes or times out.
        return {"matcher": "*", "hooks": [{**hook, "onFailure": "block"}]}
    matchers = {"pre-tool-use": "|".join([*PATH_ARGUMENTS, SHELL_TOOL]), "post-tool-use": SHELL_TOOL}
    return {"matcher": matchers[name], "hooks": [hook]} if name in matchers else {"hooks": [hook]}


def _launcher() -> list[str]:
    """An absolute path, since the agent's PATH need not hold our environment."""
    for folder in (sysconfig.get_path("scripts"), Path(sys.argv[0]).absolute().parent):
        if os.access(script := Path(folder, "orchestrate-hook"), os.X_OK):
            return [str(script)]
    return [sys.executable, "-P", "-m", "orchestrator.hooks"]
