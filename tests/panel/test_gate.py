"""A library caller's gate between epochs."""

import pytest

import orchestrator
from orchestrator import Decision, UsageError
from tests.panel.samples import BLOCKER, SAFE, ending, finding_once, prompts_of, states
from tests.support.repos import commit
from tests.support.scripted_agent import CLEAN


@pytest.mark.parametrize("error", [RuntimeError, OSError, EOFError])
async def test_a_gate_that_raises_loses_nothing(convene, agent, error):
    def gate(checkpoint):
        raise error("the gate broke")

    agent.script = finding_once()
    with pytest.raises(error, match="the gate broke"):
        await convene(gate=gate)
    paid = len(agent.calls)
    report = await orchestrator.resume(gate=lambda _: False)
    assert (ending(report), states(report), len(agent.calls)) == (("ABORTED", "BAD", 1), ["open"], paid)


async def test_a_fix_at_the_gate_is_seen_with_the_guidance(repo, convene, agent):
    def gate(checkpoint):
        commit(repo, {"app.py": SAFE + "# FIXED\n"})
        agent.script = finding_once(adjudicator="resolved")
        return Decision(guidance=f"GUIDANCE on {checkpoint.issues[0].file}")

    agent.script = finding_once()
    report = await convene(base="HEAD~1", gate=gate)
    assert (ending(report), states(report)) == (("CONVERGED", "GOOD", 2), ["resolved"])
    assert "+# FIXED" in prompts_of(agent)[1]
    assert "-    return eval(text)" not in prompts_of(agent)[1]
    assert "GUIDANCE on app.py" in prompts_of(agent)[1]


async def test_a_gate_stops_and_on_resume_dismisses(convene, agent):
    async def dismiss(checkpoint):
        return Decision(dismiss={checkpoint.issues[0].id: "only tests call it"})

    repeated = BLOCKER | {"evidence": "In other words."}
    agent.script = finding_once(later=lambda worker, prompt: CLEAN | {"findings": [repeated]})
    assert ending(await convene(gate=lambda _: False)) == ("ABORTED", "BAD", 1)
    with pytest.raises(UsageError, match="no open issue"):
        await orchestrator.resume(gate=lambda _: Decision(dismiss={"nothing": "x"}))
    report = await orchestrator.resume(gate=dismiss)
    assert ending(report) == ("CONVERGED", "GOOD", 2)
    assert report.issues[0].ruling.reason == "only tests call it"


async def test_taking_the_change_back_at_the_gate_resolves_its_issue(repo, convene, agent):
    def gate(checkpoint):
        commit(repo, {"app.py": SAFE})
        agent.script = finding_once(adjudicator="resolved")

    agent.script = finding_once()
    report = await convene(gate=gate)
    assert (ending(report), states(report)) == (("CONVERGED", "GOOD", 2), ["resolved"])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda issue: "stop", "return an orchestrator.Decision"),
        (lambda issue: Decision(dismiss=[issue]), "a dict of reasons"),
        (lambda issue: Decision(dismiss={issue: None}), "without a reason"),
    ],
)
async def test_a_malformed_answer_names_the_fix(convene, agent, answer, message):
    agent.script = finding_once()
    with pytest.raises(UsageError, match=message):
        await convene(gate=lambda checkpoint: answer(checkpoint.issues[0].id))
