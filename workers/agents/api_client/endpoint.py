"""What an endpoint's address tells: whose it is, which protocol it speaks, and where its key is kept."""

import enum
import os
from urllib.parse import urlsplit

from attrs import frozen

from sandbox.base.errors import UsageError


class Protocol(enum.StrEnum):
    """Each by the path that it adds to the base URL."""

    CHAT = "/chat/completions"
    RESPONSES = "/responses"
    MESSAGES = "/messages"


class Provider(enum.StrEnum):
    OPENAI = "openai"
    AZURE = "azure"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    OPENROUTER = "openrouter"
    OTHER = "other"
    """A local server or a gateway."""


_DOMAINS = {
    "api.openai.com": Provider.OPENAI,
    "openai.azure.com": Provider.AZURE,
    "cognitiveservices.azure.com": Provider.AZURE,
    "services.ai.azure.com": Provider.AZURE,
    "api.anthropic.com": Provider.ANTHROPIC,
    "generativelanguage.googleapis.com": Provider.GEMINI,
    "openrouter.ai": Provider.OPENROUTER,
}
_DEFAULT_PATHS = {Provider.AZURE: "/openai/v1", Provider.GEMINI: "/v1beta/openai", Provider.OPENROUTER: "/api/v1"}
_KEY_VARIABLES = {
    Provider.AZURE: "AZURE_OPENAI_API_KEY",
    Provider.ANTHROPIC: "ANTHROPIC_API_KEY",
    Provider.GEMINI: "GEMINI_API_KEY",
    Provider.OPENROUTER: "OPENROUTER_API_KEY",
}


@frozen(kw_only=True)
class Endpoint:
    base: str
    """With no protocol's path and no query."""
    query: str
    provider: Provider
    protocol: Protocol

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        address = urlsplit(url)
        host = f".{address.hostname}".rstrip(".")
        provider = next((_DOMAINS[name] for name in _DOMAINS if host.endswith(f".{name}")), Provider.OTHER)
        path = address.path.rstrip("/")
        named = next((protocol for protocol in Protocol if path.endswith(protocol)), None)
        path = path.removesuffix(named) if named else path or _DEFAULT_PATHS.get(provider, "/v1")
        if provider is Provider.GEMINI and not path.endswith("/openai"):
            path += "/openai"
        base = address._replace(path=path, query="", fragment="").geturl()
        return cls(base=base, query=address.query, provider=provider, protocol=named or _protocol(provider, path))

    @property
    def url(self) -> str:
        return self.base + self.protocol + (f"?{self.query}" if self.query else "")

    @property
    def key_variables(self) -> tuple[str, ...]:
        own = _KEY_VARIABLES.get(self.provider)
        return ("ORCHESTRATE_API_KEY", *([own] if own else []), "OPENAI_API_KEY")

    def key(self) -> str:
        key = next(filter(None, map(os.environ.get, self.key_variables)), "").strip()
        if not (key.isascii() and key.isprintable()):
            raise UsageError("the API key holds a character that no key has; set ORCHESTRATE_API_KEY to the key alone")
        return key


def _protocol(provider: Provider, path: str) -> Protocol:
    if provider is Provider.ANTHROPIC:
        return Protocol.MESSAGES
    # The address of one Azure deployment serves Chat Completions only.
    has_responses = provider is Provider.OPENAI or (provider is Provider.AZURE and path.endswith("/openai/v1"))
    return Protocol.RESPONSES if has_responses else Protocol.CHAT
