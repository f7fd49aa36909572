"""Servers that are only roughly OpenAI-compatible leave out or reshape fields that the client library insists on."""

import json
import uuid
from typing import Any

from workers.agents.untrusted_json import as_count, as_list, as_object, as_text, object_from

_FINISH_REASONS = ("stop", "length", "tool_calls", "content_filter")
_QUOTED_BYTES = 1000


def in_standard_form(data: bytes) -> tuple[int, bytes]:
    """The status and body that OpenAI would have sent for this body of a 200."""
    completion = object_from(data)
    choice = as_object(next(iter(as_list(completion.get("choices"))), None))
    error = choice.get("error") or completion.get("error")
    # An error that arose after the headers were sent. With no status of its own, it is the upstream model's.
    if error or choice.get("finish_reason") == "error":
        code = as_count(as_object(error).get("code"))
        return code if 400 <= code < 600 else 502, json.dumps({"error": error or "the model failed"}).encode()
    if not choice:
        said = data[:_QUOTED_BYTES].decode(errors="replace")
        return 422, json.dumps({"error": {"message": f"a 200 without a completion: {said}"}}).encode()
    ending = choice.get("finish_reason")
    message = _message(as_object(choice.get("message")))
    standard = {
        "id": as_text(completion.get("id")),
        "object": "chat.completion",
        "created": as_count(completion.get("created")),
        "model": as_text(completion.get("model")),
        "provider": as_text(completion.get("provider")),
        "choices": [{"index": 0, "message": message, "finish_reason": ending if ending in _FINISH_REASONS else "stop"}],
        "usage": _usage(as_object(completion.get("usage"))),
    }
    return 200, json.dumps(standard).encode()


def _message(message: dict[str, Any]) -> dict[str, Any]:
    content = message.get("content")
    text = as_text(content) or "".join(as_text(as_object(part).get("text")) for part in as_list(content))
    calls = [_call(as_object(call)) for call in as_list(message.get("tool_calls"))]
    return {**message, "role": "assistant", "content": text, "tool_calls": calls or None}


def _call(call: dict[str, Any]) -> dict[str, Any]:
    given = as_object(call.get("function"))
    arguments = as_text(given.get("arguments")) or json.dumps(as_object(given.get("arguments")))
    function = {"name": as_text(given.get("name")), "arguments": arguments}
    return {**call, "id": as_text(call.get("id")) or uuid.uuid4().hex[:9], "type": "function", "function": function}


def _usage(usage: dict[str, Any]) -> dict[str, Any]:
    inputs, details = as_count(usage.get("prompt_tokens")), as_object(usage.get("prompt_tokens_details"))
    # Gemini counts its thinking in the total alone.
    outputs = as_count(usage.get("completion_tokens"))
    outputs = max(outputs, as_count(usage.get("total_tokens")) - inputs) if inputs else outputs
    return {
        "prompt_tokens": inputs,
        "completion_tokens": outputs,
        "total_tokens": inputs + outputs,
        "prompt_tokens_details": {
            name: as_count(details.get(name)) for name in ("cached_tokens", "cache_write_tokens")
        },
    }
