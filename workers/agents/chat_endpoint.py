"""One request to an OpenAI-compatible chat endpoint, through the data gate's check of every host on the way."""

import http.client
import json
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import urljoin, urlsplit

from attrs import frozen

from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE
from workers.agents.contract import AgentError
from workers.agents.data_gate import DataGate, is_loopback
from workers.agents.failures import failure
from workers.agents.untrusted_json import as_amount, as_list, as_object, as_text, object_from
from workers.outcome import Reason

_MOST_REDIRECTS = 5
_LONGEST_RESPONSE = 16 * MEBIBYTE
_HOW_TO_LOG_IN = "set ORCHESTRATE_API_KEY or OPENAI_API_KEY to a valid key"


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
        said = as_text(as_object(error).get("message")) or as_text(error) or data[:1000].decode(errors="replace")
        message = f"the endpoint answered {status}{' without a completion' * (status == 200)}: {said[:1000]}"
        wait = as_amount(headers.get("retry-after")) or None
        raise failure(message, said=str(error), status=status, login=_HOW_TO_LOG_IN, retry_after=wait)

    def _post(self, data: bytes) -> tuple[int, http.client.HTTPMessage, bytes]:
        url = self.url
        for _ in range(_MOST_REDIRECTS + 1):
            status, headers, answer = self._send(url, data)
            if status not in (301, 302, 303, 307, 308):
                return status, headers, answer
            try:
                url = urljoin(url, headers.get("location", ""))
                self.gate.check(url)
            except (UsageError, ValueError) as error:
                raise AgentError(f"a redirect was refused: {error}", Reason.AGENT_UNAVAILABLE) from error
        raise AgentError("the endpoint redirects without end; correct --base-url", Reason.AGENT_UNAVAILABLE)

    def _send(self, url: str, data: bytes) -> tuple[int, http.client.HTTPMessage, bytes]:
        headers = {"content-type": "application/json", "accept": "application/json", "user-agent": "orchestrate"}
        if self.key and urlsplit(url)[:2] == urlsplit(self.url)[:2]:
            headers["authorization"] = f"Bearer {self.key}"
        try:
            with _opener(url).open(urllib.request.Request(url, data, headers)) as response:
                return response.status, response.headers, response.read(_LONGEST_RESPONSE)
        except urllib.error.URLError as error:
            raise failure(f"cannot connect to {urlsplit(url).netloc}: {error.reason}") from error
        except (OSError, http.client.HTTPException) as error:
            raise AgentError(f"the endpoint broke off its answer: {error!r}") from error


def _opener(url: str) -> urllib.request.OpenerDirector:
    """It follows no redirect by itself, and takes what is meant for this machine through no proxy."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({} if is_loopback(url) else None))
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    return opener
