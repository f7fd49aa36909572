"""How an issue closes, or stays open, from epoch to epoch."""

import json

import pytest

from tests.panel.samples import BLOCKER, UGLY, ending, finding_once, objection, prompts_of, ruling, states
from tests.support.scripted_agent import CLEAN, ids_in


async def test_silence_closes_nothing(convene, agent):
    agent.script = finding_once()
    report = await convene(max_epochs=3)
    assert (ending(report), states(report)) == (("STALL", "BAD", 2), ["open"])
    assert ids_in(prompts_of(agent, "survivability")[1]) == [report.issues[0].id]
    assert len(prompts_of(agent, "adjudicator")) == 1
    calls = len(agent.calls)
    assert ending(await convene(stall_patience=1)) == ("STALL", "BAD", 2)
    assert len(agent.calls) == calls
    assert ending(await convene(stall_patience=5)) == ("EPOCH", "BAD", 3)


async def test_a_refuted_blocker_lets_the_panel_converge(convene, agent):
    agent.script = finding_once(adjudicator="refuted")
    report = await convene()
    assert (ending(report), states(report)) == (("CONVERGED", "GOOD", 2), ["refuted"])
    assert "+    return eval(text)" in prompts_of(agent, "adjudicator")[0]


@pytest.mark.parametrize(
    ("words", "reason", "state"),
    [
        ({"correctness": "refuted"}, "I misread it", "refuted"),
        ({"correctness": "refuted"}, "", "open"),
        ({"survivability": "refuted"}, "it is fine", "open"),
        ({"survivability": "resolved", "completeness-critic": "resolved"}, "it is gone", "resolved"),
        ({"correctness": "refuted", "survivability": "confirmed"}, "see app.py", "open"),
    ],
)
async def test_who_may_close_an_issue(convene, agent, words, reason, state):
    agent.script = finding_once(later=lambda worker, prompt: ruling(words.get(worker, "unsure"), prompt, reason))
    assert states(await convene(max_epochs=3)) == [state]


@pytest.mark.parametrize(
    ("again", "adjudications", "state"),
    [(BLOCKER, 1, "refuted"), (BLOCKER | {"evidence": "Another caller."}, 2, "refuted"), (UGLY, 1, "open")],
)
async def test_a_refuted_issue_that_is_raised_again(convene, agent, again, adjudications, state):
    agent.script = finding_once(
        adjudicator="refuted", later=lambda worker, _: CLEAN | {"findings": [again] * (worker == "correctness")}
    )
    report = await convene()
    assert (states(report), len(prompts_of(agent, "adjudicator"))) == ([state], adjudications)
    assert report.halt_reason == ("CONVERGED" if state == "refuted" else "ESCALATE_UGLY")


async def test_a_persona_that_rewords_itself_has_raised_one_issue(convene, agent):
    reworded = BLOCKER | {"title": "eval is called on the request text"}
    agent.script = finding_once(later=lambda worker, _: objection(reworded) if worker == "correctness" else CLEAN)
    report = await convene(max_epochs=3)
    assert sorted(member.report for member in report.issues[0].findings) == ["epoch 1", "epoch 2"]
    assert report.halt_reason == "STALL"


async def test_each_prior_issue_comes_out_resolved_refuted_or_open(convene, agent, tmp_path):
    words = {"Stale cache entry": "resolved", "Missing lock": "refuted", "Unbounded retry": "unsure"}
    saved = [{"persona": "gone", "severity": "NOTE", "title": title, "file": f"{words[title]}.py"} for title in words]
    (tmp_path / "run.log").write_text(f"=== HALT ===\n--- JSON ---\n{json.dumps({'findings': saved})}\n")

    def script(role, worker, prompt):
        issues = [json.loads(line) for line in prompt.splitlines() if ids_in(line) and role == "adjudicator"]
        return CLEAN | {"rulings": [{"id": i["id"], "ruling": words[i["title"]], "reason": "read"} for i in issues]}

    agent.script = script
    report = await convene(prior_findings=tmp_path / "run.log")
    expected = {"Stale cache entry": "resolved", "Missing lock": "refuted", "Unbounded retry": "open"}
    assert {issue.title: issue.state for issue in report.issues} == expected
    assert len(ids_in(prompts_of(agent)[0])) == 3
    again = await convene(prior_findings=report.run_id)
    assert {issue.id: issue.state for issue in again.issues} == {issue.id: issue.state for issue in report.issues}


@pytest.mark.parametrize(
    ("prior", "word", "verdict"), [([], "unsure", "GOOD"), ([UGLY], "resolved", "GOOD"), ([UGLY], "unsure", "UGLY")]
)
async def test_only_the_adjudicator_closes_a_prior_ugly(convene, agent, tmp_path, prior, word, verdict):
    (tmp_path / "prior.json").write_text(json.dumps(prior))
    agent.script = lambda role, worker, prompt: ruling(word if role == "adjudicator" else "resolved", prompt)
    assert (await convene(prior_findings=tmp_path / "prior.json")).verdict == verdict
