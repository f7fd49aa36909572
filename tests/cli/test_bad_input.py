"""A mistake of the user's is one line and exit 2."""

import subprocess
from pathlib import Path

import pytest

from orchestrator.cli.main import _exit_code
from orchestrator.engine.store import Store
from tests.support.programs import BIN, missing, orchestrate

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "No such file"),
        ([""], "the target is empty"),
        (["app", "--base", "main", "--staged"], "exclude each other"),
        (["app", "--output", "no/such/r.json"], "create its folder"),
        (["app", "--state-dir", "app/state"], "inside the target"),
        (["app", "--state-dir", "file/state"], "cannot write to the state folder"),
        (["app", "--state-dir", "loop/state"], "cannot write to the state folder"),
        (["app", "--only", "shanon"], "did you mean shannon"),
        (["app", "--jobs", "0"], "--jobs takes a whole number above 0"),
        (["app", "--mount", "app:rw"], "would let workers change the target"),
        (["app", "--baseline", "file"], "file"),
        (["app", "--agent", "command"], "--agent-command"),
        (["app", "--frobnicate"], "No such option"),
    ],
)
def test_bad_input_is_one_line_and_no_run(target, tmp_path, monkeypatch, capfd, arguments, cause):
    (tmp_path / "file").write_text("not findings")
    (tmp_path / "loop").symlink_to("loop")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["orchestrate", "run", *arguments])
    code, (stdout, stderr) = _exit_code(), capfd.readouterr()
    assert (code, stdout, stderr.count("\n")) == (2, "", 1)
    assert cause in stderr
    assert Store.at().runs() == []


def test_a_closed_stdout_and_the_home_of_no_user_are_no_errors(tmp_path):
    script = f"'{BIN}/orchestrate' runs --format json --state-dir '~no-such-user/state' >&-"
    assert subprocess.run(["sh", "-c", script], cwd=tmp_path, check=False).returncode == 0


def test_the_exit_code_is_the_verdicts_when_nobody_reads_stderr(target):
    with subprocess.Popen([BIN / "orchestrate", "run", target, "--only", "21"], **PIPES) as process:
        process.stderr.close()
        assert b"GOOD" in process.stdout.read()
    assert process.returncode == 0


def test_a_name_that_the_locale_cannot_encode_is_refused(tmp_path):
    (tmp_path / "targets.txt").write_text("caf\u00e9\n", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = orchestrate("batch", "--from", tmp_path / "targets.txt", "--dry-run", env=ascii_only)
    assert (done.returncode, "set PYTHONUTF8=1" in done.stderr) == (2, True)


def test_a_full_stdout_is_not_called_our_bug():
    if not (device := Path("/dev/full")).exists():
        missing(device)
    with device.open("w") as full:
        argv = [BIN / "orchestrate", "runs", "--format", "json"]
        done = subprocess.run(argv, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, "No space left" in done.stderr) == (2, True)
