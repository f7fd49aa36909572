"""How the user logs in to Codex, put into a form that works in a stage."""

import base64
import os
from typing import Any

from sandbox.base.files import user_path
from sandbox.environment import inherited
from sandbox.programs import find_program, search_path
from workers.agents.codex_settings import CodexSettings, user_folder
from workers.agents.contract import AgentError
from workers.agents.credentials import key_from_command
from workers.agents.login_file import LoginFile
from workers.agents.untrusted_json import as_amount, as_list, as_object, as_text, object_from
from workers.contract.outcome import Reason
from workers.contract.workspace import Workspace

HOW_TO_LOG_IN = "run `codex login`, or set OPENAI_API_KEY"

_LOGIN_KEYS = ("auth_mode", "OPENAI_API_KEY", "tokens", "last_refresh")


def has_subscription() -> bool:
    return not os.environ.get("CODEX_API_KEY") and bool(as_object(_login_file().read()).get("tokens"))


async def token_settings(settings: CodexSettings, workspace: Workspace) -> dict[str, Any]:
    """Runs the provider's `auth.command`, which would not work in the stage, and has Codex read its token instead."""
    auth = as_object(settings.provider.get("auth"))
    if not (command := as_text(auth.get("command"))):
        return {}
    problem = f"the auth.command of codex's provider, {command}, gave no token; correct it"
    folder = user_folder() / user_path(as_text(auth.get("cwd")) or ".")
    named = os.fspath(folder / user_path(command)) if "/" in command else command
    if not (program := find_program(named, search=search_path(avoid=workspace.target))):
        raise AgentError(problem, Reason.AGENT_UNAVAILABLE)
    argv = [os.fspath(program), *map(str, as_list(auth.get("args")))]
    token = await key_from_command(argv, folder, workspace, problem)
    workspace.secrets.append(token)
    file = workspace.stage.home / "provider-token"
    file.write_text(token, encoding="utf-8")
    reading = {"command": "/bin/cat", "args": [os.fspath(file)], "cwd": os.fspath(workspace.stage.work)}
    # A managed command cannot be replaced. When it fails, Codex goes on with the provider's fixed headers.
    headers = {"Authorization": f"Bearer {token}"}
    return {"model_providers": {settings.provider_name: {"auth": reading, "http_headers": headers}}}


def _login_file() -> LoginFile:
    return LoginFile(path=user_folder() / "auth.json", keys=_LOGIN_KEYS, expiry=_expiry, is_renewal=_is_renewal)


def credentials(settings: CodexSettings) -> tuple[dict[str, str], LoginFile | None]:
    """The variables to pass, and the login file if that is what Codex will use. Raises AgentError if logged out."""
    provider = settings.provider
    key_name = as_text(provider.get("env_key"))
    variables = inherited([key_name, *map(as_text, as_object(provider.get("env_http_headers")).values())])
    variables |= settings.variables
    if key_name and not variables.get(key_name):
        raise AgentError(f"codex's provider takes its key from {key_name}; set that variable", Reason.AGENT_UNAVAILABLE)
    if settings.provider_name != "openai" and not provider.get("requires_openai_auth"):
        return variables, None

    variables |= inherited(("OPENAI_ORGANIZATION", "OPENAI_PROJECT", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"))
    login = _login_file()
    if key := os.environ.get("CODEX_API_KEY"):
        return variables | {"CODEX_API_KEY": key}, None
    if login.read():
        return variables, login
    if key := os.environ.get("OPENAI_API_KEY"):
        return variables | {"CODEX_API_KEY": key}, None
    if key_name:
        return variables, None
    raise AgentError(f"codex is not logged in; {HOW_TO_LOG_IN}", Reason.AGENT_UNAVAILABLE)


def _expiry(login: dict[str, Any]) -> float:
    """The `exp` claim of the access token, which is a JWT."""
    token = as_text(as_object(login.get("tokens")).get("access_token"))
    try:
        return as_amount(object_from(base64.urlsafe_b64decode(token.split(".")[1] + "==")).get("exp"))
    except (IndexError, ValueError):
        return 0.0


def _is_renewal(new: dict[str, Any], old: dict[str, Any]) -> bool:
    tokens = as_object(new.get("tokens"))
    return (
        all(as_text(tokens.get(name)) for name in ("access_token", "refresh_token"))
        and tokens.get("account_id") == as_object(old.get("tokens")).get("account_id")
        and new.get("OPENAI_API_KEY") == old.get("OPENAI_API_KEY")
        and as_text(new.get("last_refresh")) > as_text(old.get("last_refresh"))
    )
