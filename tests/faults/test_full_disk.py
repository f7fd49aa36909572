import json
import subprocess

import pytest

from orchestrator.engine.store import Store
from tests.audit.samples import PICKLE, TOKEN, run_json
from tests.support.programs import BIN, orchestrate, require
from tests.support.repos import write_files
from tests.support.sandboxes import require_isolation


@pytest.fixture
def target(tmp_path):
    return write_files(tmp_path / "app", {"a.py": PICKLE, "key.env": f"GITHUB={TOKEN}\n" + "# padding\n" * 2000})


def constrained(wrapper, *args):
    argv = [*wrapper, BIN / "orchestrate", *args]
    return subprocess.run(list(map(str, argv)), capture_output=True, text=True, check=False)


def one_page_at(folder):
    """A file system of our own, seen only by the command that follows."""
    require_isolation("bubblewrap")
    folder.mkdir(parents=True)
    return ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "--size", 4096, "--tmpfs", folder]


def assert_told_to_make_room(done):
    assert (done.returncode, done.stdout) == (2, "")
    assert "make room" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("size", [100, 9000])
def test_a_journal_that_cannot_grow_stops_the_run_and_resume_finishes_it(target, size):
    assert_told_to_make_room(constrained([require("prlimit"), f"--fsize={size}"], "run", target, "--only", "35"))
    assert list(Store.at().stages.iterdir()) == []
    assert len(Store.at().runs()) == (size > 100)
    if Store.at().runs():
        code, report = run_json("resume")
        assert (code, report["notices"]) == (0, [])


def test_a_full_stage_stops_the_run_and_resume_finishes_it(target):
    assert_told_to_make_room(constrained(one_page_at(Store.at().stages), "run", target, "--only", "23"))
    code, report = run_json("resume")
    assert (code, [issue["file"] for issue in report["issues"]]) == (1, ["key.env"])


def test_a_full_cache_costs_nothing(target):
    full = one_page_at(Store.at().cache.folder)
    done = constrained(full, "run", target, "--only", "21", "--isolation", "advisory", "--format", "json")
    assert done.returncode in (0, 1)
    assert "a.py" in [issue["file"] for issue in json.loads(done.stdout)["issues"]]


def test_a_report_that_does_not_fit_can_be_written_elsewhere(target, tmp_path):
    done = constrained(one_page_at(tmp_path / "out"), "run", target, "--only", "35", "-o", tmp_path / "out/report.html")
    assert done.returncode == 2
    assert f"orchestrate report {Store.at().find(None).run_id}" in done.stderr
    assert "GOOD" in orchestrate("report").stdout
