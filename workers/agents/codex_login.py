"""What is taken from the user's own Codex set-up: their provider, their model and how they log in."""

import base64
import os
import tomllib
from pathlib import Path
from typing import Any

from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text
from sandbox.environment import inherited
from workers.agents.contract import AgentError
from workers.agents.launching import settings_folder
from workers.agents.login_file import LoginFile
from workers.agents.untrusted_json import as_amount, as_object, as_text, object_from
from workers.contract.outcome import Reason

HOW_TO_LOG_IN = "run `codex login`, or set OPENAI_API_KEY"

_SETTINGS = ("model", "model_provider", "model_reasoning_effort", "openai_base_url", "chatgpt_base_url")
_LOGIN_KEYS = ("auth_mode", "OPENAI_API_KEY", "tokens", "last_refresh")


def user_settings() -> dict[str, Any]:
    """The keys of their config.toml that choose the model and provider; not their hooks, servers or projects."""
    path = _folder() / "config.toml"
    try:
        config = tomllib.loads(read_user_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"cannot read {path}: {error}; correct it") from error
    settings = {name: config[name] for name in _SETTINGS if name in config}
    chosen = as_text(config.get("model_provider"))
    if provider := as_object(config.get("model_providers")).get(chosen):
        settings["model_providers"] = {chosen: provider}
    if url := os.environ.get("OPENAI_BASE_URL"):
        settings["openai_base_url"] = url
    return settings


def own_provider(settings: dict[str, Any]) -> dict[str, Any]:
    """The provider that the user has defined and chosen, if any."""
    return as_object(next(iter(settings.get("model_providers", {}).values()), None))


def credentials(settings: dict[str, Any]) -> tuple[dict[str, str], LoginFile | None]:
    """The variables to pass, and the login file if that is what Codex will use. Raises AgentError if logged out."""
    provider = own_provider(settings)
    key_name = as_text(provider.get("env_key"))
    variables = inherited([key_name, *map(as_text, as_object(provider.get("env_http_headers")).values())])
    if key_name and not variables.get(key_name):
        raise AgentError(f"codex's provider takes its key from {key_name}; set that variable", Reason.AGENT_UNAVAILABLE)
    if settings.get("model_provider", "openai") != "openai" and not provider.get("requires_openai_auth"):
        return variables, None

    variables |= inherited(("OPENAI_ORGANIZATION", "OPENAI_PROJECT", "CODEX_REFRESH_TOKEN_URL_OVERRIDE"))
    login = LoginFile(path=_folder() / "auth.json", keys=_LOGIN_KEYS, expiry=_expiry, is_renewal=_is_renewal)
    if key := os.environ.get("CODEX_API_KEY"):
        return variables | {"CODEX_API_KEY": key}, None
    if login.read():
        return variables, login
    if key := os.environ.get("OPENAI_API_KEY"):
        return variables | {"CODEX_API_KEY": key}, None
    if key_name:
        return variables, None
    raise AgentError(f"codex is not logged in; {HOW_TO_LOG_IN}", Reason.AGENT_UNAVAILABLE)


def _folder() -> Path:
    return settings_folder("CODEX_HOME", ".codex")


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
