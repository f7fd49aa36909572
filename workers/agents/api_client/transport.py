"""Carries the client library's requests, through the data gate's check of every host on the way."""

import ssl
import urllib.request
from functools import cache
from urllib.parse import urljoin, urlsplit

import httpx2

from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE
from workers.agents.api_client.chat_replies import in_standard_form
from workers.agents.api_client.endpoint import Endpoint, Protocol
from workers.agents.contract import AgentError
from workers.agents.data_gate import DataGate, is_loopback
from workers.contract.outcome import Reason

_MOST_REDIRECTS = 5
_LONGEST_RESPONSE = 16 * MEBIBYTE
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_FRAMING_HEADERS = ("host", "content-length", "content-encoding", "transfer-encoding")


class GatedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, gate: DataGate, *, has_key: bool) -> None:
        self._origin = httpx2.URL(endpoint.base).join("/")
        self._gate = gate
        self._has_key = has_key

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Raises AgentError, which the library passes on as the cause of an error of its own."""
        url, content = str(request.url), await request.aread()
        for _ in range(_MOST_REDIRECTS + 1):
            status, headers, data = await self._send(url, request.headers, content)
            if status not in (301, 302, 307, 308):
                if status == 200 and request.url.path.endswith(Protocol.CHAT):
                    status, data = in_standard_form(data)
                    headers["content-type"] = "application/json"
                return httpx2.Response(status, headers=headers, content=data)
            try:
                url = urljoin(url, headers.get("location", ""))
                self._gate.check(url)
            except (UsageError, ValueError) as error:
                raise AgentError(f"a redirect was refused: {error}", Reason.AGENT_UNAVAILABLE) from error
        raise AgentError("the endpoint redirects without end; correct --base-url", Reason.AGENT_UNAVAILABLE)

    async def _send(self, url: str, headers: httpx2.Headers, content: bytes) -> tuple[int, dict[str, str], bytes]:
        # The libraries insist on a key, so without one they have been given a placeholder.
        may_see_key = self._has_key and httpx2.URL(url).join("/") == self._origin
        sent = _without(headers, _FRAMING_HEADERS if may_see_key else _FRAMING_HEADERS + _KEY_HEADERS)
        # The job's own timeout ends a request that stalls.
        client = httpx2.AsyncClient(trust_env=False, proxy=_proxy_for(url), verify=_system_trust(), timeout=None)
        async with client, client.stream("POST", url, headers=sent, content=content) as response:
            data = bytearray()
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > _LONGEST_RESPONSE:
                    raise AgentError(f"{urlsplit(url).netloc} answered with over {_LONGEST_RESPONSE // MEBIBYTE} MiB")
            return response.status_code, _without(response.headers, _FRAMING_HEADERS), bytes(data)


def _proxy_for(url: str) -> str | None:
    """Not the HTTP client's own choice, which fails on a SOCKS proxy in ALL_PROXY even where it has no use for it."""
    address = urlsplit(url)
    proxy = urllib.request.getproxies().get(address.scheme)
    if not proxy or is_loopback(url) or urllib.request.proxy_bypass(address.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _system_trust() -> ssl.SSLContext:
    return ssl.create_default_context()


def _without(headers: httpx2.Headers, names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in names}
