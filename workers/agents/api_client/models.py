"""The client library's model for an endpoint. Each SDK takes a second to import, so only the one in use is loaded."""

from typing import Any
from urllib.parse import parse_qsl

import httpx2
from pydantic_ai.models import Model

from workers.agents.api_client.endpoint import Endpoint, Protocol, Provider
from workers.agents.api_client.transport import GatedTransport
from workers.agents.data_gate import DataGate

_NO_KEY = "none"


def model_for(endpoint: Endpoint, name: str, key: str, gate: DataGate) -> Model:
    transport = GatedTransport(endpoint, gate, has_key=bool(key))
    client: dict[str, Any] = {
        "api_key": key or _NO_KEY,
        "base_url": endpoint.base,
        "default_query": dict(parse_qsl(endpoint.query)),
        "http_client": httpx2.AsyncClient(transport=transport, trust_env=False),
        # Retries are ours, so that a budget can stop them.
        "max_retries": 0,
    }
    if endpoint.protocol is Protocol.MESSAGES:
        # The SDK sends a bearer token, and some gateways know only this header.
        client |= {"base_url": endpoint.base.removesuffix("/v1"), "default_headers": {"x-api-key": key}}
        return _anthropic(name, client)
    if endpoint.provider is Provider.AZURE:
        client["default_headers"] = {"api-key": key}
    return _openai(endpoint, name, client)


def _anthropic(name: str, client: dict[str, Any]) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(anthropic_client=AsyncAnthropic(**client))
    return AnthropicModel(name, provider=provider, settings={"cache": True})


def _openai(endpoint: Endpoint, name: str, client: dict[str, Any]) -> Model:
    from openai import AsyncOpenAI, omit
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from workers.agents.api_client.chat_model import ChatModel

    sdk = AsyncOpenAI(**client)
    if endpoint.protocol is Protocol.RESPONSES:
        # By default the provider would keep the conversation, and so the code.
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=sdk), settings=settings)
    if endpoint.provider is Provider.OPENROUTER and "/" in name:
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(name, provider=OpenRouterProvider(openai_client=sdk), settings={"cache": True})
    provider = OpenAICompatibleProvider(endpoint.provider, openai_client=sdk)
    # A server with one model needs no name for it.
    return ChatModel(name, provider=provider, settings={} if name else {"extra_body": {"model": omit}})
