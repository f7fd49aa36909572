"""Where the user's own Claude Code sends its requests, from the same sources and in the same order as it decides."""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from sandbox.base.errors import UsageError
from sandbox.base.files import read_user_text, user_path
from workers.agents.launching import settings_folder, through_proxy
from workers.agents.login_file import read_object
from workers.agents.untrusted_json import as_object, as_text

_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
_OWN_VARIABLES = re.compile(
    r"ANTHROPIC_(?!ADMIN)\w+|API_TIMEOUT_MS|MAX_THINKING_TOKENS|DISABLE_(?:PROMPT_CACHING\w*|INTERLEAVED_THINKING)|"
    r"(?i:(?:https?|all|no)_proxy)|NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|"
    r"CLAUDE_CODE_(?:OAUTH_TOKEN|MAX_RETRIES|MAX_(?:OUTPUT|CONTEXT)_TOKENS|USE_\w+|SKIP_\w+_AUTH|EXTRA_BODY|"
    r"DISABLE_EXPERIMENTAL_BETAS|ATTRIBUTION_HEADER|CERT_STORE|CLIENT_(?:CERT|KEY|KEY_PASSPHRASE)|PROXY_RESOLVES_HOSTS)"
)
_FILE_VARIABLES = (
    *("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_CA_BUNDLE"),
)
_ROUTING = re.compile(r"\w+_BASE_URL|CLAUDE_CODE_USE_\w+|(?i:https?_proxy)")
_GOOGLE = ("CLOUD_ML_REGION", "VERTEX_REGION_", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT")


@frozen
class _Cloud:
    name: str
    url_variable: str
    prefixes: tuple[str, ...]
    """Of its own variables, which are passed only if the user reaches Claude through it."""


_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": _Cloud("Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL", ("AWS_",)),
    "CLAUDE_CODE_USE_FOUNDRY": _Cloud("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL", ("AZURE_",)),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": _Cloud("Claude on AWS", "ANTHROPIC_AWS_BASE_URL", ("AWS_",)),
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": _Cloud(
        "Claude on Google Cloud", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL", _GOOGLE
    ),
    "CLAUDE_CODE_USE_MANTLE": _Cloud("Amazon Bedrock Mantle", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", ("AWS_",)),
    "CLAUDE_CODE_USE_VERTEX": _Cloud("Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL", _GOOGLE),
}


@frozen(kw_only=True)
class ClaudeSettings:
    variables: Mapping[str, str]
    model: str | None
    key_helper: str
    console_key: str
    files: tuple[Path, ...]
    """What the stage must be able to read: the managed settings, which Claude Code applies itself, and certificates."""

    @property
    def endpoint(self) -> str:
        known = self.variables
        places = [known.get(cloud.url_variable) or cloud.name for cloud in _clouds(known)]
        places = places or [known.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")]
        # Claude Code takes the first proxy that is set, whatever the endpoint's scheme.
        proxy = next(filter(None, map(known.get, ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"))), "")
        proxies = {"all_proxy": proxy, "no_proxy": known.get("no_proxy") or known.get("NO_PROXY", "")}
        return " or ".join(through_proxy(place, proxies) for place in places)


def user_folder() -> Path:
    return settings_folder("CLAUDE_CONFIG_DIR", ".claude")


def read_settings() -> ClaudeSettings:
    """Raises UsageError where the endpoint cannot be told."""
    state = read_object((user_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json")
    managed = [_MANAGED / "managed-settings.json", *sorted(_MANAGED.glob("managed-settings.d/[!.]*.json"))]
    layers = [{"env": state.get("env")}, *map(_read, [user_folder() / "settings.json", *managed])]
    settings = {name: value for layer in layers for name, value in layer.items()}
    # Each layer outranks the one before it, and all of them the shell. An empty value unsets.
    known = dict(os.environ) | {name: value for layer in layers for name, value in _variables(layer).items()}
    _refuse_unseen_routing(settings, known)
    prefixes = tuple(prefix for cloud in _clouds(known) for prefix in cloud.prefixes)
    variables = {
        name: os.fspath(user_path(value).absolute()) if value and name in _FILE_VARIABLES else value
        for name, value in known.items()
        if (_OWN_VARIABLES.fullmatch(name) or name.startswith(prefixes)) and "\0" not in value
        # A stage inherits the shell's proxy unless it is given an empty one.
        if value or name.lower().endswith("_proxy")
    }
    return ClaudeSettings(
        variables=variables,
        model=variables.get("ANTHROPIC_MODEL") or as_text(settings.get("model")) or None,
        key_helper=as_text(settings.get("apiKeyHelper")),
        console_key=as_text(state.get("primaryApiKey")),
        files=(
            *(managed[0], _MANAGED / "managed-settings.d"),
            *(Path(variables[name]) for name in _FILE_VARIABLES if name in variables),
        ),
    )


def _refuse_unseen_routing(settings: Mapping[str, Any], known: Mapping[str, str]) -> None:
    """These two sources depend on the user's home and login, so Claude Code may not find them from a stage."""
    if settings.get("policyHelper"):
        raise UsageError(
            f"the settings in {_MANAGED} come from a policyHelper, which may name another endpoint than can be seen "
            "here; use --agent api with your organisation's --base-url"
        )
    fetched = user_folder() / "remote-settings.json"
    for name, value in _variables(read_object(fetched)).items():
        if _ROUTING.fullmatch(name) and known.get(name, "") != value:
            raise UsageError(
                f"your organisation sets {name} in {fetched}, which a sandboxed claude may not get; "
                f"give {name} the same value in the `env` of {user_folder() / 'settings.json'}"
            )


def _clouds(variables: Mapping[str, str]) -> list[_Cloud]:
    switched_on = (name for name in _CLOUDS if variables.get(name, "").strip().lower() in ("1", "true", "yes", "on"))
    return [_CLOUDS[name] for name in switched_on]


def _variables(settings: Mapping[str, Any]) -> dict[str, str]:
    env = as_object(settings.get("env"))
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in env.items()}


def _read(path: Path) -> dict[str, Any]:
    """A broken file is an error: it may name the gateway that the code was meant to go to."""
    try:
        return as_object(json.loads(read_user_text(path).strip() or "{}")) if path.exists() else {}
    except (ValueError, OSError) as error:
        raise UsageError(f"cannot read {path}: {error}; correct it") from error
