"""Where the user's own Codex sends its requests, from the same files and in the same order as it decides."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text, user_path
from sandbox.environment import inherited
from workers.agents.launching import settings_folder, through_proxy
from workers.agents.untrusted_json import as_object, as_text

_SYSTEM = Path("/etc/codex")
_DEFAULTS, _MANAGED, _REQUIRED = (_SYSTEM / f"{name}.toml" for name in ("config", "managed_config", "requirements"))
_CHOSEN = (
    *("model", "model_provider", "model_reasoning_effort", "model_context_window"),
    *("openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id"),
)


@frozen(kw_only=True)
class CodexSettings:
    chosen: dict[str, Any]
    """The keys that choose the model and provider; not the user's hooks, servers or projects."""
    switched_off: dict[str, Any]
    """Undoes the programs that the system's configuration would start, since the stage must see that file."""
    variables: dict[str, str]
    dotenv: bytes
    """Codex loads this file from its folder, and it may name a proxy."""
    files: tuple[Path, ...]

    @property
    def provider_name(self) -> str:
        return as_text(self.chosen.get("model_provider")) or "openai"

    @property
    def provider(self) -> dict[str, Any]:
        """Its definition, unless it is built in."""
        return as_object(as_object(self.chosen.get("model_providers")).get(self.provider_name))

    def endpoint(self, *, has_subscription: bool) -> str:
        url = as_text(self.provider.get("base_url"))
        if not url and self.provider_name != "openai":
            return self.variables.get("CODEX_OSS_BASE_URL") or f"Codex's provider {self.provider_name}"
        default = "https://chatgpt.com/backend-api/codex" if has_subscription else "https://api.openai.com/v1"
        return through_proxy(url or as_text(self.chosen.get("openai_base_url")) or default, os.environ)


def user_folder() -> Path:
    return settings_folder("CODEX_HOME", ".codex")


def read_settings() -> CodexSettings:
    """Raises UsageError for a file that cannot be read, since it may name the provider."""
    defaults, own, managed, required = map(_read, (_DEFAULTS, user_folder() / "config.toml", _MANAGED, _REQUIRED))
    if any(as_object(layer.get("features")).get("shell_tool") for layer in (managed, required)):
        raise UsageError(f"{_SYSTEM} forces on Codex's shell, with which a model could read its login; use --agent api")
    config = merged(defaults, own, managed, required)
    config = merged(config, as_object(as_object(config.get("profiles")).get(as_text(config.get("profile")))))
    chosen = {name: config[name] for name in _CHOSEN if name in config}
    name = as_text(config.get("model_provider"))
    if provider := as_object(config.get("model_providers")).get(name):
        chosen["model_providers"] = {name: provider}
    if url := os.environ.get("OPENAI_BASE_URL"):
        chosen.setdefault("openai_base_url", url)
    cloud = [variable for variable in os.environ if variable.startswith("AWS_") and name.startswith("amazon-bedrock")]
    variables = inherited(("CODEX_OSS_BASE_URL", "CODEX_OSS_PORT", *cloud))
    certificates = []
    if file := os.environ.get("CODEX_CA_CERTIFICATE"):
        certificates.append(user_path(file).absolute())
        variables["CODEX_CA_CERTIFICATE"] = os.fspath(certificates[0])
    servers = as_object(merged(defaults, managed).get("mcp_servers"))
    dotenv = user_folder() / ".env"
    return CodexSettings(
        chosen=chosen,
        switched_off={"notify": [], "mcp_servers": {server: {"enabled": False} for server in servers}},
        variables=variables,
        dotenv=read_user_text(dotenv).encode(errors="replace") if dotenv.is_file() else b"",
        files=(_DEFAULTS, _MANAGED, _REQUIRED, *certificates),
    )


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """A later layer outranks an earlier one, and tables are merged key by key."""
    result: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            result[name] = merged(as_object(result.get(name)), value) if isinstance(value, dict) else value
    return result


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_user_text(path)) if path.exists() else {}
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise UsageError(f"cannot read {path}: {error}; correct it") from error
