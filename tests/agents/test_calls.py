"""What surrounds a call to any agent: charging, backing off, crashes and the cache key."""

import errno

import pytest

from tests.agents.bench import FOUND, Saying
from tests.support.scripted_agent import CLEAN
from workers.agents.contract import AgentError
from workers.contract.job import StagedSkill
from workers.contract.outcome import Reason, Usage


async def test_reported_usage_is_charged_and_cannot_refill_a_budget(bench):
    await bench.review(Saying({**CLEAN, "usage": {"input_tokens": 70, "output_tokens": -9, "cost_usd": "0.5"}}))
    assert bench.spent == Usage(input_tokens=70, cost_usd=0.5)


@pytest.mark.parametrize("usage", [{"cost_usd": 0.5}, {"cost_usd": 0.5, "input_tokens": None}])
async def test_a_reply_that_states_only_its_cost_still_counts_against_a_token_budget(bench, usage):
    await bench.review(Saying({**CLEAN, "usage": usage}))
    assert (bench.spent.input_tokens, bench.spent.cost_usd) == (bench.job(Saying()).estimate.input_tokens, 0.5)


async def test_a_rate_limit_is_waited_out_but_not_for_ever(bench):
    limited = AgentError("busy", Reason.RATE_LIMITED)
    assert (await bench.review(Saying(limited, limited, CLEAN))).approved
    assert (await bench.review(Saying(limited))).reason is Reason.RATE_LIMITED
    for_an_hour = Saying(AgentError("busy", Reason.RATE_LIMITED, retry_after=3600))
    assert ((await bench.review(for_an_hour)).reason, len(for_an_hour.requests)) == (Reason.RATE_LIMITED, 1)


async def test_past_the_budget_an_answer_is_kept_and_no_second_call_made(bench):
    bench.token_budget = 1
    assert (await bench.review(Saying(CLEAN))).approved
    agent = Saying("prose", FOUND)
    assert (await bench.review(agent), len(agent.requests)) == (None, 1)


async def test_a_crash_of_the_callers_agent_is_an_outcome(bench):
    outcome = await bench.review(Saying(KeyError("choices")))
    assert (outcome.reason, outcome.detail) == (Reason.EXECUTION_ERROR, "the saying agent raised KeyError: 'choices'")


async def test_a_full_disk_is_not_taken_for_the_agents_fault(bench):
    with pytest.raises(OSError, match="No space"):
        await bench.review(Saying(OSError(errno.ENOSPC, "No space left on device")))


def test_the_key_follows_what_affects_the_result_and_nothing_else(bench, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("one")
    skill, agent = StagedSkill(name="s", file=tmp_path / "SKILL.md", supporting_files=(notes,)), Saying()
    variants = [{}, {"task": "x"}, {"content_key": "d"}, {"report": "2"}, {"issues": {"a": ["k"]}}, {"skill": skill}]
    keys = [bench.job(agent, **variant).key for variant in [*variants, {"request": {"model": "m"}}]]
    notes.write_text("two")
    keys.append(bench.job(agent, skill=skill).key)
    assert len(set(keys)) == len(keys)
    assert bench.job(agent, id="other", target=tmp_path).key == keys[0]
