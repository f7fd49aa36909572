"""JSON over HTTP to one server: the token goes nowhere else, limits are waited out, and no POST is sent twice."""

import itertools
import ssl
import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx2

from orchestrator import __version__
from sandbox.base.errors import UsageError
from sandbox.base.text import one_line
from sandbox.redaction import MASK
from workers.agents.data_gate import is_loopback

_TIMEOUT = 60
_MOST_TRIES = 5
_LONGEST_WAIT = 300
_UNSTATED_WAIT = 60
_PAGE_SIZE = 100


class ServerError(UsageError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class ForbiddenError(ServerError):
    """The token may not do this."""


class UnansweredError(ServerError):
    """The request may or may not have taken effect."""


class Client:
    def __init__(self, url: str, token: str, say: Callable[[str], None]) -> None:
        self.url, self._token, self._say = url.rstrip("/"), token, say
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {token}", "User-Agent": f"orchestrate/{__version__}"},
            timeout=_TIMEOUT,
            verify=ssl.create_default_context(),
            trust_env=not is_loopback(url),
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, url: str, body: object = None, *, repeatable: bool = False) -> Any:
        """`repeatable` marks a POST that does no harm if it arrives twice."""
        return _parsed(self._send(method, url, body, repeatable=repeatable or method != "POST"))

    def pages(self, url: str) -> Iterator[Any]:
        """Pages are asked for by number: behind a proxy, a server's own links may name another host."""
        for page in itertools.count(1):
            response = self._send("GET", f"{url}?per_page={_PAGE_SIZE}&page={page}", None, repeatable=True)
            yield from (items := _parsed(response))
            if not items or not ("next" in response.links or response.headers.get("x-next-page")):
                return

    def _send(self, method: str, url: str, body: object, *, repeatable: bool) -> httpx2.Response:
        for attempt in itertools.count(1):
            try:
                response = self._http.request(method, url, json=body)
            except httpx2.RequestError as cause:
                error: ServerError = UnansweredError(f"no answer from {url}: {cause}; check --api-url and the network")
                wait = None
            else:
                if response.is_success:
                    return response
                wait = _asked_wait(response)
                error = self._error(response, is_limit=wait is not None)
            if wait is None and isinstance(error, UnansweredError) and repeatable:
                wait = 2**attempt / 8
            elif wait is not None and wait <= _LONGEST_WAIT:
                self._say(f"the server's rate limit is reached; waiting {wait:.0f} s")
            if wait is None or wait > _LONGEST_WAIT or attempt == _MOST_TRIES:
                break
            time.sleep(wait)
        raise error

    def _error(self, response: httpx2.Response, *, is_limit: bool) -> ServerError:
        status, request = response.status_code, response.request
        said = one_line(response.text.replace(self._token, MASK), 300)
        what = f"{request.method} {request.url.path} was answered with {status} {said}".rstrip()
        if is_limit:
            return ServerError(f"{what}; that is a rate limit, so publish again later")
        if status == HTTPStatus.FORBIDDEN:
            return ForbiddenError(what, status)
        if response.is_server_error:
            return UnansweredError(f"{what}; publish again later", status)
        if status == HTTPStatus.UNAUTHORIZED:
            what += "; the token is wrong or has expired"
        elif status == HTTPStatus.NOT_FOUND:
            what += "; check --api-url, --repo and --number, and that the token may read the repository"
        elif response.is_redirect:
            what += "; the token follows no redirect, so give the new address or name with --api-url or --repo"
        return ServerError(what, status)


def _parsed(response: httpx2.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError as error:
        raise ServerError(f"{response.request.url} did not answer with JSON; give the API's own --api-url") from error


def _asked_wait(response: httpx2.Response) -> float | None:
    """The seconds to wait, if the answer is a rate limit. GitHub says so with a 403 too."""
    status, headers = response.status_code, response.headers
    if status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    try:
        if after := headers.get("retry-after"):
            return int(after) if after.isdigit() else max(parsedate_to_datetime(after).timestamp() - time.time(), 1)
        for prefix in ("x-ratelimit", "ratelimit"):
            if headers.get(f"{prefix}-remaining") == "0":
                return max(int(headers.get(f"{prefix}-reset", "")) - time.time(), 1)
    except ValueError:
        return _UNSTATED_WAIT
    is_limit = status == HTTPStatus.TOO_MANY_REQUESTS or "rate limit" in response.text.lower()
    return _UNSTATED_WAIT if is_limit else None
