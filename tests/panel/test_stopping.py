"""Panels that an UGLY, a budget, a failure or a cancellation stops, and how they resume."""

import asyncio

import pytest

import orchestrator
from tests.panel.samples import SAFE, UGLY, ending, finding_once, objection, prompts_of, ruling, states
from tests.support.repos import commit, git
from tests.support.scripted_agent import CLEAN, Crash


async def test_an_ugly_stops_the_epoch_and_once_acknowledged_lets_it_go_on(convene, agent):
    agent.script = lambda role, worker, _: objection(UGLY) if worker == "correctness" else agent.closing.wait() or CLEAN
    report = await convene(max_epochs=3)
    assert ending(report) == ("ESCALATE_UGLY", "UGLY", 1)
    assert [reviewer.vote for reviewer in report.reviewers] == ["NO", None, None]
    agent.script = finding_once(UGLY, later=lambda worker, prompt: ruling("refuted", prompt))
    assert ending(await orchestrator.resume()) == ("ESCALATE_UGLY", "UGLY", 1)
    assert ending(await orchestrator.resume(acknowledge=report.issues[0].id)) == ("STALL", "UGLY", 2)
    assert len(prompts_of(agent)) == 2


async def test_an_ugly_that_was_fixed_is_ruled_on_and_not_forgotten(repo, convene, agent):
    agent.script = finding_once(UGLY, adjudicator="resolved")
    await convene(max_epochs=1)
    commit(repo, {"app.py": SAFE + "# checked\n"})
    report = await orchestrator.resume()
    assert (ending(report), states(report)) == (("CONVERGED", "GOOD", 2), ["resolved"])


async def test_an_ugly_with_a_false_citation_gets_a_second_look(convene, agent):
    agent.script = finding_once(UGLY | {"quote": "os.system(text)"}, adjudicator="refuted")
    assert ending(await convene()) == ("CONVERGED", "GOOD", 2)


@pytest.mark.parametrize("failure", [Crash(), "I cannot help with that.", ""])
async def test_a_failed_reviewer_is_no_vote_and_resume_pays_only_for_it(convene, agent, failure):
    agent.script = lambda role, worker, prompt: failure if worker == "correctness" else CLEAN
    report = await convene(max_epochs=1)
    assert ending(report) == ("EPOCH", "INCOMPLETE", 1)
    assert report.incomplete[0].startswith("correctness failed in epoch 1")
    agent.script, agent.calls[:] = lambda *_: CLEAN, []
    assert ending(await orchestrator.resume()) == ("CONVERGED", "GOOD", 1)
    assert [call.worker for call in agent.calls] == ["correctness"]


async def test_an_agent_that_cannot_run_or_always_fails(convene, agent):
    report = await convene(agent_command="no-such-reviewer")
    assert report.verdict == "INCOMPLETE"
    assert "no-such-reviewer was not found" in report.incomplete[0]
    agent.script = lambda *_: Crash()
    assert ending(await convene(personas=None)) == ("ABORTED", "INCOMPLETE", 1)


async def test_a_budget_acts_mid_epoch_and_resume_keeps_to_the_branch(repo, convene, agent):
    agent.script = lambda *_: CLEAN | {"usage": {"input_tokens": 10_000}}
    report = await convene(token_budget=25_000)
    assert (ending(report), report.usage.tokens) == (("BUDGET", "INCOMPLETE", 1), 20_000)
    git(repo, "checkout", "-q", "main")
    assert ending(await orchestrator.resume(token_budget=50_000)) == ("CONVERGED", "GOOD", 1)
    assert len(agent.calls) == 3


async def test_a_cost_budget_is_not_overshot(convene, agent):
    agent.script = lambda *_: CLEAN | {"usage": {"cost_usd": 1}}
    report = await convene(cost_budget=2.5, no_parallel=True)
    assert (ending(report), report.usage.cost_usd) == (("BUDGET", "INCOMPLETE", 1), 2)
    report = await orchestrator.resume(cost_budget=5)
    assert (ending(report), report.usage.cost_usd) == (("CONVERGED", "GOOD", 1), 3)


async def test_the_default_cap_is_passed_by_at_most_one_call(convene, agent):
    agent.script = lambda *_: CLEAN | {"usage": {"cost_usd": 20}}
    report = await convene(personas=None)
    assert (report.halt_reason, report.usage.cost_usd in (100, 120)) == ("BUDGET", True)


async def test_a_time_budget_cuts_reviewers_short(convene, agent):
    agent.script = lambda *_: agent.closing.wait() or CLEAN
    report = await convene(time_budget=1)
    assert (ending(report), report.coverage.files) == (("BUDGET", "INCOMPLETE", 1), ())
    agent.script = lambda *_: CLEAN
    assert ending(await orchestrator.resume(time_budget=600)) == ("CONVERGED", "GOOD", 1)


def test_under_asyncio_a_cancelled_panel_keeps_its_finished_reviews(convene, agent):
    async def cancel_and_resume():
        def cancel(event):
            if isinstance(event, orchestrator.events.JobFinished):
                task.cancel()

        agent.script = lambda role, worker, _: CLEAN if worker == "correctness" else agent.closing.wait() or CLEAN
        task = asyncio.create_task(convene(on_event=cancel))
        with pytest.raises(asyncio.CancelledError):
            await task
        agent.script = lambda *_: CLEAN
        return await orchestrator.resume()

    assert ending(asyncio.run(cancel_and_resume())) == ("CONVERGED", "GOOD", 1)
    assert len(prompts_of(agent)) == 1
