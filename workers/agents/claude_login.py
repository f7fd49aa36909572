"""How the user logs in to Claude Code, put into a form that works in a stage."""

from typing import Any

from workers.agents.claude_settings import ClaudeSettings, user_folder
from workers.agents.credentials import key_from_command
from workers.agents.login_file import LoginFile
from workers.agents.untrusted_json import as_amount, as_object, as_text
from workers.contract.workspace import Workspace

HOW_TO_LOG_IN = "run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN"

_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


async def credentials(settings: ClaudeSettings, workspace: Workspace) -> tuple[dict[str, str], LoginFile | None]:
    """The variables to pass, and the subscription's login file unless a key takes precedence over it."""
    variables = dict(settings.variables)
    if settings.key_helper and "ANTHROPIC_AUTH_TOKEN" not in variables:
        problem = f"the apiKeyHelper in Claude Code's settings gave no key; correct it, or {HOW_TO_LOG_IN}"
        key = await key_from_command(["/bin/sh", "-c", settings.key_helper], user_folder(), workspace, problem)
        # Claude Code sends a helper's key in both headers, unless one has a key of its own.
        variables = dict.fromkeys(("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), key) | variables
    if settings.console_key and not variables.keys() & _CREDENTIALS:
        variables["ANTHROPIC_API_KEY"] = settings.console_key
    if variables.keys() & _CREDENTIALS:
        return variables, None
    path = user_folder() / ".credentials.json"
    return variables, LoginFile(path=path, keys=("claudeAiOauth",), expiry=_expiry, is_renewal=_is_renewal)


def _expiry(login: dict[str, Any]) -> float:
    milliseconds = as_object(login.get("claudeAiOauth")).get("expiresAt")
    return as_amount(milliseconds // 1000) if isinstance(milliseconds, int) else 0.0


def _is_renewal(new: dict[str, Any], old: dict[str, Any]) -> bool:
    tokens = as_object(new.get("claudeAiOauth"))
    return all(as_text(tokens.get(name)) for name in ("accessToken", "refreshToken")) and _expiry(new) > _expiry(old)
