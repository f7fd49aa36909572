"""The library under each kind of caller."""

import asyncio
import json
import signal
import subprocess
import sys

import anyio
import pytest

import orchestrator
from tests.support.processes import new_marker, running, sleeping, wait_until
from tests.support.scripted_agent import scripted_agent


def stuck(marker, tmp_path):
    """Options for a run whose agent has a child that never ends."""
    command = f"sh -c 'sleep {marker} & wait'"
    return {"only": "code-review", "agent": "command", "agent_command": command, "state_dir": str(tmp_path / "state")}


def assert_left_clean(marker, tmp_path):
    assert not sleeping(marker)
    assert not list(tmp_path.glob("state/stages/*"))
    report = orchestrator.sync.resume(state_dir=tmp_path / "state", timeout=0.01)
    assert "timed out" in report.to_text()


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_the_functions_and_their_twins_work_inside_a_loop(target, backend):
    async def main():
        with scripted_agent() as agent:
            panel = await orchestrator.run_panel(target, paths=[target / "app.py"], **agent.keywords)
        [batched] = await orchestrator.run_batch([target], only=1)
        return [
            panel,
            batched,
            await orchestrator.run_audit(target, only=1),
            orchestrator.sync.run_audit(target, only=1),
        ]

    assert [report.verdict for report in anyio.run(main, backend=backend)] == ["GOOD"] * 4


def test_a_twin_raises_the_plain_error(tmp_path):
    with pytest.raises(orchestrator.UsageError, match="cannot open the target"):
        orchestrator.sync.run_audit(tmp_path / "absent")


@pytest.mark.parametrize("as_batch", [False, True])
@pytest.mark.parametrize("how", ["cancel", "cancel again and again", "timeout"])
def test_asyncios_own_cancellation_ends_every_child(target, tmp_path, how, as_batch):
    marker = new_marker()

    async def main():
        options = stuck(marker, tmp_path)
        call = orchestrator.run_batch([target], **options) if as_batch else orchestrator.run_audit(target, **options)
        task = asyncio.create_task(call)
        await asyncio.to_thread(wait_until, lambda: sleeping(marker))
        if how == "timeout":
            await asyncio.wait_for(task, 0.01)
        while task.cancel() and how != "cancel":  # noqa: ASYNC110 - one cancel at each turn of the loop
            await asyncio.sleep(0)
        await task

    with pytest.raises(TimeoutError if how == "timeout" else asyncio.CancelledError):
        asyncio.run(main())
    assert_left_clean(marker, tmp_path)


@pytest.mark.parametrize(
    "call",
    [
        "twin()",
        "import asyncio\nasync def main(): twin()\nasyncio.run(main())",
        "import trio\ntrio.run(lambda: orchestrator.run_audit(target, **options))",
    ],
)
def test_ctrl_c_ends_every_child_and_reaches_the_caller(target, tmp_path, call):
    marker = new_marker()
    script = (
        "import json, orchestrator, signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"target, options = json.loads(input())\ntwin = lambda: orchestrator.sync.run_audit(target, **options)\n{call}"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(json.dumps([str(target), stuck(marker, tmp_path)]).encode())
        process.stdin.close()
        wait_until(lambda: sleeping(marker))
        process.send_signal(signal.SIGINT)
    assert (process.returncode, running(marker)) == (-signal.SIGINT, [])
    assert_left_clean(marker, tmp_path)


def test_it_prints_nothing_and_leaves_signals_and_logging_alone(target):
    script = """
import logging, signal, sys, orchestrator, structlog
look = lambda: (list(map(signal.getsignal, (1, 2, 15))), logging.root.handlers[:], structlog.is_configured())
before, during = look(), []
orchestrator.sync.run_batch([sys.argv[1], "absent"], only=1, on_event=lambda _: during.append(look()))
assert during and all(seen == before for seen in [*during, look()])
"""
    done = subprocess.run([sys.executable, "-c", script, target], capture_output=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    "setup", ["import socket; socket.setdefaulttimeout(60)", "from gevent import monkey; monkey.patch_all()"]
)
def test_a_host_may_have_changed_how_sockets_work(target, setup):
    audit = f"orchestrator.sync.run_audit({str(target)!r}, only=21, jobs=1)"
    program = (
        f"{setup}\nimport orchestrator\nprint({{job.status.value for job in {audit}.jobs}} & {{'completed', 'failed'}})"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("{'completed'}\n", "")
