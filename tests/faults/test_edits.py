"""Files that change under a run, and files whose changing is no change."""

import json
import signal
import subprocess

import pytest

import orchestrator
from sandbox.isolation import Isolation
from tests.audit.samples import CLEAN, PICKLE, places, run_json
from tests.audit.test_resume import started
from tests.support.processes import wait_until
from tests.support.programs import BIN, orchestrate
from tests.support.repos import git, make_repo, write_files
from tests.support.sandboxes import require_isolation
from tests.support.scripted_agent import CLEAN as CLEAN_REPLY
from tests.support.scripted_agent import scripted_agent
from workers.contract.outcome import Outcome
from workers.scanners.contract import Scanner

FOUND = {"verdict": "NO", "findings": [{"title": "Unpickles input", "severity": "BLOCKER", "file": "a.py", "line": 5}]}


def review_of(target):
    return FOUND if "pickle" in (target / "a.py").read_text() else CLEAN_REPLY


@pytest.mark.parametrize(("kind", "number"), [("audit", signal.SIGKILL), ("panel", signal.SIGINT)])
@pytest.mark.parametrize("then", ["resume", "run again"])
def test_a_review_of_an_edit_does_not_outlive_a_kill_and_a_revert(tmp_path, kind, number, then):
    target = write_files(make_repo(tmp_path / "app", CLEAN), {"a.py": PICKLE})
    command = {
        "audit": ["run", target, "--only", "7,24"],
        "panel": ["panel", "--repo", target, "--working-tree", "--max-epochs", "1", "--no-input"],
    }[kind]
    is_first_attempt = True

    def script(role, worker, prompt):
        if is_first_attempt and len(agent.calls) == 1:
            write_files(target, {"a.py": "hidden = 1\n"})
        elif is_first_attempt:
            agent.closing.wait(600)
        # Only the reviewer that met the edit can find the fault.
        return review_of(target) if worker == agent.calls[0].worker else CLEAN_REPLY

    with scripted_agent(script) as agent:
        command += [*agent.flags, "--jobs", "1"]
        with started(*command) as (process, _):
            wait_until(lambda: len(agent.calls) == 2)
            process.send_signal(number)
            process.communicate()
        is_first_attempt = False
        write_files(target, {"a.py": PICKLE})
        _, report = run_json(*(["resume"] if then == "resume" else command))
    assert [issue["title"] for issue in report["issues"]] == ["Unpickles input"]


@pytest.mark.parametrize("how", ["rewritten", "its folder moved"])
async def test_an_edit_that_is_taken_back_during_a_review_is_not_good(tmp_path, how):
    target = write_files(tmp_path / "app", {"a.py": PICKLE})

    def script(role, worker, prompt):
        if len(agent.calls) > 1:
            return review_of(target)
        if how == "rewritten":
            reply = review_of(write_files(target, {"a.py": "hidden = 1\n"}))
            write_files(target, {"a.py": PICKLE})
        else:
            target.rename(tmp_path / "away")
            reply = review_of(write_files(target, {"a.py": "hidden = 1\n"}))
            target.rename(tmp_path / "other")
            (tmp_path / "away").rename(target)
        return reply

    with scripted_agent(script) as agent:
        first = await orchestrator.run_audit(target, only=[7], **agent.keywords)
        resumed = await orchestrator.resume()
    assert (first.verdict, "(a.py)" in first.incomplete[0]) == ("INCOMPLETE", True)
    assert (resumed.verdict, places(resumed), resumed.resumable) == ("BAD", {("a.py", 5)}, False)


async def test_a_panel_that_met_a_stash_is_not_good_and_resumes_in_the_same_epoch(tmp_path):
    target = write_files(make_repo(tmp_path / "app", {"a.py": "hidden = 1\n"}), {"a.py": PICKLE})

    def script(role, worker, prompt):
        if len(agent.calls) > 1:
            return review_of(target) if worker == agent.calls[0].worker else CLEAN_REPLY
        git(target, "stash")
        reply = review_of(target)
        git(target, "stash", "pop")
        return reply

    with scripted_agent(script) as agent:
        first = await orchestrator.run_panel(target, working_tree=True, max_epochs=1, jobs=1, **agent.keywords)
        resumed = await orchestrator.resume()
    assert (first.verdict, first.resumable) == ("INCOMPLETE", True)
    assert (resumed.verdict, places(resumed)) == ("BAD", {("a.py", 5)})


async def test_only_the_call_that_met_an_edit_is_paid_for_again(tmp_path):
    target = write_files(tmp_path / "app", CLEAN)

    def script(role, worker, prompt):
        if len(agent.calls) == 2:
            write_files(write_files(target, {"add.py": ""}), CLEAN)
        return CLEAN_REPLY

    with scripted_agent(script) as agent:
        await orchestrator.run_audit(target, only=[7, 24, 25], jobs=1, **agent.keywords)
        await orchestrator.resume()
    first, second, third, *again = (call.worker for call in agent.calls)
    assert (len({first, second, third}), again) == (3, [second])


class Copier(Scanner):
    name, phase, edits = "copier", 21, True

    def identity(self, target):
        return 1

    def select(self, target):
        return target.ending_in("a.py")

    async def scan(self, scan):
        if self.edits:
            write_files(scan.target.root, {"a.py": "hidden = 1\n"})
        scan.workspace.keep("copy", scan.target.read("a.py").encode())
        return Outcome()


class Summariser(Scanner):
    name, phase, after = "summariser", 21, "copier"
    saw = None

    def identity(self, target):
        return 1

    def select(self, target):
        return target.ending_in("add.py")

    async def scan(self, scan):
        self.saw = scan.inputs[0].read_text()
        return Outcome()


async def test_what_was_built_on_a_scan_of_an_edit_is_not_kept_either(tmp_path):
    target, scanners = tmp_path / "app", [Copier(), Summariser()]
    for edits in (True, False):
        scanners[0].edits = edits
        await orchestrator.run_audit(write_files(target, {**CLEAN, "a.py": PICKLE}), only=[21], scanners=scanners)
    assert scanners[1].saw == PICKLE


@pytest.mark.parametrize(
    "command", [["run", ".", "--only", "1,2,7"], ["panel", "--working-tree"], ["panel", "--paths", "."]], ids=" ".join
)
def test_reports_logs_and_ignored_files_in_the_target_cost_no_second_review(tmp_path, command):
    target = make_repo(tmp_path / "app", {**CLEAN, ".gitignore": "*.tmp\n", "review.md": "A stale report.\n"})
    write_files(target, {"new.py": "x = 1\n", "review.md": "Another stale report.\n"})

    def script(role, worker, prompt):
        write_files(target, {f"build/{len(agent.calls)}.tmp": "made meanwhile"})
        return CLEAN_REPLY

    def run(*args):
        with (target / "out.json").open("w") as out, (target / "err.log").open("w") as err:
            argv = [BIN / "orchestrate", *args, "-o", "review.md", "-o", "-", "--format", "json"]
            subprocess.run(argv, cwd=target, stdout=out, stderr=err, check=True)
        return json.loads((target / "out.json").read_text())

    with scripted_agent(script) as agent:
        first = run(*command, *agent.flags)
        paid = len(agent.calls)
        orchestrate("report", "-o", target / "later.html")
        reports = [first, run("resume", first["run_id"]), run(*command, *agent.flags)]
    assert len(agent.calls) == paid > 0
    assert all(job["cached"] for job in reports[-1]["jobs"])
    assert not any("stale report" in call.prompt for call in agent.calls)
    assert [(report["verdict"], report["resumable"]) for report in reports] == [("GOOD", False)] * 3


def test_a_file_that_only_resembles_a_report_is_audited(tmp_path):
    target = write_files(tmp_path / "app", CLEAN)
    orchestrate("run", target, "--only", "1", "-o", target / "a.html", "-o", target / "b.html")
    with (target / "b.html").open("a") as file:
        file.write("<script>eval(location.hash)</script>")
    _, report = run_json("run", target, "--only", "1")
    omitted = [(each["file"], each["detail"]) for each in report["coverage"]["omitted"]]
    assert omitted == [("a.html", "written by orchestrate")]


async def test_an_ignored_file_does_not_excuse_a_write_to_the_hooks_of_git(tmp_path):
    target = make_repo(tmp_path / "app", {**CLEAN, ".gitignore": "*\n"})

    def script(role, worker, prompt):
        write_files(target, {".git/hooks/pre-commit": "exit 0\n"})
        return CLEAN_REPLY

    with scripted_agent(script) as agent:
        options = {"only": [7], "isolation": require_isolation(Isolation.ADVISORY), **agent.keywords}
        report = await orchestrator.run_audit(target, **options)
    assert ".git/hooks/pre-commit" in report.incomplete[0]


@pytest.mark.parametrize(
    "files", [{".config/git/ignore": "*.env\n"}, {".gitconfig": "[core]\nexcludesFile = ~/mine\n"}]
)
async def test_an_audit_honours_the_global_ignore_file_unless_the_repository_overrules_it(
    tmp_path, private_home, files
):
    target = make_repo(tmp_path / "app", {**CLEAN, "tracked.env": "A=1\n"})
    write_files(private_home, {**files, "mine": "*.env\n"})
    write_files(target, {".env": "A=1\n", "wanted.env": "A=1\n", ".git/info/exclude": "!wanted.env\n"})
    report = await orchestrator.run_audit(target, only=[1])
    assert [(each.file, each.reason) for each in report.coverage.omitted] == [(".env", "ignored")]
