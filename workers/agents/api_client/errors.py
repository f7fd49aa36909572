"""Turns the client library's errors into ours, and tells when one asks for another protocol."""

import json
import re

from pydantic_ai import exceptions

from workers.agents.api_client.endpoint import Endpoint, Protocol, Provider
from workers.agents.contract import AgentError
from workers.agents.failures import failure, overflow
from workers.agents.untrusted_json import as_list, as_object, as_text

_QUOTED_CHARACTERS = 1000
_WANTS_RESPONSES = re.compile(r"(?i)/responses\b|responses (?:api|endpoint)")


def as_agent_error(error: exceptions.AgentRunError, endpoint: Endpoint) -> AgentError:
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__:
        if isinstance(cause, AgentError):
            return cause
        causes.append(cause)
    if isinstance(error, exceptions.ModelHTTPError):
        message = f"the endpoint answered {error.status_code}: {_said(error.body)[:_QUOTED_CHARACTERS]}"
        if isinstance(error, exceptions.ModelContextWindowExceededError):
            return overflow(message)
        return failure(
            message,
            said=json.dumps(error.body, default=str)[: 4 * _QUOTED_CHARACTERS],
            # The library knows each provider's ways of saying that the account is empty.
            status=402 if isinstance(error, exceptions.ModelQuotaExceededError) else error.status_code,
            login=f"set {' or '.join(endpoint.key_variables[:2])} to a valid key",
            retry_after=error.retry_after,
        )
    if not isinstance(error, exceptions.ModelConnectionError):
        return AgentError(f"the endpoint's answer could not be read: {error.message[:_QUOTED_CHARACTERS]}")
    if error.phase != "connect":
        return AgentError(f"the endpoint broke off its answer: {causes[-1]!r}", is_passing=True)
    return failure(f"cannot connect to {endpoint.base}: {causes[-1]}")


def wanted_protocol(error: exceptions.AgentRunError, endpoint: Endpoint, model: str) -> Protocol | None:
    """The one to try in place of Chat Completions, if the error points to another."""
    if endpoint.protocol is not Protocol.CHAT or not isinstance(error, exceptions.ModelHTTPError):
        return None
    if error.status_code in (400, 404, 422) and _WANTS_RESPONSES.search(_said(error.body)):
        return Protocol.RESPONSES
    is_claude_gateway = endpoint.provider is Provider.OTHER and model.startswith("claude")
    return Protocol.MESSAGES if error.status_code == 404 and is_claude_gateway else None


def _said(body: object) -> str:
    """Gemini wraps its error in a list."""
    body = next(iter(as_list(body)), body)
    error = as_object(body).get("error", body)
    return as_text(as_object(error).get("message")) or str(error)
