"""What is taken from the user's own Claude Code set-up: how they log in, their provider and their model."""

import json
import os
import re
from pathlib import Path
from typing import Any

from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text
from sandbox.supervisor import Command
from workers.agents.contract import AgentError
from workers.agents.launching import settings_folder
from workers.agents.login_file import LoginFile, read_object
from workers.agents.untrusted_json import as_amount, as_object, as_text
from workers.contract.outcome import Reason
from workers.contract.workspace import Workspace

HOW_TO_LOG_IN = "run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN"

_OWN_VARIABLES = re.compile(
    r"ANTHROPIC_(?!ADMIN)\w+|API_TIMEOUT_MS|MAX_THINKING_TOKENS|"
    r"CLAUDE_CODE_(?:OAUTH_TOKEN|MAX_RETRIES|MAX_OUTPUT_TOKENS|USE_(?:BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH)"
)
_CLOUD_VARIABLES = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_",),
    "CLAUDE_CODE_USE_VERTEX": ("CLOUD_ML_REGION", "VERTEX_REGION_", "GOOGLE_APPLICATION_CREDENTIALS"),
}
_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_HELPER_SECONDS = 60


def user_settings() -> dict[str, Any]:
    """A broken file is an error: it may name the gateway that the code was meant to go to."""
    path = _folder() / "settings.json"
    try:
        return as_object(json.loads(read_user_text(path).strip() or "{}")) if path.exists() else {}
    except ValueError as error:
        raise UsageError(f"cannot read {path}: {error}; correct it") from error


def provider_variables() -> dict[str, str]:
    """Anthropic's, and a cloud's only if the user reaches Claude through that cloud."""
    configured = {name: str(value) for name, value in as_object(user_settings().get("env")).items()}
    known = {name: value for name, value in {**configured, **os.environ}.items() if value and "\0" not in value}
    switched_on = (switch for switch in _CLOUD_VARIABLES if known.get(switch, "0").lower() not in ("0", "false"))
    clouds = tuple(prefix for switch in switched_on for prefix in _CLOUD_VARIABLES[switch])
    return {name: value for name, value in known.items() if _OWN_VARIABLES.fullmatch(name) or name.startswith(clouds)}


async def credentials(workspace: Workspace) -> tuple[dict[str, str], LoginFile | None]:
    """The variables to pass, and the subscription's login file unless a key takes precedence over it."""
    variables = provider_variables()
    if not variables.keys() & _CREDENTIALS:
        variables |= await _stored_key(workspace)
    if variables.keys() & _CREDENTIALS:
        return variables, None
    path = _folder() / ".credentials.json"
    return variables, LoginFile(path=path, keys=("claudeAiOauth",), expiry=_expiry, is_renewal=_is_renewal)


def _folder() -> Path:
    return settings_folder("CLAUDE_CONFIG_DIR", ".claude")


async def _stored_key(workspace: Workspace) -> dict[str, str]:
    """Variables for the key of the user's `apiKeyHelper` or Console login. The stage cannot see either."""
    if helper := as_text(user_settings().get("apiKeyHelper")):
        # Claude Code sends a helper's key in both headers.
        return dict.fromkeys(("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), await _run_helper(helper, workspace))
    state = (_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    key = as_text(read_object(state).get("primaryApiKey"))
    return {"ANTHROPIC_API_KEY": key} if key else {}


async def _run_helper(helper: str, workspace: Workspace) -> str:
    """It is the user's own command and needs their home, so it runs outside the stage, and away from the target."""
    done = await workspace.supervisor.run(
        Command(argv=["/bin/sh", "-c", helper], cwd=_folder(), timeout=_HELPER_SECONDS)
    )
    key = done.stdout.decode(errors="replace").strip()
    if not done.ok or not key or not key.isprintable():
        problem = f"the apiKeyHelper in {_folder() / 'settings.json'} gave no key; correct it, or {HOW_TO_LOG_IN}"
        raise AgentError(problem, Reason.AGENT_UNAVAILABLE)
    return key


def _expiry(login: dict[str, Any]) -> float:
    milliseconds = as_object(login.get("claudeAiOauth")).get("expiresAt")
    return as_amount(milliseconds // 1000) if isinstance(milliseconds, int) else 0.0


def _is_renewal(new: dict[str, Any], old: dict[str, Any]) -> bool:
    tokens = as_object(new.get("claudeAiOauth"))
    return all(as_text(tokens.get(name)) for name in ("accessToken", "refreshToken")) and _expiry(new) > _expiry(old)
