"""`prove`, and what happens around a slow proof: timeouts, signals and other commands."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import BIN, orchestrate
from tests.support.repos import git
from tests.workflow.driver import TOKEN


def start(phase, *args):
    argv = [BIN / "orchestrate", "phase", *args]
    return subprocess.Popen(argv, cwd=phase.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_the_exit_code_alone_decides_and_the_output_is_shown(phase):
    phase.begin(proof="echo all passed; echo FAILED >&2; exit $WANTED")
    failed = orchestrate("phase", "prove", cwd=phase.root / "src", env={"WANTED": "7"})
    assert (failed.returncode, failed.stdout) == (7, "all passed\nPHASE_PROOF_FAILED (exit 7)\n")
    passed = orchestrate("phase", "prove", "--root", phase.root, env={"WANTED": "0"})
    assert (passed.returncode, passed.stderr.splitlines()[0]) == (0, "FAILED")
    assert (phase.status()["attempts"], phase.unmet()) == (1, [])


def test_a_secret_in_the_output_is_not_stored(phase):
    phase.write({"secret.txt": TOKEN})
    phase.begin(proof="cat secret.txt")
    assert f"{TOKEN}\nPHASE_PROOF_PASSED" in phase.ok("prove")
    assert TOKEN not in (phase.root / ".claude/phase-log.jsonl").read_text()


def test_a_timeout_fails_the_proof_and_leaves_no_orphan(phase):
    phase.begin(proof="sleep 300 & echo $!; wait")
    code, said = phase.attempt("prove", "--timeout", 2)
    assert (code, phase.unmet()) == (124, ["proof"])
    assert "timed out" in said
    with pytest.raises(ProcessLookupError):
        os.kill(int(said.split()[0]), 0)


def test_the_timeout_is_written_as_for_every_other_command(phase):
    phase.begin()
    for timeout in ("10m", "none"):
        phase.ok("prove", "--timeout", timeout)
    for timeout in ("nan", "0"):
        assert "--timeout takes" in phase.refused("prove", "--timeout", timeout)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_close_leaves_nothing_behind(phase, number):
    phase.begin(proof="test -d .git || { sleep 300 & echo $! $PWD; wait; }")
    phase.ok("prove")
    with start(phase, "close", "--lesson", "x", "--commit-sha", "HEAD") as closing:
        sleeper, worktree = closing.stdout.readline().split()
        closing.send_signal(number)
        assert "interrupted" in closing.stdout.read()
    assert (closing.returncode, os.access(worktree, os.F_OK), phase.status()["active"]) == (128 + number, False, True)
    with pytest.raises(ProcessLookupError):
        os.kill(int(sleeper), 0)


def test_the_worktree_of_a_killed_close_is_removed_by_the_next(phase, monkeypatch):
    monkeypatch.setenv("PAUSE", "0")
    phase.begin(proof="echo $PWD; sleep $PAUSE")
    phase.ok("prove")
    monkeypatch.setenv("PAUSE", "300")
    with start(phase, "close", "--lesson", "x", "--commit-sha", "HEAD") as closing:
        worktree = Path(closing.stdout.readline().strip())
        monkeypatch.setenv("PAUSE", "not a number")
        assert "failed on a clean checkout" in phase.close_refused("HEAD")
        assert worktree.is_dir()
        closing.kill()
    monkeypatch.setenv("PAUSE", "0")
    assert phase.close("HEAD")[0] == 0
    assert not worktree.parent.exists()
    assert len(git(phase.root, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("begin_again", [False, True])
def test_a_slow_proof_cannot_revive_a_reset_phase(phase, tmp_path, begin_again):
    os.mkfifo(gate := tmp_path / "gate")
    phase.begin(proof=f"cat {gate}")
    with start(phase, "prove") as proving, gate.open("w") as holding:
        phase.ok("reset")
        if begin_again:
            phase.begin(proof=f"cat {gate}")
        holding.close()
        assert "nothing was recorded" in proving.stdout.read()
    assert (proving.returncode, phase.status()["next_step"]) == (2, "prove" if begin_again else "init")


def test_of_concurrent_commands_exactly_one_wins(phase):
    racers = [start(phase, "init", "--objective", f"n{n}", "--files", "src", "--proof", "make") for n in range(3)]
    outputs = [racer.communicate()[0] for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0, 2, 2], outputs
    assert len(phase.events()) == 1


def test_content_that_moves_during_the_proof_is_not_proved(phase):
    phase.begin(proof="echo '# more' >> src/app.py")
    assert "voids it: src/app.py" in phase.ok("prove")
    assert phase.unmet() == ["proof"]


def test_what_the_proof_writes_outside_the_scope_is_excused_until_committed(phase):
    phase.begin(proof="mkdir -p out; echo $$ > out/$$; echo $$ > coverage.xml")
    phase.ok("prove")
    phase.ok("prove")
    assert (phase.unmet(), phase.status()["proof_outputs"]) == ([], ["coverage.xml", "out"])
    phase.commit()
    assert "coverage.xml" in phase.close_refused()
