"""Claude Code as a reviewer. The reviewed repository's settings, hooks, servers and mentions have no effect on it."""

import json
import os
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sandbox.pipes import Capture
from sandbox.supervisor import Completed
from workers.agents import claude_login, launching
from workers.agents.claude_spend import list_prices
from workers.agents.claude_stream import ClaudeStream
from workers.agents.contract import Agent, AgentError, AgentOptions, Prices, Request, Role
from workers.agents.credentials import secrets_among
from workers.agents.login_file import lend_login
from workers.agents.reply_format import reply_schema
from workers.agents.tool_grants import ToolGrants
from workers.agents.untrusted_json import as_text, object_from
from workers.contract.workspace import Workspace

_PROGRAM = launching.AgentProgram(name="claude", npm_package="@anthropic-ai/claude-code")
_FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--no-session-persistence"),
    *("--restricted", "--setting-sources=", "--strict-mcp-config", "--disable-slash-commands"),
)
_ENVIRONMENT = {
    # Otherwise `@path` in a pasted diff sends that file to the model.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    # By default it takes three minutes to give up on a wrong key.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
}


class ClaudeAgent(Agent):
    name = "claude"
    reports_cost = True

    def __init__(self, options: AgentOptions) -> None:
        self._options = options
        variables = claude_login.provider_variables()
        self._provider = {name: value for name, value in variables.items() if _affects_replies(name)}
        configured = variables.get("ANTHROPIC_MODEL") or as_text(claude_login.user_settings().get("model"))
        self._model = options.model or configured or None

    def argv(self, request: Request) -> list[str]:
        return [_PROGRAM.shown(), *self._arguments(request, launching.STAGE_PLACEHOLDER)]

    def identity(self, request: Request) -> object:
        return [self._arguments(request, launching.STAGE_PLACEHOLDER), self._provider]

    def circumstances(self) -> object:
        return _PROGRAM.version()

    def prices(self, request: Request) -> Prices:
        return self._options.prices or list_prices(request.model or self._model)

    async def diagnose(self, workspace: Workspace) -> str | None:
        try:
            done = await _run(["auth", "status"], workspace, env=launching.without_repository(workspace))
        except AgentError as error:
            return str(error)
        if object_from(done.stdout).get("loggedIn") is False:
            return f"claude is not logged in; {claude_login.HOW_TO_LOG_IN}"
        return None if done.ok else workspace.redacted(f"claude {done.explain()}; update or reinstall it")

    async def ask(self, request: Request, workspace: Workspace) -> str:
        stream = ClaudeStream(workspace.meter, self._options.prices)
        # `--add-dir` names this folder, also for a job that has no skill.
        (workspace.stage.home / "skills").mkdir(exist_ok=True)
        program = partial(
            _run,
            self._arguments(request, workspace.stage.root),
            workspace,
            # A granted command may be git, which needs the repository.
            env={} if "Bash" in request.tools.tools else launching.without_repository(workspace),
            # A prompt that began with a slash would be taken for a built-in command.
            prompt=f"Your assignment:\n\n{request.prompt}",
            stdout=Capture(launching.MAX_EVENT_BYTES, on_line=stream.feed),
        )
        return stream.answer(await stream.exit_wait.run(program, stream.has_ended))

    def _arguments(self, request: Request, stage: Path) -> list[str]:
        """Lists are given with `=`, since these flags would otherwise swallow the next word too."""
        grants, model = request.tools, request.model or self._model
        tools = () if request.role is Role.REFORMAT else grants.tools
        return [
            *_FLAGS,
            f"--tools={','.join(tools)}",
            *(f"--allowedTools={rule}" for rule in grants.allow),
            *(f"--disallowedTools={rule}" for rule in grants.disallow),
            f"--add-dir={stage / 'home' / 'skills'}",
            *("--permission-mode", _permission_mode(grants)),
            *("--max-turns", str(self._options.max_turns)),
            *(["--model", model] if model else []),
            *("--json-schema", json.dumps(reply_schema(request.role, strict=False), separators=(",", ":"))),
        ]


def _permission_mode(grants: ToolGrants) -> str:
    """In `plan` mode, Claude Code reports an error after a review that called the shell, however well it went."""
    if grants.permission_mode == "plan" and "Bash" in grants.tools:
        return "dontAsk"
    return grants.permission_mode or "dontAsk"


def _affects_replies(variable: str) -> bool:
    return variable.endswith(("_MODEL", "_BASE_URL", "_TOKENS")) or variable.startswith("CLAUDE_CODE_USE_")


async def _run(
    arguments: Sequence[str],
    workspace: Workspace,
    *,
    env: dict[str, str],
    prompt: str = "",
    stdout: Capture | None = None,
) -> Completed:
    program = _PROGRAM.require(workspace.target)
    variables, login = await claude_login.credentials(workspace)
    secrets = secrets_among(variables)
    workspace.secrets += secrets.values()
    folder = workspace.stage.home / ".claude"
    folder.mkdir(exist_ok=True)
    # Claude Code sources this before each granted command, which has no use for the key.
    preamble = folder / "before-commands.sh"
    preamble.write_text(shlex.join(["unset", "--", *secrets]) + "\n")
    places = {
        "CLAUDE_CONFIG_DIR": os.fspath(folder),
        "CLAUDE_CODE_TMPDIR": os.fspath(workspace.stage.tmp),
        "CLAUDE_ENV_FILE": os.fspath(preamble),
    }
    cloud_key = variables.get("GOOGLE_APPLICATION_CREDENTIALS")
    async with lend_login(login, folder / ".credentials.json", workspace, may_refresh=bool(prompt)):
        return await workspace.run(
            [program, *arguments],
            stdin=prompt.encode(errors="replace"),
            env=_ENVIRONMENT | variables | places | env,
            readable=[Path(cloud_key)] if cloud_key else [],
            network=True,
            stdout=stdout,
        )
