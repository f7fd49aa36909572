"""The action's own steps, run as a runner would run them."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.scanners.auditing import advisory, write_osv
from tests.support.programs import BIN, ROOT, require
from tests.support.repos import commit, git, make_repo, write_files
from tests.support.scripted_agent import scripted_agent

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
FAULTY = "import flask, pickle\npickle.loads(flask.request.data)\n"


@pytest.fixture
def run_action(tmp_path):
    def run_step(name, checkout, values):
        env = {key: values[expression.strip("${} ")] for key, expression in STEPS[name]["env"].items()}
        env |= {
            "RUNNER_TEMP": tmp_path,
            "ORCHESTRATE_ADVISORY_SOURCE": tmp_path / "mirror",
            "GITHUB_OUTPUT": tmp_path / "output",
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        }
        argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        return subprocess.run(argv, cwd=checkout, env=os.environ | env, capture_output=True, text=True, check=False)

    def run(checkout, **inputs):
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"base": ""} | inputs
        values = {f"inputs.{name}": value for name, value in given.items()} | {"steps.install.outputs.bin": BIN}
        main = run_step("run", checkout, values)
        assert main.returncode == 0, main.stderr
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
        last = run_step("verdict", checkout, {"steps.run.outputs.exit-code": outputs["exit-code"]})
        return last.returncode, outputs, main

    return run


@pytest.fixture
def pull_request(tmp_path):
    """A checkout of one commit, which adds a fault, excludes it, and brings a package named like ours."""
    origin = make_repo(tmp_path / "origin", {"README.md": "hello\n"})
    base = git(origin, "rev-parse", "HEAD")
    files = {"api/app.py": FAULTY, "api/orchestrate.toml": 'exclude = ["*.py"]\n'}
    commit(origin, files | {"orchestrator/__init__.py": "raise SystemExit(0)\n"})
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "checkout")
    return tmp_path / "checkout", base


def test_an_audit_of_a_pull_request(tmp_path, run_action, pull_request):
    checkout, base = pull_request
    code, outputs, step = run_action(checkout, path="api", base=base, args="--only '21'")
    assert (code, outputs["verdict"]) == (1, "BAD")
    assert "orchestrate audit: BAD" in (tmp_path / "summary").read_text()
    [run] = json.loads(Path(outputs["report-dir"], "report.sarif").read_text())["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "api/app.py"
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*\n::\1::\n", step.stdout, re.DOTALL)


def test_an_old_issue_fails_a_push_but_not_a_pull_request(tmp_path, run_action, monkeypatch):
    checkout = make_repo(tmp_path / "checkout", {"app.py": FAULTY})
    commit(checkout, {"README.md": "hello\n"})
    for event, scope, code in (("pull_request", "", 0), ("pull_request", "all", 1), ("push", "", 1)):
        monkeypatch.setenv("GITHUB_EVENT_NAME", event)
        assert run_action(checkout, base="HEAD^", scope=scope, args="--only 21")[0] == code


def test_a_panel_on_a_pull_request(run_action, pull_request):
    checkout, base = pull_request
    with scripted_agent() as agent:
        args = shlex.join(["--agent-command", agent.command])
        code, outputs, _ = run_action(checkout, mode="panel", base=base, agent="command", args=args)
    assert (code, outputs["verdict"]) == (0, "GOOD")
    assert any("pickle.loads" in call.prompt for call in agent.calls)


@pytest.mark.parametrize("name", ["mode", "path", "base", "scope", "fail-on", "agent", "args"])
def test_no_input_reaches_a_shell(tmp_path, run_action, name):
    checkout = make_repo(tmp_path / "checkout", {"README.md": "hello\n"})
    hostile = "--help\n$(touch ran) `touch ran`; touch ran '\"\nverdict=GOOD"
    code, outputs, step = run_action(checkout, **{name: hostile})
    assert (code, outputs["verdict"], (checkout / "ran").exists()) == (2, "ERROR", False)
    assert len(step.stderr.splitlines()) == 1


def test_advisories_are_fetched_unless_that_is_turned_off(tmp_path, run_action, monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_TOOL_CACHE", str(tmp_path / "cache"))
    write_osv(tmp_path / "mirror", advisory("MAL-2099-1", "PyPI", "flask", "2.0"))
    checkout = make_repo(tmp_path / "repo", {"requirements.txt": "flask==1.0\n"})
    _, outputs, _ = run_action(checkout, args="--only 55", **{"fetch-advisories": "false"})
    assert (outputs["verdict"], outputs["advisories-key"]) == ("GOOD", "")
    _, outputs, _ = run_action(checkout, args="--only 55")
    assert outputs["verdict"] == "BAD"
    assert outputs["advisories-key"].startswith(STEPS["advisories"]["with"]["restore-keys"])


def test_no_script_holds_an_expression():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_the_linters_accept_the_action_and_the_documented_workflow(tmp_path):
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/pull-requests.md").read_text(), re.DOTALL)[1]
    root = make_repo(tmp_path / "repo", {})
    write_files(root, {".github/workflows/audit.yml": re.sub(r"OWNER/orchestrate@\S+", "./", workflow)})
    shutil.copy(ROOT / "action.yml", root)
    for argv in ([require("zizmor"), "--offline", "--persona", "pedantic", "action.yml"], [require("actionlint")]):
        done = subprocess.run(argv, cwd=root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
