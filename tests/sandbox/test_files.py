import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.base.files import try_writing_beside, write_atomically
from tests.support.programs import ROOT

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from sandbox.base.files import write_atomically
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
write_atomically(pathlib.Path(sys.argv[1]), b"lost")
"""


@pytest.mark.parametrize("next_write", [try_writing_beside, lambda path: write_atomically(path, b"old")])
def test_the_next_write_removes_the_draft_of_one_that_was_killed(tmp_path, next_write):
    (file := tmp_path / "report.json").write_bytes(b"old")
    for _ in range(2):
        killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, file], cwd=ROOT, check=False)
        assert (killed.returncode, file.read_bytes(), len([*tmp_path.iterdir()])) == (-signal.SIGKILL, b"old", 2)
    next_write(file)
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], b"old")


def test_writers_at_work_at_once_keep_to_their_own_drafts(tmp_path):
    file, versions = tmp_path / "entry", [bytes([number]) * 20_000 for number in range(200)]

    def write_and_read(version):
        write_atomically(file, version, durable=False)
        return file.read_bytes()

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(write_and_read, versions)) <= set(versions)
    assert list(tmp_path.iterdir()) == [file]


def test_a_link_under_the_name_of_a_draft_is_left_alone(tmp_path):
    (other := tmp_path / "other").write_bytes(b"mine")
    (link := tmp_path / ".report.json.orchestrate-0.tmp").symlink_to(other)
    write_atomically(file := tmp_path / "report.json", b"new")
    assert (link.read_bytes(), file.read_bytes()) == (b"mine", b"new")
