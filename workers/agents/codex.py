"""Codex as a reviewer, deaf to the configuration, rules, skills and AGENTS.md of the repository that it reads.

Codex reads files through a shell in a sandbox of its own, which cannot start inside ours, and which would let the model
read its own login and run the target's code. So the shell is switched off, and Codex is served our toolbox instead.
That also lets it start outside the repository, where not even `$skill` in a diff can load anything from it.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sandbox.pipes import Capture
from sandbox.programs import python_footprint
from sandbox.supervisor import Completed
from workers.agents import codex_login, launching
from workers.agents.codex_stream import CodexStream
from workers.agents.contract import Agent, AgentError, AgentOptions, Prices, Request, Role, tokens_in
from workers.agents.credentials import secrets_among
from workers.agents.login_file import lent
from workers.agents.reply_format import reply_schema
from workers.agents.untrusted_json import as_text
from workers.outcome import Reason
from workers.records import to_json
from workers.workspace import Workspace, python_argv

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
        return [os.fspath(launching.locate("codex") or "codex"), *self._arguments(request, launching.STAGE)]

    def identity(self, request: Request) -> object:
        chosen = {name: value for name, value in self._settings.items() if name != "model_providers"}
        url = codex_login.own_provider(self._settings).get("base_url")
        return [self._arguments(request, launching.STAGE), chosen, url]

    def circumstances(self) -> object:
        return launching.version_of("codex")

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
        stream = CodexStream(workspace.meter, self.prices(request), tokens_in(request.prompt), self._options.max_turns)
        with stream.turns:
            done = await self._run(
                self._arguments(request, workspace.stage.root),
                workspace,
                prompt=request.prompt,
                settings={} if request.role is Role.REFORMAT else _tool_settings(request, workspace),
                stdout=Capture(launching.LONGEST_EVENT, on_line=stream.feed),
            )
            return stream.answer(done)
        raise AgentError("the review was not finished within its turns; raise --max-turns")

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
        if not (program := launching.locate("codex", workspace.target)):
            raise AgentError(launching.why_absent("codex", "@openai/codex"), Reason.AGENT_UNAVAILABLE)
        variables, login = codex_login.credentials(self._settings)
        if problem := self._missing_login(variables, logged_in=login is not None):
            raise AgentError(problem, Reason.AGENT_UNAVAILABLE)
        workspace.secrets += secrets_among(variables).values()
        folder = workspace.stage.home / ".codex"
        folder.mkdir(exist_ok=True)
        config = codex_login.as_toml(self._settings | _SETTINGS | (settings or {}))
        (folder / "config.toml").write_text(config, encoding="utf-8", errors="replace")
        async with lent(login, folder / "auth.json", workspace, refreshes=bool(prompt)):
            return await workspace.run(
                [program, *arguments],
                cwd=workspace.stage.work,
                stdin=prompt.encode(errors="replace"),
                env=variables | launching.without_repository(workspace) | {"CODEX_HOME": os.fspath(folder)},
                readable=python_footprint(),
                network=True,
                stdout=stdout,
            )

    def _missing_login(self, variables: dict[str, str], *, logged_in: bool) -> str | None:
        if name := as_text(codex_login.own_provider(self._settings).get("env_key")):
            return None if variables.get(name) else f"codex's provider takes its key from {name}; set that variable"
        if codex_login.uses_openai_login(self._settings) and not logged_in and "CODEX_API_KEY" not in variables:
            return f"codex is not logged in; {codex_login.HOW_TO_LOG_IN}"
        return None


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
