"""One request to an OpenAI-compatible chat endpoint, through the data gate's check of every host on the way."""

import http.client
import json
import urllib.error
import urllib.request
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from attrs import frozen

from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE
from workers.agents.contract import AgentError
from workers.agents.data_gate import DataGate, is_loopback
from workers.agents.failures import failure
from workers.agents.untrusted_json import as_amount, as_list, as_object, as_text, object_from
from workers.contract.outcome import Reason

_MOST_REDIRECTS = 5
_LONGEST_RESPONSE = 16 * MEBIBYTE
_QUOTED_CHARACTERS = 1000
_HOW_TO_LOG_IN = "set ORCHESTRATE_API_KEY or OPENAI_API_KEY to a valid key"


class _Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    data: bytes


@frozen
class ChatEndpoint:
    url: str
    key: str
    gate: DataGate

    def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        """A completion that has at least one choice. Raises AgentError."""
        status, headers, data = self._post(json.dumps(body).encode())
        completion = object_from(data)
        if status == 200 and as_list(completion.get("choices")):
            return completion
        error = completion.get("error")
        said = as_text(as_object(error).get("message")) or as_text(error) or data.decode(errors="replace")
        answered = "200 without a completion" if status == 200 else status
        message = f"the endpoint answered {answered}: {said[:_QUOTED_CHARACTERS]}"
        wait = as_amount(headers.get("retry-after"))
        # A gateway may answer 200, and put its provider's status in the error.
        failing_status = None if status == 200 else status
        raise failure(message, said=str(error), status=failing_status, login=_HOW_TO_LOG_IN, retry_after=wait)

    def _post(self, data: bytes) -> _Response:
        """Follows redirects, but only to hosts that the gate allows."""
        url = self.url
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._send(url, data)
            if response.status not in (301, 302, 303, 307, 308):
                return response
            try:
                url = urljoin(url, response.headers.get("location", ""))
                self.gate.check(url)
            except (UsageError, ValueError) as error:
                raise AgentError(f"a redirect was refused: {error}", Reason.AGENT_UNAVAILABLE) from error
        raise AgentError("the endpoint redirects without end; correct --base-url", Reason.AGENT_UNAVAILABLE)

    def _send(self, url: str, data: bytes) -> _Response:
        headers = {"content-type": "application/json", "accept": "application/json", "user-agent": "orchestrate"}
        if self.key and _origin(url) == _origin(self.url):
            headers["authorization"] = f"Bearer {self.key}"
        try:
            with _opener(url).open(urllib.request.Request(url, data, headers)) as response:
                return _Response(response.status, response.headers, response.read(_LONGEST_RESPONSE))
        except urllib.error.URLError as error:
            raise failure(f"cannot connect to {urlsplit(url).netloc}: {error.reason}") from error
        except (OSError, http.client.HTTPException) as error:
            raise AgentError(f"the endpoint broke off its answer: {error!r}") from error


def _origin(url: str) -> tuple[str, str]:
    address = urlsplit(url)
    return address.scheme, address.netloc


def _opener(url: str) -> urllib.request.OpenerDirector:
    """An opener that follows no redirect, raises for no status, and uses no proxy for loopback."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({} if is_loopback(url) else None))
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    return opener
