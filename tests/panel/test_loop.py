"""Whole epochs: votes, the seats beside the personas, and where reviewers work."""

import itertools
from pathlib import Path

from tests.panel.samples import BLOCKER, ending, objection
from tests.support.repos import commit, write_files
from tests.support.scripted_agent import CLEAN, Crash, ids_in


async def test_the_default_seven_converge_and_a_rerun_is_free(convene, agent):
    for _ in range(2):
        assert ending(await convene(personas=None)) == ("CONVERGED", "GOOD", 1)
    assert len({call.worker for call in agent.calls}) == len(agent.calls) == 7


async def test_a_quorum_outvotes_a_no_but_does_not_excuse_an_absence(convene, agent):
    agent.script = lambda role, worker, prompt: objection() if worker == "correctness" else CLEAN
    assert ending(await convene(quorum=2)) == ("CONVERGED", "GOOD", 1)
    assert ending(await convene(max_epochs=2)) == ("EPOCH", "BAD", 2)
    agent.script = lambda role, worker, prompt: Crash() if worker == "correctness" else CLEAN
    assert ending(await convene(quorum=2, no_cache=True)) == ("CONVERGED", "INCOMPLETE", 1)


async def test_no_parallel(convene, agent):
    agent.script = lambda *_: agent.closing.wait(0.05) or CLEAN
    await convene(no_parallel=True)
    assert all(one.end < following.start for one, following in itertools.pairwise(agent.calls))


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
