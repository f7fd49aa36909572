import os
import socket
import sys
from pathlib import Path

import pytest

from sandbox import bubblewrap
from sandbox.base.errors import UsageError
from sandbox.bubblewrap import trace_links
from sandbox.footprint import footprint
from sandbox.isolation import Isolation
from sandbox.probe import choose_isolation
from sandbox.stage import ScratchFolder, remove_tree, sweep
from tests.support.repos import write_files
from tests.support.sandboxes import ENFORCED, require_isolation
from workers.contract.job import Job, StagedSkill
from workers.contract.outcome import Outcome, Reason
from workers.contract.pool import open_pool
from workers.contract.workspace import Grants

enforced = pytest.mark.parametrize("isolation", ENFORCED)


@pytest.fixture
def target(tmp_path):
    return write_files(tmp_path / "target", {"a.py": "x = 1\n"})


async def staged(target, isolation, argv, *, grants=None, timeout=60, **options):
    """Run one program as a job, and return how it ended and the job's outcome."""
    ended, stages = [], []

    async def work(workspace):
        stages.append(workspace.stage.root)
        ended.append(await workspace.run(argv, **options))
        return Outcome()

    state = target.parent / "state"
    job = Job(id="j", source="s", key="k", work=work, target=target, skill=StagedSkill(name="one", text="body"))
    async with open_pool(
        stages=state / "stages", tool_cache=state / "tools", isolation=require_isolation(isolation), grants=grants
    ) as pool:
        outcome = await pool.execute(job, job_folder=state / "kept", timeout=timeout)
        assert [stage.exists() for stage in stages] == [False]
    assert list((state / "stages").iterdir()) == []
    return ended[0] if ended else outcome


async def sh(target, isolation, script, **options):
    return await staged(target, isolation, ["/bin/sh", "-c", script], **options)


@enforced
@pytest.mark.parametrize("change", ["echo y > a.py", "touch new", "rm a.py", "mv a.py b.py", "truncate -s 0 a.py"])
async def test_the_target_can_be_read_but_not_changed(target, isolation, change):
    done = await sh(target, isolation, f"cat a.py; {change}")
    assert (done.stdout, done.ok) == (b"x = 1\n", False)
    assert {path.name: path.read_text() for path in target.iterdir()} == {"a.py": "x = 1\n"}


@enforced
async def test_the_real_home_is_out_of_reach_even_through_a_link(target, isolation, private_home):
    (private_home / "key").write_text("private")
    (target / "link").symlink_to(private_home / "key")
    done = await sh(target, isolation, f"cat {private_home}/key link /proc/{os.getpid()}/environ")
    assert done.stdout == b""


@enforced
async def test_the_public_tables_of_the_system_can_be_read(target, isolation):
    script = "for name in mime.types os-release group services; do [ ! -e /etc/$name ] || cat /etc/$name || exit; done"
    done = await sh(target, isolation, script)
    assert (done.ok, b"root:" in done.stdout) == (True, True)


async def test_bubblewrap_hides_other_processes(target):
    done = await sh(target, Isolation.BUBBLEWRAP, "ls -d /proc/[0-9]*")
    assert len(done.stdout.split()) <= 3


@enforced
@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
async def test_our_listener_is_reached_only_with_the_network(target, isolation, network, kind):
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.1", 0))
        if kind is socket.SOCK_STREAM:
            listener.listen()
        listener.setblocking(False)
        call = f"import socket; s = socket.socket(type={kind:d}); s.connect({listener.getsockname()}); s.send(b'x')"
        await staged(target, isolation, [sys.executable, "-c", call], network=network)
        try:
            listener.accept()[0].close() if kind is socket.SOCK_STREAM else listener.recv(1)
            reached = True
        except BlockingIOError:
            reached = False
    assert reached is network


@pytest.mark.parametrize("isolation", list(Isolation))
async def test_a_stage_has_its_own_home_one_skill_and_no_stray_variable(target, isolation, monkeypatch, private_home):
    monkeypatch.setenv("CLOUD_PASSWORD", "hidden")
    monkeypatch.setenv("WANTED", "shown")
    script = 'touch "$HOME/h" "$TMPDIR/t" && find "$HOME/.." -name SKILL.md -exec cat {} + && echo && env'
    done = await sh(target, isolation, script, grants=Grants(variables=("WANTED",)))
    skills, *lines = done.stdout.decode().splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    assert skills == "body"
    assert (variables["WANTED"], "CLOUD_PASSWORD" in variables) == ("shown", False)
    assert variables["https_proxy"] == "http://127.0.0.1:9"
    assert variables["HOME"] != str(private_home)
    assert not Path(variables["HOME"]).exists()


@enforced
async def test_mounts_are_read_only_unless_said_otherwise(target, isolation, tmp_path):
    shelf, desk = write_files(tmp_path / "shelf", {"book": "read"}), write_files(tmp_path / "desk", {"pad": ""})
    script = f"cat {shelf}/book; echo no > {shelf}/book; echo yes > {desk}/pad"
    done = await sh(target, isolation, script, grants=Grants(readable=(shelf,), writable=(desk,)))
    assert (done.stdout, (shelf / "book").read_text(), (desk / "pad").read_text()) == (b"read", "read", "yes\n")


@enforced
async def test_a_linked_script_runs_without_its_neighbours_being_let_in(target, isolation, tmp_path):
    tools = write_files(tmp_path / "tools", {"real": "#!/bin/sh\necho ran; cat ${0%/*}/other\n", "other": "private"})
    (tools / "real").chmod(0o755)
    (tools / "link").symlink_to("real")
    assert (await staged(target, isolation, [tools / "link"])).stdout == b"ran\n"


async def test_a_timeout_is_a_named_failure_and_the_log_is_kept_without_secrets(target):
    token = "ghp_" + "a1B2" * 9
    outcome = await sh(target, Isolation.ADVISORY, f"printf 'got {token}\\033[2J' >&2; sleep 600", timeout=1)
    assert outcome.reason is Reason.TIMEOUT
    assert (target.parent / "state/kept/stderr.log").read_text() == "[sh]\ngot [REDACTED]\\x1b[2J\n"


async def test_without_bubblewrap_the_next_level_is_used_unless_it_was_demanded(tmp_path, monkeypatch):
    require_isolation(Isolation.LANDLOCK)
    # The choice itself is under test, so a level that the suite was told to force must not stand in for it.
    monkeypatch.setattr("workers.contract.pool.choose_isolation", choose_isolation)
    monkeypatch.setattr(bubblewrap, "_program", lambda: "/bin/false")
    async with open_pool(stages=tmp_path, tool_cache=tmp_path) as pool:
        assert pool.isolation is Isolation.LANDLOCK
    with pytest.raises(UsageError, match=r"bubblewrap isolation is not available.*install bubblewrap"):
        async with open_pool(stages=tmp_path, tool_cache=tmp_path, isolation=Isolation.BUBBLEWRAP):
            pass


def test_a_sweep_takes_what_a_crash_left_and_spares_a_live_yard(tmp_path):
    with ScratchFolder(tmp_path) as live:
        stage = live.new_stage()
        write_files(tmp_path / "crashed", {"0/home/file": ""})
        assert sweep(tmp_path) == 1
        assert stage.home.is_dir()
    assert list(tmp_path.iterdir()) == []


def test_a_tree_is_removed_whatever_its_modes_and_links(tmp_path):
    outside = write_files(tmp_path / "outside", {"kept": ""})
    stage = write_files(tmp_path / "stage", {"locked/file": ""})
    (stage / "locked/link").symlink_to(outside)
    (stage / "locked").chmod(0)
    remove_tree(stage)
    assert (stage.exists(), (outside / "kept").exists()) == (False, True)


def test_links_are_traced_as_the_kernel_follows_them(tmp_path):
    write_files(tmp_path, {"real/deep/file": ""})
    (tmp_path / "folder").symlink_to("real/deep")
    (tmp_path / "link").symlink_to("folder/../deep/file")
    real, links = trace_links(f"{tmp_path}/link")
    assert real == os.path.realpath(tmp_path / "link")
    assert set(links) >= {f"{tmp_path}/link", f"{tmp_path}/folder"}


def test_a_program_under_the_home_folder_does_not_bring_the_data_there(private_home):
    write_files(private_home, {".local/bin/tool": "", ".local/lib/x": "", ".local/share/keyring": ""})
    paths = footprint(private_home / ".local/bin/tool")
    assert not any((private_home / ".local/share/keyring").is_relative_to(path) for path in paths)
