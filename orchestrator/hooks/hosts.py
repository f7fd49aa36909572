"""Coding agents other than Claude Code: their calls in its terms, which the guards judge, and an answer in theirs."""

from __future__ import annotations

import json

from orchestrator.hooks.protocol import PATH_ARGUMENTS, SHELL_TOOL, Payload, deny, permission_reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from orchestrator.hooks.protocol import Objection, Reply

# Each of Claude Code's tools, with the names that the other hosts give to its like.
_COUNTERPARTS = {
    SHELL_TOOL: "Shell bash run_shell_command run_in_terminal",
    "Write": "StrReplace Delete EditNotebook create edit write_file replace create_file replace_string_in_file "
    "insert_edit_into_file edit_notebook_file",
    "Read": "view view_image read_file",
    "Grep": "grep rg glob grep_search search_file_content file_search list_dir list_directory",
    "TodoWrite": "update_plan write_todos update_todo report_intent",
}
_TOOLS = {name: tool for tool, names in _COUNTERPARTS.items() for name in names.split()}
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_notebook")
_FOLDER_KEYS = ("workdir", "working_directory", "dir_path", "cwd")
_PATCH_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def translated(data: bytes) -> list[bytes]:
    """The payloads that Claude Code would send for this call: a patch is one for each file. Raises ValueError."""
    fields = Payload(data).fields
    tool = fields.get("tool_name") or fields.get("toolName")
    arguments = fields.get("tool_input") or fields.get("toolArgs") or {}
    if isinstance(arguments, str):
        arguments = {"input": arguments} if arguments.lstrip().startswith("***") else json.loads(arguments)
    if not isinstance(tool, str) or not isinstance(arguments, dict):
        raise ValueError("the payload does not name a tool and its arguments")
    cwd = fields.get("cwd") or next(iter(fields.get("workspace_roots") or ()), "")
    calls = ({"tool_name": name, "tool_input": given, "cwd": cwd} for name, given in _calls(tool, arguments))
    return [json.dumps(call).encode() for call in calls]


def _calls(name: str, arguments: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    tool = _TOOLS.get(name, name)
    if name == "apply_patch":
        lines = (line.strip() for text in arguments.values() if isinstance(text, str) for line in text.split("\n"))
        paths = (line.partition(":")[2].strip() for line in lines if line.startswith(_PATCH_HEADERS))
        yield from (("Write", {"file_path": path}) for path in paths)
    elif name == "multi_replace_string_in_file":
        yield from (("Write", {"file_path": _first(each, _PATH_KEYS)}) for each in arguments["replacements"])
    elif tool == SHELL_TOOL and (folder := _first(arguments, _FOLDER_KEYS)):
        from shlex import quote

        yield tool, {"command": f"cd {quote(folder)}\n{arguments['command']}"}
    elif tool in (*PATH_ARGUMENTS, "Read") and (path := _first(arguments, _PATH_KEYS)):
        yield tool, {**arguments, "file_path": path}
    else:
        yield tool, arguments


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((str(arguments[key]) for key in keys if arguments.get(key)), "")


def reply_for(host: str, objection: Objection) -> Reply:
    if host == "copilot":
        # Its command line reads the top level, and VS Code reads Claude Code's form.
        decision = {"permissionDecision": objection.decision, "permissionDecisionReason": objection.reason}
        return {**decision, **(permission_reply(objection) or {})}
    reason = objection.reason
    if objection.decision == "ask":
        # These hosts would run the tool after an `ask`.
        reason += " This needs the user's consent, which a hook cannot ask for here: ask them to do it themselves."
    if host == "cursor":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    return {"decision": "deny", "reason": reason} if host == "gemini" else permission_reply(deny(reason))
