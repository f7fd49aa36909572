"""One request to the model: within the budget, in the protocol that the server wants, and again if a fault passes."""

from collections.abc import Callable, Sequence

import anyio
from attrs import evolve
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from workers.agents.api_client.endpoint import Protocol, Provider
from workers.agents.api_client.errors import as_agent_error, wanted_protocol
from workers.agents.api_client.models import model_for
from workers.agents.api_client.records import WorkerInput
from workers.agents.contract import AgentError
from workers.agents.data_gate import DataGate
from workers.agents.failures import given_up, wait_before_retry


class Client:
    def __init__(self, given: WorkerInput, gate: DataGate, await_permit: Callable[[], None]) -> None:
        self._given = given
        self._gate = gate
        self._await_permit = await_permit
        self._endpoint = given.endpoint
        self._name = given.model or ""
        self._model = model_for(self._endpoint, self._name, given.key, gate)
        self._has_sent = False

    @property
    def is_plain_server(self) -> bool:
        """Such a server may ignore `tool_choice`, and cut a prompt where a provider would refuse it."""
        return self._endpoint.provider is Provider.OTHER and self._endpoint.protocol is not Protocol.MESSAGES

    @property
    def takes_cache_points(self) -> bool:
        return not self.is_plain_server and self._endpoint.provider is not Provider.GEMINI

    async def request(
        self, messages: Sequence[ModelMessage], tools: list[ToolDefinition], settings: ModelSettings
    ) -> ModelResponse:
        """Raises AgentError."""
        parameters = ModelRequestParameters(function_tools=tools)
        attempt = 0
        while True:
            if self._has_sent:
                self._await_permit()
            self._has_sent = True
            try:
                return await model_request(
                    self._model, messages, model_settings=settings, model_request_parameters=parameters
                )
            except AgentRunError as raised:
                if protocol := wanted_protocol(raised, self._endpoint, self._name):
                    self._endpoint = evolve(self._endpoint, protocol=protocol)
                    self._model = model_for(self._endpoint, self._name, self._given.key, self._gate)
                    continue
                error = as_agent_error(raised, self._endpoint)
            except AgentError as raised:
                error = raised
            if (wait := wait_before_retry(error, self._given.backoff_seconds[attempt:])) is None:
                raise given_up(error)
            await anyio.sleep(wait)
            attempt += 1
