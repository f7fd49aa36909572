"""`orchestrate fix` with real scanners, tests and commands. The host agent's replies are scripted."""

import json
import shlex
import signal
import subprocess
import sys
import sysconfig
import venv

import pytest

from orchestrator.engine.store import Store
from sandbox.base.errors import UsageError
from tests.fix.test_patches import block, contents
from tests.host.reviewers import CLEAN, call, cut_short, report, serve, submit, take
from tests.scanners.auditing import advisory, write_osv
from tests.support.forges import forge
from tests.support.repos import commit, git, make_repo, write_files

FAULT = """    return db.execute("SELECT id FROM users WHERE name = '" + request.args["name"] + "'").fetchall()\n"""
SOUND = """    return db.execute("SELECT id FROM users WHERE name = ?", (request.args["name"],)).fetchall()\n"""
APP = f"""import sqlite3
from flask import Flask, request

app = Flask(__name__)
db = sqlite3.connect("shop.db")


@app.route("/user")
def user():
{FAULT}"""
GOOD = block("app.py", FAULT, SOUND)
CODE_SCAN = ("--skip", "1-20,22-71", "--jobs", "1")


def audit(*options):
    return json.loads(call("run", "--format", "json", *options))["issues"]


def fix(*options):
    return json.loads(call("fix", "--format", "json", "--jobs", "1", *options))


def replying(issue, *patches, rulings=()):
    patches, rulings = iter(patches), iter(rulings)

    def reply(task):
        if task["role"] == "adjudicator":
            return {**CLEAN, "rulings": [{"id": issue, "ruling": next(rulings), "reason": "I read line 2."}]}
        return {**CLEAN, "fixes": [{"id": issue, "fix": next(patches)}]}

    return reply


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(repo := make_repo(tmp_path / "shop", {"README.md": "A shop.\n"}))
    commit(repo, {"app.py": APP})
    return repo


def test_a_patch_goes_back_once_and_is_then_shown_published_and_applied(repo, monkeypatch):
    [issue] = audit("--base", "HEAD~", *CODE_SCAN)
    with pytest.raises(UsageError, match="add --agent"):
        fix(issue["id"])
    assert fix(issue["id"][:4], "--agent", "host")["exit_code"] == 4
    wrapped = block("app.py", FAULT, FAULT.replace('request.args["name"]', 'request.args["name"].strip()'))
    (first, second), _ = serve(replying(issue["id"], wrapped, GOOD))
    assert first["folder"] != str(repo)
    assert "a new scan still finds the issue" in second["prompt"]
    assert report()["exit_code"] == 0
    assert git(repo, "status", "--porcelain") == ""

    text = call("report")
    assert "# Passed: gone on a new scan" in text
    (saved := repo.with_name("saved.diff")).write_text(text)
    git(repo, "apply", "--check", saved)
    assert "+" + SOUND in call("explain", issue["id"])

    with forge("github", repo, git(repo, "rev-parse", "HEAD~")) as server, monkeypatch.context() as patched:
        for name, value in server.environment().items():
            patched.setenv(name, value)
        call("publish", "github")
        assert f"```suggestion\n{SOUND}```" in server.threads[0]["body"]

    write_files(repo, {"README.md": "Edited since.\n"})
    cut_short("orchestrator.fix.apply.apply", "fix", issue["id"], "--apply", "-o", repo.with_name("fix.json"))
    # It writes a file only if the run has remembered that --output.
    cut_short("orchestrator.cli.output.write_file", "resume")
    # A real kill leaves this mark.
    Store.at(None).find(None).undelivered.touch()
    assert fix(issue["id"], "--apply")["fixes"][0]["applied"]
    assert (repo / "app.py").read_text() == APP.replace(FAULT, SOUND)
    again = fix(issue["id"], "--agent", "host")
    assert (again["exit_code"], again["jobs"]) == (1, [])
    assert "audit again" in again["fixes"][0]["detail"]


def test_a_patch_that_breaks_the_file_or_brings_a_fault_is_rejected(repo):
    [issue] = audit(*CODE_SCAN)
    before = contents(repo)
    fix("--agent", "host", "--apply")
    worse = block("app.py", FAULT, '    eval(request.args["name"])\n' + SOUND)
    (_, second), _ = serve(replying(issue["id"], block("app.py", FAULT, "    return (((\n"), worse))
    assert "do not read all of app.py" in second["prompt"]
    done = report()
    assert (done["exit_code"], done["issues"][0]["patch"]) == (1, None)
    assert "brings something new" in done["fixes"][0]["detail"]
    assert contents(repo) == before


def test_a_budget_stops_it_and_changed_code_is_never_overwritten(repo, tmp_path):
    [issue] = audit(*CODE_SCAN)
    reply = json.dumps({**CLEAN, "fixes": [{"id": issue["id"], "fix": GOOD}]})
    agent = write_files(tmp_path / "agent", {"agent.sh": f"cat >/dev/null; printf %s {shlex.quote(reply)}"})
    stopped = fix("--agent-command", f"sh {agent}/agent.sh", "--token-budget", "10")
    assert (stopped["halt_reason"], stopped["resumable"]) == ("BUDGET", True)
    resumed = json.loads(call("resume", "--token-budget", "none"))
    assert resumed["fixes"][0]["status"] == "verified"
    before = contents(write_files(repo, {"app.py": APP + "# mine\n"}))
    refused = fix("--apply")
    assert (refused["exit_code"], refused["resumable"]) == (4, False)
    assert "app.py has changed" in refused["incomplete"][0]
    assert contents(repo) == before
    assert fix(issue["id"], "--agent-command", f"sh {agent}/agent.sh", "--apply")["exit_code"] == 0
    assert (repo / "app.py").read_text() == APP.replace(FAULT, SOUND) + "# mine\n"


TOTAL = "def total(price, count):\n    return price + count\n"
MULTIPLIED = block("src/till.py", "    return price + count\n", "    return price * count\n")


def till_test(name, claim):
    return f"from till import total\n\n\ndef test_{name}():\n    assert {claim}\n"


def reviewers_issue(repo):
    write_files(repo, {"src/till.py": TOTAL})
    (repo / "app.py").unlink()
    audit("--agent", "host", "--skip", "1-7,9-20,22-71", "--jobs", "1")
    claim = {"title": "The total adds", "severity": "BLOCKER", "file": "src/till.py", "line": 2}
    serve(lambda _: {"verdict": "NO", "findings": [{**claim, "quote": "return price + count"}]})
    return report()["issues"][0]["id"]


def test_a_reviewers_issue_needs_the_ruling_of_another(repo):
    issue = reviewers_issue(repo)
    fix(issue, "--agent", "host")
    half = MULTIPLIED.replace("price * count", "price - count")
    served, _ = serve(replying(issue, half, MULTIPLIED, rulings=["unsure", "resolved"]))
    assert [task["worker"] for task in served] == ["fix", "adjudicator", "fix", "adjudicator"]
    assert "`unsure`: I read line 2." in served[2]["prompt"]
    assert report()["issues"][0]["patch"]["checks"][0] == "another reviewer rules it resolved"


def test_the_tests_must_pass_and_a_regression_test_must_fail_before(repo):
    """The project is installed in its own environment as editable, so a careless copy would test the original."""
    site = f".venv/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    venv.create(repo / ".venv", symlinks=True)
    ours = sysconfig.get_path("purelib")
    write_files(
        repo, {f"{site}/shop.pth": f"{repo}/src\n{ours}\n", "tests/test_old.py": till_test("old", "total(2, 2) == 4")}
    )
    issue = reviewers_issue(repo)
    fix(issue, "--agent", "host", "--allow-local-test-execution")
    idle, telling = (
        block("tests/test_new.py", "", till_test("new", each)) for each in ("total(0, 0) == 0", "total(2, 3) == 6")
    )
    served, _ = serve(replying(issue, MULTIPLIED + idle, MULTIPLIED + telling, rulings=["resolved"]))
    assert "Add a regression test" in served[0]["prompt"]
    assert "passes without the fix too" in served[1]["prompt"]
    assert report()["fixes"][0]["checks"][-2:] == [
        "the tests pass",
        "its regression test fails before and passes after",
    ]

    fix(issue, "--agent", "host", "--allow-local-test-execution", "--model", "another")
    submit(take()["tasks"][0], {**CLEAN, "fixes": [{"id": issue, "fix": MULTIPLIED.replace("*", "-")}]})
    assert "the tests fail with it" in take()["tasks"][0]["prompt"]


KILLED_BETWEEN_RENAMES = """
import os, signal, sys
from orchestrator.cli.main import main
def hook(event, args):
    if event == "os.rename" and str(args[1]).endswith("shop/requirements.txt"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
main()
"""


def test_packages_are_upgraded_with_no_model_even_across_a_kill(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_TOOL_CACHE", str(tmp_path / "tools"))
    flaws = [("A-1", "PyPI", "alpha", "1.2"), ("A-2", "PyPI", "alpha", "1.5"), ("B-1", "npm", "beta", "2.0.1")]
    write_osv(tmp_path / "tools/osv-scanner", *(advisory(*flaw) for flaw in flaws))
    manifest = {"name": "shop", "dependencies": {"beta": "^2.0.0"}}
    lock = {"lockfileVersion": 3, "packages": {"": manifest, "node_modules/beta": {"version": "2.0.0"}}}
    files = {"package.json": json.dumps(manifest, indent=2), "package-lock.json": json.dumps(lock, indent=2)}
    write_files(repo, {"requirements.txt": "alpha==1.0\r\n", **files})
    issues = audit("--skip", "1-54,56-71", "--jobs", "1")
    assert len(fix(*(issue["id"] for issue in issues))["fixes"]) == 2
    killed = subprocess.run([sys.executable, "-c", KILLED_BETWEEN_RENAMES, "fix", "--apply"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert "only some files" in report()["incomplete"][0]
    done = json.loads(call("resume", "--format", "json"))
    assert not list(repo.glob(".*.orchestrate"))
    results = {each["status"]: each for each in done["fixes"]}
    assert (done["exit_code"], sorted(results)) == (0, ["unverified", "verified"])
    assert "npm install --package-lock-only" in results["unverified"]["detail"]
    assert (repo / "requirements.txt").read_bytes() == b"alpha==1.5\r\n"
    assert '"^2.0.1"' in (repo / "package.json").read_text()
