"""Each of these would run for ten minutes or for ever, so a test that ends at all shows that the limit held."""

import json
import sys

import pytest

from tests.audit.samples import CLEAN, run_json
from tests.support.processes import new_marker, running
from tests.support.repos import write_files

YES = """echo '{"verdict": "YES", "findings": [], "runs": [{"tool": {"driver": {"name": "x"}}, "results": []}]}'"""
HOG = f"{sys.executable} -c 'import time; hoard = bytes(range(256)) * 2**20; time.sleep(600)' MARK"
WORKERS = {
    "hangs after its answer": (f"{YES}; sleep MARK", "timeout"),
    "ignores SIGTERM and forks away": ("trap '' TERM; (setsid sleep MARK &); sleep MARK", "timeout"),
    "forks away and says nothing": ("setsid sleep MARK &", "invalid_reply"),
    "stops itself": ("kill -STOP $$; sleep MARK", "timeout"),
    "floods stdout": ("yes MARK", "printed more than"),
    "floods stderr": ("yes MARK >&2", "timeout"),
    "exhausts memory": (f"{YES}; {HOG}", "used more than 64 MiB"),
    "prints garbage": ("head -c 300000 /dev/urandom", "invalid_reply"),
    "nests without end": ("""yes '{"findings": [' | head -c 2000000""", "invalid_reply"),
    "dies after its answer": (f"{YES}; kill -SEGV $$", "execution_error"),
}


@pytest.mark.parametrize("name", WORKERS)
def test_as_an_agent_and_as_a_scanner_it_fails_its_phase_and_leaves_nothing(tmp_path, name):
    (script, cause), marker = WORKERS[name], new_marker()
    tool = f"[[tool]]\nname = 'wild'\nphase = 59\ncommand = {json.dumps(['sh', str(tmp_path / 'own/wild.sh')])}\n"
    write_files(tmp_path / "own", {"wild.sh": script.replace("MARK", marker), "c.toml": tool})
    target = write_files(tmp_path / "app", {**CLEAN, "Dockerfile": "FROM scratch\n"})
    code, report = run_json(
        *("run", target, "--only", "7,59", "--config", tmp_path / "own/c.toml", "--state-dir", tmp_path / "state"),
        *(
            "--agent",
            "command",
            "--agent-command",
            f"sh {tmp_path}/own/wild.sh",
            "--mount",
            sys.prefix,
            "--mount",
            sys.base_prefix,
        ),
        *("--timeout", 1 if cause == "timeout" else 120, "--memory-limit", 64, "--jobs", 4),
    )
    jobs = {job["source"]: job for job in report["jobs"]}
    # A reviewer's whole reply has been paid for, so it counts although its program had to be ended.
    agent_ended = "completed" if name == "hangs after its answer" else "failed"
    assert (code, jobs["code-review"]["status"], jobs["wild"]["status"]) == (4, agent_ended, "failed")
    failed = jobs["code-review" if agent_ended == "failed" else "wild"]
    assert cause in failed["reason"] + failed["detail"]
    assert (running(marker), list((tmp_path / "state/stages").iterdir())) == ([], [])


def test_the_time_budget_ends_a_run_whose_workers_would_not(tmp_path):
    marker = new_marker()
    agent = ("--agent", "command", "--agent-command", f"sh -c 'trap \"\" TERM; sleep {marker}'")
    code, report = run_json("run", write_files(tmp_path, CLEAN), "--only", "7,8", *agent, "--time-budget", 2)
    assert (code, report["halt_reason"], report["phases"][6]["status"], running(marker)) == (4, "BUDGET", "pending", [])
