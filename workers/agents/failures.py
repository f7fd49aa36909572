"""Tells from an error's status and words whether waiting would help, and whether the next call would fail too."""

import re

from workers.agents.contract import AgentError
from workers.contract.outcome import Reason

_STATUS = re.compile(r"(?i)\b(?:http(?:/[\d.]+)?|status|code|error)\W{1,4}([45]\d\d)\b")
# The few statuses that programs print with no such word before them.
_BARE_STATUS = re.compile(r"(?<![\w./-])(401|402|429|529)(?![\w/-]|[.,]\d)")
# As in `line 429`, `run.js:429:7` and dash's `run.sh: 429: x: not found`.
_LINE_NUMBER = re.compile(r"(?i)\bline \d+|\.[a-z]{1,4}(?::\d+)+|\bsh: \d+:")
_QUOTA = re.compile(
    r"(?i)insufficient.(?:quota|funds|credit|balance)|quota.{0,20}(?:exceeded|exhausted|reached)|"
    r"(?:exceeded|out of).{0,20}(?:quota|credits)|credit balance|usage limit|hit your.{0,20} limit|payment required"
)
_RATE = re.compile(r"(?i)rate.?limit|too many requests|overloaded|try again in \d")
_LOGIN = re.compile(
    r"(?i)not (?:logged|signed) in|(?:log|sign).?in (?:required|again|first)|/login|please (?:log|sign).?in|"
    r"unauthori[sz]ed|not authenticated|authentication|(?:invalid|incorrect|missing|expired|no).{0,20}api.?key|"
    r"api.?key.{0,30}(?:invalid|missing|expired|not set|required)|token.{0,20}(?:expired|revoked)|invalid credentials"
)
_MODEL = re.compile(r"(?i)(?:unknown|invalid|no such) model|model.{0,80}(?:not.found|(?:does |may )not exist)")
_NO_TOOLS = re.compile(r"(?i)not support.{0,20}(?:tool|function)|tools?\b.{0,30}(?:requires --|not supported)")
_NETWORK = re.compile(
    r"(?i)connection.?refused|(?:could not|couldn't|cannot|unable to|failed to) (?:connect|resolve|reach)|"
    r"name or service not known|name resolution|unreachable|ECONNREFUSED|ENOTFOUND|certificate.verify|"
    r"error sending request"
)
_WAIT = re.compile(r"(?i)(?:retry.after|(?:try again|retry) in)\W{0,4}(\d{1,6}(?:\.\d+)?) ?(ms|min|m\b|h)?")
_SECONDS_PER_UNIT = {"ms": 0.001, "": 1, "m": 60, "min": 60, "h": 3600}


def failure(
    message: str, *, said: str = "", status: int | None = None, login: str = "", retry_after: float | None = None
) -> AgentError:
    """The error to raise for `message`. `said` is further output to classify by; `login` tells how to log in."""
    words = f"{message}\n{said}"
    status = status or _status_in(words)
    if status == 402 or _QUOTA.search(words):
        return _systemic(message, "add credit, or wait for the quota to reset")
    if status in (429, 503, 529) or _RATE.search(words):
        return AgentError(message, Reason.RATE_LIMITED, retry_after=retry_after or _wait_in(words))
    if status in (401, 403) or _LOGIN.search(words):
        return _systemic(message, login or "check the agent's login")
    if status == 404 or _MODEL.search(words):
        return _systemic(message, "check --model and the endpoint's address")
    if _NO_TOOLS.search(words):
        return _systemic(message, "use a model and a server that support tool calls")
    if _NETWORK.search(words):
        return _systemic(message, "check the network and the endpoint's address")
    return AgentError(message)


def refusal() -> AgentError:
    return AgentError("the model refused the review; try another --model", Reason.INVALID_REPLY)


def out_of_turns() -> AgentError:
    return AgentError("the review was not finished within its turns; raise --max-turns")


def _systemic(message: str, fix: str) -> AgentError:
    return AgentError(f"{message.rstrip('.')}; {fix}", Reason.AGENT_UNAVAILABLE)


def _status_in(words: str) -> int | None:
    match = _STATUS.search(words) or _BARE_STATUS.search(_LINE_NUMBER.sub("", words))
    return int(match[1]) if match else None


def _wait_in(words: str) -> float | None:
    match = _WAIT.search(words)
    return float(match[1]) * _SECONDS_PER_UNIT[(match[2] or "").lower()] if match else None
