"""What is shown on stderr while a run goes on."""

import json

from tests.cli.terminal import on_terminal
from tests.support.programs import orchestrate


def test_a_terminal_gets_a_live_view_and_stdout_only_the_report(target, tmp_path):
    with (tmp_path / "stdout").open("wb") as stdout:
        shown = on_terminal("run", target, "--only", "21", "--format", "json", stdout=stdout)
    assert json.loads((tmp_path / "stdout").read_bytes())["run_id"].encode() in shown
    assert b"running" in shown


def test_verbose_logs_each_event_as_json(target):
    done = orchestrate("run", target, "--only", "21", "--verbose")
    names = [json.loads(line)["event"] for line in done.stderr.splitlines()]
    assert (names[0], "JobFinished" in names, names[-1]) == ("RunStarted", True, "AttemptEnded")
