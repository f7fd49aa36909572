"""How an agent's error message is classified."""

import pytest

from workers.agents.failures import failure
from workers.contract.outcome import Reason


@pytest.mark.parametrize(
    "message", ["429", "request failed (429).", "api.example.com: 429", "429: slow down", '{"status_code":429}', "529"]
)
def test_a_bare_status_is_a_rate_limit(message):
    assert failure(message).reason is Reason.RATE_LIMITED


@pytest.mark.parametrize(
    "message",
    [
        'File "x.py", line 429, in main',
        "at main (/srv/run.js:429:401)",
        "run.sh: 429: jq: not found",
        "took 0.429 s for 429,000 bytes of job-429 in /tmp/429/",
        "API Error: 500. This is a server-side issue; try again in a moment.",
    ],
)
def test_other_numbers_and_server_errors_are_no_rate_limit(message):
    assert failure(message).reason is Reason.EXECUTION_ERROR


@pytest.mark.parametrize(
    ("message", "seconds"), [("429, Retry-After: 7", 7), ("try again in 250ms", 0.25), ("429, retry in 2 min", 120)]
)
def test_the_wait_is_read_from_the_message(message, seconds):
    assert failure(message).retry_after == seconds


@pytest.mark.parametrize(
    ("message", "reason", "is_passing"),
    [
        ("429: You exceeded your current quota, check your billing. Please retry in 11.2s.", Reason.RATE_LIMITED, True),
        ("Server is temporarily limiting requests (not your usage limit)", Reason.RATE_LIMITED, True),
        ("Selected model is at capacity. Please try a different model.", Reason.RATE_LIMITED, True),
        ("429: You exceeded your current quota, check your billing.", Reason.AGENT_UNAVAILABLE, False),
        ("429: Quota exceeded for RequestsPerDayPerProject. Please retry in 11s.", Reason.AGENT_UNAVAILABLE, False),
        ("You've hit your usage limit. Try again in 4 days.", Reason.AGENT_UNAVAILABLE, False),
        ("429: Request too large for gpt-5 on tokens per min (TPM): Limit 30000", Reason.CONTEXT_OVERFLOW, False),
        ("This model's maximum context length is 4096 tokens.", Reason.CONTEXT_OVERFLOW, False),
        ("status 403: this model requires moderation. Your input was flagged", Reason.REFUSED, False),
        *((f"status {status}", Reason.EXECUTION_ERROR, True) for status in (408, 409, 500, 502, 504)),
        ("status 400", Reason.EXECUTION_ERROR, False),
    ],
)
def test_only_a_fault_that_may_pass_is_worth_a_wait(message, reason, is_passing):
    error = failure(message)
    assert (error.reason, error.is_passing) == (reason, is_passing)
