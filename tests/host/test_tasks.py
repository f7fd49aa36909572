import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.engine.store import Store
from sandbox.base.errors import UsageError
from tests.host.reviewers import CLEAN, call, cut_short, report, serve, submit, take
from tests.support.processes import wait_until
from tests.support.programs import BIN, orchestrate
from tests.support.repos import commit, make_repo

SOUND, FAULTY = "def share(total):\n    return total / 2\n", "def share(total):\n    return total / 0\n"


@pytest.fixture
def repo(tmp_path):
    root = make_repo(tmp_path / "repo", {"pay.py": SOUND})
    commit(root, {"pay.py": FAULTY})
    return root


def panel(repo, *options):
    """Three reviewers: every panel has the critic and survivability."""
    call("panel", "--repo", repo, "--agent", "host", "--no-input", *options, "--personas", "correctness")


def approve_all_but_one():
    *others, last = take("--count", "9")["tasks"]
    for task in others:
        submit(task, CLEAN)
    return last


def in_a_process(*args, stdin=None):
    return json.loads(orchestrate("task", *args, "--format", "json", stdin=stdin).stdout)


def objection(severity="BLOCKER", quote="return total / 0"):
    finding = {"title": "share divides by zero", "severity": severity, "file": "pay.py", "line": 2, "quote": quote}
    return {"verdict": "NO", "findings": [finding]}


def ruling(task, word):
    ids = re.findall(r'^\{"id": "([^"]+)"', task["prompt"], re.MULTILINE)
    return CLEAN | {"rulings": [{"id": each, "ruling": word, "reason": "see pay.py line 2"} for each in ids]}


def test_an_audit_waits_and_takes_replies_through_the_usual_checks(repo, tmp_path):
    output = tmp_path / "audit.json"
    started = orchestrate("run", repo, "--agent", "host", "--only", "find-bugs,fp-check", "-o", output)
    waiting = json.loads(output.read_text())
    assert (started.returncode, waiting["halt_reason"], waiting["phases"][7]["reason"]) == (4, None, "awaiting_reply")
    assert "orchestrate task next" in started.stdout

    served, last = serve(lambda task: objection() if task["worker"] == "find-bugs" else ruling(task, "confirmed"))

    assert [task["worker"] for task in served] == ["find-bugs", "fp-check"]
    assert (last["verdict"], last["exit_code"]) == ("BAD", 1)
    final = json.loads(output.read_text())
    [issue] = final["issues"]
    assert issue["ruling"]["ruling"] == "confirmed"
    assert any("not sandboxed" in notice for notice in final["notices"])
    assert final["usage"]["input_tokens"] > 0
    assert not any(Path(task["prompt_file"]).exists() for task in served)
    assert orchestrate("run", repo, "--agent", "host", "--only", "find-bugs,fp-check").returncode == 1, "from the cache"


def test_a_panel_shows_the_commit_and_does_not_end_on_a_quorum_while_tasks_are_out(repo):
    (repo / "pay.py").write_text("not committed\n")
    panel(repo, "--base", "HEAD~", "--quorum", "1", "--max-epochs", "1")
    last = approve_all_but_one()
    assert Path(last["folder"], "pay.py").read_text() == FAULTY

    assert (take()["state"], report()["verdict"], report()["halt_reason"]) == ("waiting", "INCOMPLETE", None)
    assert [task["id"] for task in take("--again")["tasks"]] == [last["id"]]
    submit(last, CLEAN)
    assert (report()["verdict"], report()["halt_reason"]) == ("GOOD", "CONVERGED")


def test_reviewers_at_work_at_once_share_no_task_and_lose_no_reply(repo):
    panel(repo, "--base", "HEAD~")
    with ThreadPoolExecutor(6) as threads:
        tasks = [task for offer in threads.map(lambda _: in_a_process("next"), range(4)) for task in offer["tasks"]]
        receipts = list(
            threads.map(lambda task: in_a_process("submit", task["id"], stdin=json.dumps(CLEAN)), tasks * 2)
        )

    assert len({task["id"] for task in tasks}) == len(tasks) == 3
    assert sorted(each["id"] for each in receipts if each["accepted"]) == sorted(task["id"] for task in tasks)
    assert take()["verdict"] == "GOOD"


def test_a_reply_is_deleted_even_if_a_kill_comes_once_the_journal_has_it(repo, tmp_path):
    panel(repo, "--base", "HEAD~")
    last = approve_all_but_one()
    (reply := tmp_path / "reply.json").write_text(json.dumps(CLEAN))
    cut_short("orchestrator.engine.tasks.TaskFolder.close", "task", "submit", last["id"], reply)
    assert take()["verdict"] == "GOOD"
    assert {file.name for file in Path(last["prompt_file"]).parents[1].glob("*/*") if file.is_file()} == {"task.json"}


def test_a_reply_survives_a_kill_of_the_process_that_was_taking_it_in(repo, tmp_path):
    panel(repo, "--base", "HEAD~")
    task = approve_all_but_one()
    (tmp_path / "reply.json").write_text(json.dumps(objection()))
    journal = Store.at().find(None).journal
    size = journal.stat().st_size
    with subprocess.Popen([BIN / "orchestrate", "task", "submit", task["id"], tmp_path / "reply.json"]) as process:
        wait_until(lambda: journal.stat().st_size > size)
        process.kill()

    served, last = serve(lambda task: ruling(task, "confirmed"))
    assert ([task["role"] for task in served], last["verdict"]) == (["adjudicator"], "BAD")


def test_a_reviewer_is_told_how_its_citations_held(repo):
    call("run", repo, "--agent", "host", "--only", "find-bugs")
    (task,), (sound,) = take()["tasks"], objection()["findings"]
    with pytest.raises(UsageError, match="at line 2, column"):
        submit(task, '{"verdict": "YES",\n "findings": [],}')
    findings = [sound, sound | {"line": 1, "title": "moved"}, sound | {"quote": "total * 0"}, 7]
    assert submit(task, {"verdict": "NO", "findings": findings})["remarks"] == [
        "BLOCKER pay.py:2: the quote is there",
        "BLOCKER pay.py:2: the quote is there; moved from line 1 to the quote",
        "BLOCKER pay.py:2: kept, but marked doubtful: the quote is not in pay.py",
        "1 malformed finding could not be read: 7",
    ]


def test_what_is_no_review_is_refused_and_the_task_stays_open(repo, tmp_path):
    panel(repo, "--paths", "pay.py")
    task = approve_all_but_one()
    for reply in ("", "Looks fine.", '{"verdict": "NO", "findings": [7]}', task["prompt"]):
        with pytest.raises(UsageError, match="submit it again"):
            submit(task, reply)
    with pytest.raises(UsageError, match="there is no task"):
        submit({"id": "../.."}, CLEAN)
    (repo / "reply.json").write_text(json.dumps(CLEAN))
    with pytest.raises(UsageError, match="inside the code under review"):
        call("task", "submit", task["id"], repo / "reply.json")
    (repo / "reply.json").unlink()

    (tmp_path / "reply.md").write_text(f"Here it is:\r\n```json\r\n{json.dumps(CLEAN)}\r\n```\r\n", encoding="utf-16")
    call("task", "submit", task["id"], tmp_path / "reply.md")
    assert report()["verdict"] == "GOOD"


def test_an_approval_of_code_that_has_since_changed_does_not_count(repo):
    (repo / "pay.py").write_text(SOUND)
    panel(repo, "--paths", "pay.py")
    [old] = take()["tasks"]
    (repo / "pay.py").write_text(FAULTY)
    submit(old, CLEAN)

    fresh = take("--count", "9")["tasks"]
    assert ["total / 0" in task["prompt"] for task in fresh] == [True] * 3
    assert report()["verdict"] == "INCOMPLETE"


def test_a_review_of_a_file_that_was_changed_and_restored_meanwhile_is_asked_again(repo):
    panel(repo, "--paths", "pay.py")
    task = approve_all_but_one()
    wait_until(lambda: time.time() > Path(task["prompt_file"]).with_name("lease").stat().st_mtime + 0.05)
    (repo / "pay.py").write_text(SOUND)
    (repo / "pay.py").write_text(FAULTY)
    submit(task, CLEAN)
    assert report()["verdict"] == "INCOMPLETE"

    call("resume")
    assert task["id"] in [each["id"] for each in take("--count", "9")["tasks"]]


def test_an_ugly_stops_the_run_at_once_unless_it_awaits_a_second_look(repo):
    panel(repo, "--base", "HEAD~")
    submit(take()["tasks"][0], objection("UGLY", quote="erase_every_account()"))
    [look] = take()["tasks"]
    assert look["role"] == "adjudicator"
    submit(look, ruling(look, "refuted"))

    submit(take()["tasks"][0], objection("UGLY"))
    assert (take()["state"], report()["halt_reason"]) == ("done", "ESCALATE_UGLY")


def test_a_budget_limits_what_is_handed_out(repo):
    panel(repo, "--base", "HEAD~", "--token-budget", "10")
    assert (take()["tasks"], report()["halt_reason"]) == ([], "BUDGET")
    call("resume", "--token-budget", "1000000")
    assert take()["unanswered"] == 3


def test_work_that_cannot_wait_is_refused(repo):
    assert "cannot wait for --agent host" in orchestrate("batch", repo, "--agent", "host").stderr
    assert "orchestrate run --agent host" in orchestrate("task", "next").stderr


def test_the_skill_uses_only_flags_that_exist():
    helps = "".join(call(*words.split(), "--help") for words in ("run", "panel", "task next"))
    flags = set(re.findall(r"--[a-z][a-z-]+", call("task", "skill")))
    assert "--agent" in flags
    assert [flag for flag in flags if flag not in helps] == []
