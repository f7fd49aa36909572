"""The blocking git runner, where a pipe fills or git stops early."""

import os
from pathlib import Path

import pytest

from sandbox.base.errors import UsageError
from workers.git.command import GitFailedError, git

MORE_THAN_A_PIPE_HOLDS = b"no-such-object\n" * 20_000


def test_long_input_and_output_pass_each_other_and_no_descriptor_stays_open(tmp_path):
    git(tmp_path, "init", "-q")
    before = set(Path("/dev/fd").iterdir())
    answer = git(tmp_path, "cat-file", "--batch-check", stdin=MORE_THAN_A_PIPE_HOLDS)
    assert answer == "no-such-object missing\n" * 20_000
    assert set(Path("/dev/fd").iterdir()) == before


def test_a_failure_is_quoted_though_the_input_was_never_read(tmp_path):
    with pytest.raises(GitFailedError, match=r"git cat-file failed in .*not a git repository"):
        git(tmp_path, "cat-file", "--batch", stdin=MORE_THAN_A_PIPE_HOLDS, env={"GIT_DIR": os.devnull})


def test_a_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="it must be on PATH"):
        git(tmp_path, "status")
