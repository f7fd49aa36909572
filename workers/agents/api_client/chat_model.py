"""Chat Completions behind any gateway, where the library cannot tell from the address whose model answers."""

from typing import Any, cast

from openai.types import chat
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel

# Models that think between tool calls refuse the next request unless these come back unchanged.
_THINKING_FIELDS = ("reasoning_details", "reasoning_content", "thinking_blocks", "extra_content")


class ChatModel(OpenAIChatModel):
    def _process_provider_details(self, response: chat.ChatCompletion) -> dict[str, Any] | None:
        extra = response.choices[0].message.model_extra or {}
        thinking = {name: extra[name] for name in _THINKING_FIELDS if extra.get(name) is not None}
        return (super()._process_provider_details(response) or {}) | {"thinking": thinking}

    def _map_model_response(self, message: ModelResponse) -> chat.ChatCompletionMessageParam | None:
        mapped = super()._map_model_response(message)
        thinking = (message.provider_details or {}).get("thinking", {})
        return cast("chat.ChatCompletionMessageParam", {**mapped, **thinking}) if mapped else None
