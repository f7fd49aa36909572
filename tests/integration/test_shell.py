"""What a person at a shell expects of any command."""

import os
import re
import shlex
import subprocess

import click
import pytest
import yaml

from orchestrator.cli.main import COMMANDS, cli
from tests.cli.terminal import on_terminal
from tests.support.programs import BIN, ROOT, orchestrate, require
from tests.support.repos import git, make_repo, write_files


def every_command(command=cli, path=("orchestrate",)):
    yield " ".join(path), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from every_command(command.get_command(context, name), (*path, name))


def test_every_help_has_an_example_of_its_command():
    commands = dict(every_command())
    assert len(commands) > len(COMMANDS)
    assert [path for path, command in commands.items() if path not in (command.epilog or "")] == []


def test_completion_in_bash():
    script = """
eval "$(_ORCHESTRATE_COMPLETE=bash_source orchestrate)"
compopt() { echo compopt "$@"; }
for line; do
    read -ra COMP_WORDS <<< "$line"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
    _orchestrate_completion orchestrate; echo "${COMPREPLY[*]}"
done"""
    lines = ["orchestrate ba", "orchestrate batch --sch", "orchestrate run --fail-on U", "orchestrate run ./"]
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output([require("bash"), "-c", script, "bash", *lines], env=env, text=True)
    assert printed.splitlines() == ["batch", "--scheduler", "UGLY", "compopt -o default", ""]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color(tmp_path, no_color):
    shown = on_terminal(
        "batch", make_repo(tmp_path / "app", {"a.py": "a = 1\n"}), "--only", "1", env={"NO_COLOR": no_color}
    )
    assert b"Verdict: GOOD" in shown
    assert bool(re.search(rb"\x1b\[[\d;]*3\dm", shown)) != bool(no_color)


def test_a_mistyped_key_gets_a_suggestion(tmp_path):
    write_files(tmp_path, {"mine.toml": 'fail-onn = "NOTE"\n'})
    done = orchestrate("batch", tmp_path, "--config", tmp_path / "mine.toml")
    assert (done.returncode, "did you mean fail-on?" in done.stderr) == (2, True)


def test_the_pre_commit_hooks_stop_a_bad_commit(tmp_path):
    manifest = ROOT / ".pre-commit-hooks.yaml"
    subprocess.run([require("pre-commit"), "validate-manifest", manifest], check=True)
    hooks = yaml.safe_load(manifest.read_text())
    for hook in hooks:
        name, *args = shlex.split(hook["entry"])[1:]
        cli.get_command(click.Context(cli), name).make_context(name, args)
    installed = [
        hook | {"language": "system", "entry": f"{BIN}/{hook['entry']}", "args": ["--only=21"]} for hook in hooks[:2]
    ]
    config = yaml.dump({"repos": [{"repo": "local", "hooks": installed}]})
    old = "import flask\neval(flask.request.data)\n"
    root = make_repo(tmp_path / "app", {".pre-commit-config.yaml": config, "old.py": old})
    write_files(root, {"app.py": "import flask, pickle\npickle.loads(flask.request.data)\n"})
    git(root, "add", "app.py")
    done = subprocess.run([require("pre-commit"), "run"], cwd=root, capture_output=True, text=True, check=False)
    assert (done.returncode, re.findall(r"Verdict: BAD - (\d \w+)", done.stdout)) == (1, ["2 open", "1 new"])
