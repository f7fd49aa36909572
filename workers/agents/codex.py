"""Codex as a reviewer. The reviewed repository's configuration, rules, skills and AGENTS.md have no effect on it.

Codex reads files through a shell in a sandbox of its own, which cannot start inside ours, and which would let the model
read its own login and run the target's code. So the shell is switched off, and Codex is served our toolbox instead.
That also lets it start outside the repository, where not even `$skill` in a diff can load anything from it.
"""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sandbox.footprint import python_footprint
from sandbox.pipes import Capture
from sandbox.supervisor import Completed
from workers.agents import codex_login, launching
from workers.agents.codex_stream import CodexStream
from workers.agents.contract import Agent, AgentError, AgentOptions, Prices, Request, Role, tokens_in
from workers.agents.credentials import secrets_among
from workers.agents.failures import out_of_turns
from workers.agents.login_file import lend_login
from workers.agents.reply_format import reply_schema
from workers.contract.records import to_json
from workers.contract.workspace import Workspace, python_argv

_PROGRAM = launching.AgentProgram(name="codex", npm_package="@openai/codex")
_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--sandbox", "read-only")
_FEATURES_OFF = (
    *("apps", "plugins", "hooks", "multi_agent", "daemon_auto_start", "shell_snapshot", "image_generation"),
    *("shell_tool", "view_image", "goals", "sleep_tool", "unbounded_connection_retries", "enable_request_compression"),
)
# In the stage's config.toml, where a key that this version does not know is no error.
_SETTINGS = {
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "cli_auth_credentials_store": "file",
    "analytics": {"enabled": False},
    "skills": {"include_instructions": False},
    "agents": {"enabled": False},
    "features": dict.fromkeys(_FEATURES_OFF, False),
}
_TOOL_HINT = (
    "You have no shell. Examine the code with the tools of the MCP server `tree`: "
    "mcp__tree__glob({pattern}), mcp__tree__grep({pattern, path, glob}) and mcp__tree__read({path, offset, limit}). "
    "The code is not in your working folder; give paths relative to the top of the tree."
)


class CodexAgent(Agent):
    name = "codex"

    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        self._settings = codex_login.user_settings()
        self.reports_cost = options.prices is not None

    def argv(self, request: Request) -> list[str]:
        return [_PROGRAM.shown(), *self._arguments(request, launching.STAGE_PLACEHOLDER)]

    def identity(self, request: Request) -> object:
        chosen = {name: value for name, value in self._settings.items() if name != "model_providers"}
        url = codex_login.own_provider(self._settings).get("base_url")
        return [self._arguments(request, launching.STAGE_PLACEHOLDER), chosen, url]

    def circumstances(self) -> object:
        return _PROGRAM.version()

    def prices(self, request: Request) -> Prices:
        return self._options.prices or Prices()

    async def diagnose(self, workspace: Workspace) -> str | None:
        try:
            done = await self._run(["--version"], workspace)
        except AgentError as error:
            return str(error)
        return None if done.ok else workspace.redacted(f"codex {done.explain()}; update or reinstall it")

    async def ask(self, request: Request, workspace: Workspace) -> str:
        schema = json.dumps(reply_schema(request.role, strict=True))
        _schema_file(workspace.stage.root).write_text(schema, encoding="utf-8")
        stream = CodexStream(
            meter=workspace.meter,
            prices=self.prices(request),
            context_tokens=tokens_in(request.prompt),
            turns_left=self._options.max_turns,
        )
        program = partial(
            self._run,
            self._arguments(request, workspace.stage.root),
            workspace,
            prompt=request.prompt,
            settings={} if request.role is Role.REFORMAT else _tool_settings(request, workspace),
            stdout=Capture(launching.MAX_EVENT_BYTES, on_line=stream.feed),
        )
        with stream.turn_limit:
            return stream.answer(await stream.exit_wait.run(program, stream.has_ended))
        raise out_of_turns()

    def _arguments(self, request: Request, stage: Path) -> list[str]:
        model = request.model or self._options.model
        return [
            *_FLAGS,
            *(["--model", model] if model else []),
            *("--output-schema", os.fspath(_schema_file(stage)), "-"),
        ]

    async def _run(
        self,
        arguments: Sequence[str],
        workspace: Workspace,
        *,
        prompt: str = "",
        settings: dict[str, Any] | None = None,
        stdout: Capture | None = None,
    ) -> Completed:
        import tomlkit

        program = _PROGRAM.require(workspace.target)
        variables, login = codex_login.credentials(self._settings)
        workspace.secrets += secrets_among(variables).values()
        folder = workspace.stage.home / ".codex"
        folder.mkdir(exist_ok=True)
        config = tomlkit.dumps(self._settings | _SETTINGS | (settings or {}))
        (folder / "config.toml").write_text(config, encoding="utf-8", errors="replace")
        async with lend_login(login, folder / "auth.json", workspace, may_refresh=bool(prompt)):
            return await workspace.run(
                [program, *arguments],
                cwd=workspace.stage.work,
                stdin=prompt.encode(errors="replace"),
                env=variables | launching.without_repository(workspace) | {"CODEX_HOME": os.fspath(folder)},
                readable=python_footprint(),
                network=True,
                stdout=stdout,
            )


def _tool_settings(request: Request, workspace: Workspace) -> dict[str, Any]:
    program, *arguments = python_argv("workers.agents.toolbox_server")
    server = {
        "command": program,
        "args": [*arguments, to_json(launching.toolbox_for(request, workspace))],
        "env_vars": list(workspace.grants.variables),
        # Without its tools the model would give a verdict on code that it has not seen.
        "required": True,
        "default_tools_approval_mode": "approve",
        "startup_timeout_sec": 60,
        "tool_timeout_sec": 600,
    }
    return {"mcp_servers": {"tree": server}, "developer_instructions": _TOOL_HINT}


def _schema_file(stage: Path) -> Path:
    return stage / "work" / "reply.schema.json"
