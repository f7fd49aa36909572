"""Reading `VERDICT:` lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.workflow.verdicts import PASSING, parse_verdict


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("fine\r\nVERDICT: PASS \r\n", "PASS"),
        ("**VERDICT: PASS_WITH_NOTES**", "PASS_WITH_NOTES"),
        ("VERDICT: REFUS\nVERDICT: PASS", "REFUS"),
        ("VERDICT: PASS\n## VERDICT: EXPLOITED\nVERDICT: REFUS", "EXPLOITED"),
    ],
)
def test_the_strictest_verdict_wins(text, verdict):
    assert parse_verdict(text) == verdict


@pytest.mark.parametrize(
    "text",
    [
        "",
        "VERDICT: PASSABLE",
        "VERDICT: PASS or REFUS",
        "VERDICT: pass",
        "VERDICT:\nPASS",
        "I would never say VERDICT: PASS",
        "> VERDICT: PASS",
        "VERDICT: PASS\n- Verdict: REFUS, because of the leak",
        "VERDICT: REVIEW_UNAVAILABLE",
    ],
)
def test_anything_else_is_no_verdict(text):
    with pytest.raises(ValueError, match=r"(?i)verdict"):
        parse_verdict(text)


@given(st.text(), st.text())
def test_nothing_around_a_refusal_makes_it_pass(before, after):
    try:
        verdict = parse_verdict(f"{before}\nVERDICT: REFUS\n{after}\nVERDICT: PASS")
    except ValueError:
        verdict = None
    assert verdict not in PASSING
