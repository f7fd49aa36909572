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
