import asyncio
import itertools
import json
from pathlib import Path

import pytest

import orchestrator
from orchestrator import Decision, UsageError
from tests.panel.samples import BLOCKER, SAFE, UGLY, ending, finding_once, ids_in, objection, prompts_of, ruling
from tests.support.repos import commit, git, write_files
from tests.support.scripted_agent import CLEAN, Crash


def states(report):
    return [issue.state for issue in report.issues]


async def test_the_default_seven_converge_and_a_rerun_is_free(convene, agent):
    for _ in range(2):
        assert ending(await convene(personas=None)) == ("CONVERGED", "GOOD", 1)
    assert len({call.worker for call in agent.calls}) == len(agent.calls) == 7


async def test_silence_closes_nothing(convene, agent):
    agent.script = finding_once()
    report = await convene()
    assert (ending(report), states(report)) == (("STALL", "BAD", 2), ["open"])
    assert ids_in(prompts_of(agent, "survivability")[1]) == [report.issues[0].id]
    assert len(prompts_of(agent, "adjudicator")) == 1
    calls = len(agent.calls)
    assert ending(await convene()) == ("STALL", "BAD", 2)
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
    assert states(await convene()) == [state]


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
    report = await convene()
    assert sorted(member.report for member in report.issues[0].findings) == ["epoch 1", "epoch 2"]
    assert report.halt_reason == "STALL"


async def test_an_ugly_stops_the_epoch_and_once_acknowledged_lets_it_go_on(convene, agent):
    agent.script = lambda role, worker, _: objection(UGLY) if worker == "correctness" else agent.closing.wait() or CLEAN
    report = await convene()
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


async def test_a_quorum_outvotes_a_no_but_does_not_excuse_an_absence(convene, agent):
    agent.script = lambda role, worker, prompt: objection() if worker == "correctness" else CLEAN
    assert ending(await convene(quorum=2)) == ("CONVERGED", "GOOD", 1)
    assert ending(await convene(max_epochs=2)) == ("EPOCH", "BAD", 2)
    agent.script = lambda role, worker, prompt: Crash() if worker == "correctness" else CLEAN
    assert ending(await convene(quorum=2, no_cache=True)) == ("CONVERGED", "INCOMPLETE", 1)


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


async def test_no_parallel(convene, agent):
    agent.script = lambda *_: agent.closing.wait(0.05) or CLEAN
    await convene(no_parallel=True)
    assert all(one.end < following.start for one, following in itertools.pairwise(agent.calls))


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


async def test_scanners_speak_of_changed_lines_only(repo, convene):
    view = "@app.get('/{0}')\ndef {0}():\n    os.system(request.args['{0}']){1}\n\n"
    old = "import os\nfrom flask import Flask, request\napp = Flask(__name__)\n" + view.format("old", "")
    base = commit(repo, {"web.py": old})
    commit(repo, {"web.py": old + view.format("new", "  # orchestrate: allow")})
    report = await convene(base=base, scanners=True, max_epochs=1)
    assert {(issue.file, issue.line, issue.state) for issue in report.issues} == {("web.py", 10, "open")}
    assert "flows" in report.issues[0].sources
    assert ending(report) == ("EPOCH", "BAD", 1)


async def test_semantic_dedup_joins_what_the_reducer_could_not(convene, agent):
    other = {"title": "Whoever sends a query can run code", "severity": "BLOCKER", "file": "app.py", "line": 2}

    def script(role, worker, prompt):
        if role == "cluster":
            return CLEAN | {"groups": [ids_in(prompt)]}
        return objection(*{"correctness": [BLOCKER], "survivability": [other]}.get(worker, []))

    agent.script = script
    assert len((await convene(semantic_dedup=True, cluster_model="small", max_epochs=1)).issues) == 1
    assert [call.env["ORCHESTRATE_MODEL"] for call in agent.calls if call.role == "cluster"] == ["small"]


async def test_with_a_shell_grant_each_reviewer_has_a_copy(repo, convene, agent):
    await convene(paths="app.py", allow_tools="Bash(pytest:*)")
    folders = {Path(call.cwd) for call in agent.calls}
    assert len(folders - {repo}) == 3


async def test_a_tree_that_is_modified_in_place_is_reported(repo, convene, agent):
    agent.script = lambda *_: write_files(repo, {"planted.py": "x"}) and CLEAN
    report = await convene(paths="app.py", isolation="advisory")
    assert report.verdict == "INCOMPLETE"
    assert "planted.py" in report.incomplete[0]
