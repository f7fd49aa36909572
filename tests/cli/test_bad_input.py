"""A mistake of the user's is one line and exit 2."""

import subprocess
from pathlib import Path

import pytest

from orchestrator.engine.store import Store
from tests.support.programs import BIN, missing, orchestrate


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "No such file"),
        ([""], "the target is empty"),
        (["app/add.py"], "is a file"),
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
def test_bad_input_is_one_line_and_no_run(target, tmp_path, arguments, cause):
    (tmp_path / "file").write_text("not findings")
    (tmp_path / "loop").symlink_to("loop")
    done = orchestrate("run", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert Store.at().runs() == []


def test_a_closed_stdout_and_the_home_of_no_user_are_no_errors(tmp_path):
    script = f"'{BIN}/orchestrate' runs --format json --state-dir '~no-such-user/state' >&-"
    assert subprocess.run(["sh", "-c", script], cwd=tmp_path, check=False).returncode == 0


def test_a_full_stdout_is_not_called_our_bug():
    if not (device := Path("/dev/full")).exists():
        missing(device)
    with device.open("w") as full:
        argv = [BIN / "orchestrate", "runs", "--format", "json"]
        done = subprocess.run(argv, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, "No space left" in done.stderr) == (2, True)
