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
from workers.agents import codex_login, launching, turns
from workers.agents.calls import with_retries
from workers.agents.codex_settings import merged, read_settings
from workers.agents.codex_stream import CodexStream
from workers.agents.contract import Agent, AgentError, AgentOptions, Answer, Prices, Request, Role, tokens_in
from workers.agents.credentials import secrets_among
from workers.agents.failures import out_of_turns
from workers.agents.login_file import lend_login
from workers.agents.model_table import Tariff, listed_model
from workers.agents.reply_format import reply_schema
from workers.agents.untrusted_json import as_count, as_text
from workers.contract.records import to_json
from workers.contract.workspace import Workspace, python_argv

_PROGRAM = launching.AgentProgram(name="codex", npm_package="@openai/codex")
_FLAGS = ("exec", "--json", "--skip-git-repo-check", "--ignore-rules", "--sandbox", "read-only")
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
        self._settings = read_settings()
        self._model = options.model or as_text(self._settings.chosen.get("model")) or None
        self.reports_cost = self._tariff(None).is_known

    def argv(self, request: Request) -> list[str]:
        return [_PROGRAM.shown(), *self._arguments(request, launching.STAGE_PLACEHOLDER), "-"]

    def identity(self, request: Request) -> object:
        chosen = {name: value for name, value in self._settings.chosen.items() if name != "model_providers"}
        return [self.argv(request)[1:], chosen, self._settings.provider.get("base_url"), self._options.max_turns]

    def circumstances(self) -> object:
        return _PROGRAM.version()

    def prices(self, request: Request) -> Prices:
        return self._tariff(request.model).prices

    def context_tokens(self, model: str | None = None) -> int | None:
        listed = listed_model(model or self._model)
        return as_count(self._settings.chosen.get("model_context_window")) or (listed and listed.context_tokens) or None

    def endpoint(self) -> str:
        return self._settings.endpoint(has_subscription=codex_login.has_subscription())

    async def diagnose(self, workspace: Workspace) -> str | None:
        try:
            done = await self._run(["--version"], workspace)
        except AgentError as error:
            return str(error)
        return None if done.ok else workspace.redacted(f"codex {done.explain()}; update or reinstall it")

    async def ask(self, request: Request, workspace: Workspace) -> Answer:
        tariff = self._tariff(request.model)
        tariff.require_for_cost_budget()
        schema = json.dumps(reply_schema(request.role, strict=True))
        _schema_file(workspace.stage.root).write_text(schema, encoding="utf-8")
        flag, limit = workspace.stage.work / "last-turn", self._options.max_turns
        stream = CodexStream(
            meter=workspace.meter,
            tariff=tariff,
            context_tokens=tokens_in(request.prompt),
            turns_left=limit,
            last_turn_flag=flag,
        )
        has_tools = request.role is not Role.REFORMAT

        async def take_turns() -> str:
            """The session is kept in the stage, so that it can be resumed after a passing fault."""
            stream.restart()
            resumed = turns.LAST_TURN if stream.is_last_turn else turns.GO_ON
            program = partial(
                self._run,
                [
                    *self._arguments(request, workspace.stage.root),
                    *(["resume", stream.session] if stream.session else []),
                    "-",
                ],
                workspace,
                prompt=resumed if stream.session else request.prompt,
                settings=_tool_settings(request, workspace, flag, limit) if has_tools else {},
                stdout=Capture(launching.MAX_EVENT_BYTES, on_line=stream.feed),
            )
            return stream.answer(await stream.exit_wait.run(program, stream.has_ended))

        with stream.turn_limit:
            text = await with_retries(take_turns, workspace)
            notices = (f"{request.worker}: {turns.RAN_OUT}",) if has_tools and stream.is_last_turn else ()
            return Answer(text, notices, stream.read_log)
        raise out_of_turns()

    def _tariff(self, model: str | None) -> Tariff:
        return Tariff(self._options, model or self._model)

    def _arguments(self, request: Request, stage: Path) -> list[str]:
        model = request.model or self._options.model
        return [
            *_FLAGS,
            *(["--model", model] if model else []),
            *("--output-schema", os.fspath(_schema_file(stage))),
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
        token = await codex_login.token_settings(self._settings, workspace)
        config = tomlkit.dumps(
            merged(self._settings.chosen, self._settings.switched_off, token, _SETTINGS, settings or {})
        )
        (folder / ".env").write_bytes(self._settings.dotenv)
        (folder / "config.toml").write_text(config, encoding="utf-8", errors="replace")
        async with lend_login(login, folder / "auth.json", workspace, may_refresh=bool(prompt)):
            return await workspace.run(
                [program, *arguments],
                cwd=workspace.stage.work,
                stdin=prompt.encode(errors="replace"),
                env=variables | launching.without_repository(workspace) | {"CODEX_HOME": os.fspath(folder)},
                readable=(*python_footprint(), *self._settings.files),
                network=True,
                stdout=stdout,
            )


def _tool_settings(request: Request, workspace: Workspace, last_turn_flag: Path, max_turns: int) -> dict[str, Any]:
    program, *arguments = python_argv("workers.agents.toolbox_server")
    server = {
        "command": program,
        "args": [*arguments, to_json(launching.toolbox_for(request, workspace)), os.fspath(last_turn_flag)],
        "env_vars": list(workspace.grants.variables),
        # Without its tools the model would give a verdict on code that it has not seen.
        "required": True,
        "default_tools_approval_mode": "approve",
        "startup_timeout_sec": 60,
        "tool_timeout_sec": 600,
    }
    return {"mcp_servers": {"tree": server}, "developer_instructions": f"{_TOOL_HINT} {turns.limit_told(max_turns)}"}


def _schema_file(stage: Path) -> Path:
    return stage / "work" / "reply.schema.json"
