"""Tells from an error's status and words whether waiting would help, and whether the next call would fail too."""

import random
import re
from collections.abc import Sequence

from workers.agents.contract import AgentError
from workers.contract.outcome import Reason

_STATUS = re.compile(r"(?i)\b(?:http(?:/[\d.]+)?|status|code|error)\W{1,4}([45]\d\d)\b")
# The few statuses that programs print with no such word before them.
_BARE_STATUS = re.compile(r"(?<![\w./-])(401|402|429|529)(?![\w/-]|[.,]\d)")
# As in `line 429`, `run.js:429:7` and dash's `run.sh: 429: x: not found`.
_LINE_NUMBER = re.compile(r"(?i)\bline \d+|\.[a-z]{1,4}(?::\d+)+|\bsh: \d+:")
_QUOTA = re.compile(
    r"(?i)insufficient.(?:quota|funds|credit|balance)|quota.{0,20}(?:exceeded|exhausted|reached)|"
    r"(?:exceeded|out of).{0,20}(?:quota|credits)|credit balance|(?<!not your )usage limit|"
    r"hit your.{0,20} limit|payment required"
)
_RATE = re.compile(r"(?i)rate.?limit|too many requests|overloaded|at capacity|high demand|try again in \d")
# Gemini names a short wait even when the quota is the day's.
_LASTING_QUOTA = re.compile(r"(?i)per.?day|daily|limit: 0\b|insufficient")
_PASSING_QUOTA = re.compile(r"(?i)per.?min|not your usage limit|temporarily limiting")
# OpenAI sends this as a 429, though no wait makes one request fit into a minute's allowance.
_TOO_LARGE = re.compile(r"(?i)request.(?:entity )?too.large")
_OVERFLOW = re.compile(
    r"(?i)context.length.exceeded|exceed\w*.{0,40}context|maximum (?:context|model) length|"
    r"context (?:window|length|size|limit).{0,30}(?:exceeded|full|reached)|out of room in the model|"
    r"(?:prompt|input) is too long|input token count.{0,40}exceeds"
)
_MODERATION = re.compile(r"(?i)requires moderation|was flagged|content.(?:filter|policy|management policy)")
_BROKEN_OFF = re.compile(r"(?i)stream (?:disconnected|closed)|connection (?:reset|closed|error|dropped)|ECONNRESET")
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
_WAIT = re.compile(r"(?i)(?:retry.after|(?:try again|retry) in)\W{0,4}(\d{1,6}(?:\.\d+)?) ?(ms|min|m(?![a-z])|h|d)?")
_SECONDS_PER_UNIT = {"ms": 0.001, "": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_LONGEST_WAIT_SECONDS = 120.0


def failure(
    message: str, *, said: str = "", status: int | None = None, login: str = "", retry_after: float | None = None
) -> AgentError:
    """The error to raise for `message`. `said` is further output to classify by; `login` tells how to log in."""
    words = f"{message}\n{said}"
    status = status or _status_in(words)
    retry_after = retry_after or _wait_in(words)
    if status == 413 or _TOO_LARGE.search(words) or _OVERFLOW.search(words):
        return overflow(message)
    if _MODERATION.search(words):
        return refusal(message)
    is_throttle = _PASSING_QUOTA.search(words) or (retry_after and retry_after <= _LONGEST_WAIT_SECONDS)
    is_about_quota = _QUOTA.search(words)
    if status == 402 or (is_about_quota and (not is_throttle or _LASTING_QUOTA.search(words))):
        return _systemic(message, "add credit, or wait for the quota to reset")
    if status in (429, 503, 529) or is_about_quota or _RATE.search(words) or _PASSING_QUOTA.search(words):
        return AgentError(message, Reason.RATE_LIMITED, retry_after=retry_after)
    if status in (401, 403) or _LOGIN.search(words):
        return _systemic(message, login or "check the agent's login")
    if status == 404 or _MODEL.search(words):
        return _systemic(message, "check --model and the endpoint's address")
    if _NO_TOOLS.search(words):
        return _systemic(message, "use a model and a server that support tool calls")
    if _NETWORK.search(words):
        return _systemic(message, "check the network and the endpoint's address")
    is_passing = status in (408, 409) or (status or 0) >= 500 or bool(_BROKEN_OFF.search(words))
    return AgentError(message, retry_after=retry_after, is_passing=is_passing)


def wait_before_retry(error: AgentError, pauses: Sequence[float]) -> float | None:
    """Seconds, or None to give up. `pauses` are those of the retries that are left."""
    if not (error.is_passing and pauses):
        return None
    # Workers that were refused together must not all come back together.
    wait = (pauses[0] if error.retry_after is None else error.retry_after) * random.uniform(1, 1.25)
    return wait if wait <= _LONGEST_WAIT_SECONDS else None


def given_up(error: AgentError) -> AgentError:
    """The error as it ends a call, which nobody further out is to repeat."""
    if not error.is_passing:
        return error
    fix = "lower --jobs, or resume later" if error.reason is Reason.RATE_LIMITED else "resume later"
    return AgentError(f"{str(error).rstrip('.')}; {fix}", error.reason, notices=error.notices, is_passing=False)


def refusal(message: str = "the model refused the review") -> AgentError:
    return AgentError(f"{message.rstrip('.')}; try another --model", Reason.REFUSED)


def overflow(message: str, fix: str = "") -> AgentError:
    fix = fix or "give the model a larger context, or have prompts fitted to it with --context-tokens"
    return AgentError(f"{message.rstrip('.')}; {fix}", Reason.CONTEXT_OVERFLOW)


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
