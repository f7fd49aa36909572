"""Claude Code as a reviewer. The reviewed repository's settings, hooks, servers and mentions have no effect on it."""

import json
import os
import shlex
import uuid
from collections.abc import Sequence
from functools import partial

from attrs import evolve

from sandbox.pipes import Capture
from sandbox.supervisor import Completed
from workers.agents import claude_login, launching, turns
from workers.agents.calls import stop_if_over_budget, with_retries
from workers.agents.claude_settings import read_settings
from workers.agents.claude_spend import list_prices
from workers.agents.claude_stream import ClaudeStream
from workers.agents.contract import Agent, AgentError, AgentOptions, Answer, Prices, Request, Role
from workers.agents.credentials import secrets_among
from workers.agents.login_file import lend_login
from workers.agents.reply_format import reply_schema
from workers.agents.tool_grants import ToolGrants
from workers.agents.untrusted_json import as_count, object_from
from workers.contract.workspace import Workspace

_PROGRAM = launching.AgentProgram(name="claude", npm_package="@anthropic-ai/claude-code")
_FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--input-format=stream-json"),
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
        self._settings = read_settings()
        self._model = options.model or self._settings.model

    def argv(self, request: Request) -> list[str]:
        return [_PROGRAM.shown(), *self._arguments(request, self._options.max_turns)]

    def identity(self, request: Request) -> object:
        provider = {name: value for name, value in self._settings.variables.items() if _affects_replies(name)}
        return [self._arguments(request, self._options.max_turns), provider]

    def circumstances(self) -> object:
        return _PROGRAM.version()

    def prices(self, request: Request) -> Prices:
        return self._options.prices or list_prices(request.model or self._model)

    def context_tokens(self, model: str | None = None) -> int | None:
        """Claude's own is larger than any prompt of ours. This is how users declare another model behind a gateway."""
        return as_count(self._settings.variables.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS")) or None

    def endpoint(self) -> str:
        return self._settings.endpoint

    async def diagnose(self, workspace: Workspace) -> str | None:
        try:
            done = await self._run(["auth", "status"], workspace, env=launching.without_repository(workspace))
        except AgentError as error:
            return str(error)
        if object_from(done.stdout).get("loggedIn") is False:
            return f"claude is not logged in; {claude_login.HOW_TO_LOG_IN}"
        return None if done.ok else workspace.redacted(f"claude {done.explain()}; update or reinstall it")

    async def ask(self, request: Request, workspace: Workspace) -> Answer:
        may_cache = not any(name.startswith("DISABLE_PROMPT_CACHING") for name in self._settings.variables)
        try:
            return await self._converse(request, workspace, marks_prefix=may_cache and bool(request.prefix))
        except AgentError as error:
            # A request may hold four breakpoints. Claude Code uses three, but another version may use more.
            if "cache_control" not in str(error):
                raise
        return await self._converse(request, workspace, marks_prefix=False)

    async def _converse(self, request: Request, workspace: Workspace, *, marks_prefix: bool) -> Answer:
        """The session is kept in the stage, so that after a passing fault, or for the last turn, it can be resumed."""
        stream, limit = ClaudeStream(workspace.meter, self._options.prices), self._options.max_turns
        # A granted command may be git, which needs the repository.
        env = {} if "Bash" in request.tools.tools else launching.without_repository(workspace)
        if marks_prefix:
            # The API refuses a breakpoint of an hour, as a subscription's are, after ours of five minutes.
            env["FORCE_PROMPT_CACHING_5M"] = "1"
        session = ""
        notices: list[str] = []

        async def take_turns() -> str:
            nonlocal session
            is_last = stream.ran_out_of_turns or stream.turns >= limit - 1
            if stream.turns:
                flags, blocks = ["--resume", session], [_text(turns.LAST_TURN if is_last else turns.GO_ON)]
                notices[:] = [f"{request.worker}: {turns.RAN_OUT}"] if is_last else []
            else:
                session = str(uuid.uuid4())
                flags, blocks = ["--session-id", session], _opening(request, limit, marks_prefix=marks_prefix)
            arguments = self._arguments(request, 1 if is_last else limit - 1 - stream.turns, may_use_tools=not is_last)
            program = partial(
                self._run,
                [*arguments, *flags, *_skill_folder(workspace)],
                workspace,
                env=env,
                prompt=json.dumps({"type": "user", "message": {"role": "user", "content": blocks}}) + "\n",
                stdout=Capture(launching.MAX_EVENT_BYTES, on_line=stream.feed),
            )
            stream.restart()
            done = await stream.exit_wait.run(program, stream.has_ended)
            if stream.ran_out_of_turns and not is_last:
                await stop_if_over_budget(workspace)
                return await take_turns()
            return stream.answer(done)

        return Answer(await with_retries(take_turns, workspace), tuple(notices), stream.read_log)

    def _arguments(self, request: Request, max_turns: int, *, may_use_tools: bool = True) -> list[str]:
        """Lists are given with `=`, since these flags would otherwise swallow the next word too."""
        grants, model = request.tools, request.model or self._model
        tools = grants.tools if may_use_tools and request.role is not Role.REFORMAT else ()
        return [
            *_FLAGS,
            f"--tools={','.join(tools)}",
            *(f"--allowedTools={rule}" for rule in grants.allow),
            *(f"--disallowedTools={rule}" for rule in grants.disallow),
            *("--permission-mode", _permission_mode(grants)),
            *("--max-turns", str(max_turns)),
            *(["--model", model] if model else []),
            *("--json-schema", json.dumps(reply_schema(request.role, strict=False), separators=(",", ":"))),
        ]

    async def _run(
        self,
        arguments: Sequence[str],
        workspace: Workspace,
        *,
        env: dict[str, str],
        prompt: str = "",
        stdout: Capture | None = None,
    ) -> Completed:
        program = _PROGRAM.require(workspace.target)
        variables, login = await claude_login.credentials(self._settings, workspace)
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
        # The user's settings outrank their shell, and so also what --pass-env lets in from it.
        passed = tuple(name for name in workspace.grants.variables if name not in variables)
        workspace.grants = evolve(workspace.grants, variables=passed)
        async with lend_login(login, folder / ".credentials.json", workspace, may_refresh=bool(prompt)):
            return await workspace.run(
                [program, *arguments],
                stdin=prompt.encode(errors="replace"),
                env=_ENVIRONMENT | variables | places | env,
                readable=self._settings.files,
                network=True,
                stdout=stdout,
            )


def _opening(request: Request, max_turns: int, *, marks_prefix: bool) -> list[dict[str, object]]:
    # A prompt that began with a slash would be taken for a built-in command.
    first = f"Your assignment:\n\n{request.prefix}"
    last = f"Your part:\n\n{request.rest}" if marks_prefix else first + request.rest
    own = _text(last if request.role is Role.REFORMAT else f"{last}\n\n{turns.limit_told(max_turns)}")
    return [_text(first) | {"cache_control": {"type": "ephemeral"}}, own] if marks_prefix else [own]


def _text(text: str) -> dict[str, object]:
    return {"type": "text", "text": text.encode(errors="replace").decode()}


def _skill_folder(workspace: Workspace) -> list[str]:
    """Only where there is more to read than the prompt holds: for some models its path comes before the shared text."""
    skill = workspace.skill_file
    has_more = skill and any(path != skill for path in skill.parent.iterdir())
    return [f"--add-dir={skill.parent}"] if skill and has_more else []


def _permission_mode(grants: ToolGrants) -> str:
    """In `plan` mode, Claude Code reports an error after a review that called the shell, however well it went."""
    if grants.permission_mode == "plan" and "Bash" in grants.tools:
        return "dontAsk"
    return grants.permission_mode or "dontAsk"


def _affects_replies(variable: str) -> bool:
    return variable.endswith(("_MODEL", "_BASE_URL", "_TOKENS")) or variable.startswith("CLAUDE_CODE_USE_")
