import os
import signal
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from sandbox.footprint import python_footprint
from sandbox.isolation import Confinement, Isolation
from sandbox.pipes import Capture
from sandbox.supervisor import Command, Completed, Supervisor
from tests.support.processes import new_marker, running, sleeping, wait_until
from tests.support.sandboxes import require_isolation

every_isolation = pytest.mark.parametrize("isolation", list(Isolation))


def shell(script, cwd, isolation=Isolation.ADVISORY, **fields):
    confinement = Confinement(isolation=require_isolation(isolation), readable=(cwd, *python_footprint()))
    return Command(argv=["/bin/sh", "-c", script], cwd=cwd, env={"PATH": os.defpath}, confinement=confinement, **fields)


async def run(command, *captures):
    with Supervisor() as supervisor:
        return await supervisor.run(command, *captures)


def stubborn(marker):
    return f"trap '' TERM; (setsid sleep {marker} &); sleep {marker}"


@every_isolation
async def test_it_returns_both_outputs_and_the_exit_code(tmp_path, isolation):
    done = await run(shell("cat; echo said >&2; exit 3", tmp_path, isolation, stdin=b"x" * 300_000))
    assert (done.exit_code, done.stdout, done.stderr) == (3, b"x" * 300_000, b"said\n")
    assert done.explain() == "exited with 3: said"


async def test_a_child_may_ignore_a_large_input(tmp_path):
    assert (await run(shell("echo fine", tmp_path, stdin=b"x" * 5_000_000))).ok


async def test_a_program_that_cannot_start_is_named(tmp_path):
    done = await run(Command(argv=["no-such-program"], cwd=tmp_path))
    assert done.explain() == "could not start no-such-program: No such file or directory"


@every_isolation
async def test_a_timeout_ends_a_tree_that_ignores_sigterm_and_leaves_its_session(tmp_path, isolation):
    marker = new_marker()
    done = await run(shell(stubborn(marker), tmp_path, isolation, timeout=0.5))
    assert done.timed_out
    assert running(marker) == []


@every_isolation
async def test_cancelling_ends_the_tree_before_the_call_returns(tmp_path, isolation):
    marker = new_marker()
    with Supervisor() as supervisor:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(supervisor.run, shell(stubborn(marker), tmp_path, isolation))
            await anyio.to_thread.run_sync(wait_until, lambda: len(sleeping(marker)) == 2)
            tasks.cancel_scope.cancel()
        assert running(marker) == []
        assert (await supervisor.run(shell("echo again", tmp_path, isolation))).stdout == b"again\n"


@every_isolation
async def test_a_grandchild_that_holds_the_pipe_dies_with_a_worker_that_exits(tmp_path, isolation):
    marker = new_marker()
    done = await run(shell(f"setsid sleep {marker} & echo done", tmp_path, isolation))
    assert (done.ok, done.stdout, running(marker)) == (True, b"done\n", [])


_SUPERVISOR = """
import sys, anyio
from pathlib import Path
from tests.sandbox.test_supervisor import run, shell
anyio.run(run, shell(sys.stdin.read(), Path(sys.argv[1]), sys.argv[2]), backend="trio")
"""


def children_of(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]


@every_isolation
@pytest.mark.parametrize("generation", [0, 1, 2], ids=["alone", "with its children", "with its grandchildren"])
def test_nothing_survives_sigkill_of_the_supervisor(tmp_path, isolation, generation, pytestconfig):
    marker = new_marker()
    argv = [sys.executable, "-c", _SUPERVISOR, tmp_path, require_isolation(isolation)]
    with subprocess.Popen(argv, cwd=pytestconfig.rootpath, stdin=subprocess.PIPE, start_new_session=True) as process:
        process.stdin.write(stubborn(marker).encode())
        process.stdin.close()
        wait_until(lambda: len(sleeping(marker)) == 2)
        [child] = children_of(process.pid)
        others = [[], [child], children_of(child)][generation]
        # Stopped first, so that none of them gets to react to another's death.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in (*others, process.pid):
                os.kill(pid, number)
    assert wait_until(lambda: not running(marker))


async def test_a_healthy_worker_outlives_the_threads_that_trio_retires_after_ten_seconds(tmp_path):
    results = []

    async def sleep_under(isolation):
        results.append(await run(shell("sleep 11.5; echo alive", tmp_path, isolation)))

    async with anyio.create_task_group() as tasks:
        for isolation in map(require_isolation, Isolation):
            tasks.start_soon(sleep_under, isolation)
    assert [done.stdout for done in results] == [b"alive\n"] * 3


async def test_a_flood_of_stderr_keeps_both_ends_and_does_not_fail_the_worker(tmp_path):
    script = "(echo first; head -c 20000000 /dev/zero; echo last) >&2; echo result"
    done = await run(shell(script, tmp_path), None, Capture(1000))
    assert (done.ok, done.stdout) == (True, b"result\n")
    assert done.stderr.startswith(b"first")
    assert done.stderr.endswith(b"last\n")
    assert len(done.stderr) < 1100


async def test_an_endless_result_stops_the_worker(tmp_path):
    done = await run(shell("yes", tmp_path), Capture(1 << 20, essential=True))
    assert done.problem == "printed more than 1 MiB"


async def test_lines_arrive_whole_however_they_were_written(tmp_path):
    lines = []
    await run(shell("printf 'on'; sleep 0.05; printf 'e\\ntwo\\nlast'", tmp_path), Capture(on_line=lines.append))
    assert lines == [b"one", b"two", b"last"]


@every_isolation
async def test_a_worker_that_exhausts_memory_is_ended(tmp_path, isolation):
    hog = f"{sys.executable} -c 'import time; held = b\"x\" * (200 << 20); time.sleep(600)'"
    done = await run(shell(hog, tmp_path, isolation, memory_limit=100 << 20))
    assert "more than 100 MiB" in done.problem


async def test_a_worker_that_kills_its_warden_fails_and_the_next_one_runs(tmp_path):
    marker = new_marker()
    with Supervisor() as supervisor:
        done = await supervisor.run(
            shell(f"setsid sleep {marker} & sleep 0.2; kill -9 $PPID; sleep {marker}", tmp_path)
        )
        assert ("warden" in done.problem, running(marker)) == (True, [])
        assert (await supervisor.run(shell("true", tmp_path))).ok


async def test_no_descriptor_leaks_here_or_into_the_worker(tmp_path):
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    done = await run(shell("ls /dev/fd/", tmp_path))
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208
    assert done.stdout.split() == [b"0", b"1", b"2", b"3"]


def test_it_works_under_asyncio(tmp_path):
    done = anyio.run(run, shell("cat; sleep 600", tmp_path, stdin=b"heard", timeout=1), backend="asyncio")
    assert (done.stdout, done.timed_out) == (b"heard", True)


@pytest.mark.parametrize("shift", range(12))
def test_cutting_output_leaves_no_part_of_a_word_that_may_be_a_secret(shift):
    said = b"x" * shift + b" open-sesame" * 100 + b" " + b"x" * shift
    capture = Capture(200)
    capture.feed(said)
    explained = Completed(exit_code=1, stdout=b"", stderr=said).explain().removeprefix("exited with 1:")
    for text in (capture.data.decode().replace("[output cut]", ""), explained):
        assert set(text.split()) - {"x" * shift} == {"open-sesame"}
