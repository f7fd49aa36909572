"""A target supplies no module of ours, exhausts no parser, and gives a CI runner no command."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.programs import BIN, orchestrate
from tests.support.repos import write_files

TRAP = "open('imported', 'w').close()\n"
CLASHING = {"workers/__init__.py": TRAP, "sandbox.py": TRAP, "skills_index/__init__.py": TRAP}
LIBRARIES = {"click.py": TRAP, "json.py": TRAP, "attrs/__init__.py": TRAP}
REMOVAL = json.dumps({"tool_name": "Bash", "tool_input": {"command": "rm -rf /"}})


def run_in(folder, *argv, stdin="", **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(argv, cwd=folder, env=environment, input=stdin, capture_output=True, text=True, check=False)
    assert not (folder / "imported").exists()
    return done


@pytest.mark.parametrize(
    ("command", "hook", "variables"),
    [
        ([sys.executable, "-m", "orchestrator"], [sys.executable, "-m", "orchestrator.hooks"], {}),
        ([BIN / "orchestrate"], [BIN / "orchestrate-hook"], {"PYTHONPATH": "."}),
    ],
)
def test_the_commands_work_in_a_project_whose_modules_have_our_names(tmp_path, command, hook, variables):
    root = write_files(tmp_path / "app", {**CLASHING, **LIBRARIES, "a.js": "app.get('/', req => eval(req.query.q))\n"})
    done = run_in(root, *command, "run", ".", "--only", "21", "--jobs", "1", "--format", "json", **variables)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "BAD")
    done = run_in(root, *hook, "pre-tool-use", "--manifest", "default", stdin=REMOVAL, **variables)
    assert json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] in ("ask", "deny")


@pytest.mark.parametrize("use", ["orchestrator.run_audit", "import orchestrator.sync", "import orchestrator.events"])
def test_the_library_names_the_clash_and_imports_nothing(tmp_path, use):
    root = write_files(tmp_path / "app", {"workers/__init__.py": TRAP})
    error = run_in(root, sys.executable, "-c", f"import orchestrator; {use}").stderr.splitlines()[-1]
    assert error.startswith("ImportError: orchestrate needs its own package `workers`")
    assert f"{root}/workers/__init__.py" in error


def test_the_policy_needs_none_of_the_names(tmp_path):
    root = write_files(tmp_path / "app", CLASHING)
    program = "import orchestrator.policy.documents; from orchestrator.policy import *"
    assert run_in(root, sys.executable, "-c", program).stderr == ""


def test_the_library_leaves_the_callers_package_alone_and_minds_no_plain_folder(tmp_path):
    root = write_files(tmp_path / "app", {"workers/__init__.py": "mine = 7\n", "plain/sandbox/a.py": TRAP})
    assert run_in(root, sys.executable, "-c", "import orchestrator, workers; print(workers.mine)").stdout == "7\n"
    assert run_in(root / "plain", sys.executable, "-c", "from orchestrator import Severity").returncode == 0


@pytest.mark.parametrize(
    "key",
    ["a." * 20_000 + "a = 1", "[" + '"a" . ' * 9_000 + "a]", "x = {" + "a." * 20_000 + "a=1}"],
    ids=["key", "table", "inline"],
)
def test_a_key_of_very_many_parts_is_refused(tmp_path, key):
    done = orchestrate("run", write_files(tmp_path / "app", {"pyproject.toml": f"[tool.orchestrate]\n{key}\n"}))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "the key on line 2 has more than 32 parts" in done.stderr


@pytest.mark.parametrize("key", ["mine", "trace"])
def test_an_import_that_is_nested_too_deeply_is_refused(target, tmp_path, key):
    write_files(tmp_path, {"deep.json": f'[{{"title": "x", "{key}": {"[" * 400}1{"]" * 400}}}]'})
    done = orchestrate("run", target, "--only", "1", "--import", tmp_path / "deep.json")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "deep.json: finding 1: it is nested more than 100 levels deep" in done.stderr


def test_no_output_holds_a_command_for_a_ci_runner(tmp_path):
    root = write_files(tmp_path / "##[error]app ##vso[task.complete]", {"a.txt": "x\n"})
    run = ["run", root, "--only", "1"]
    for arguments in (run, [*run, "--dry-run"], [*run, "-v", "--format", "json"], ["status"], ["runs"]):
        done = orchestrate(*arguments)
        assert "error]app" in done.stdout + done.stderr
        assert "##[" not in done.stdout + done.stderr
        assert "##vso[" not in done.stdout + done.stderr
    listed = orchestrate("runs", "--format", "json").stdout
    assert ("##[" in listed, json.loads(listed)[0]["target"]) == (False, str(root))
