"""The files of phases-oss 0.1.0 and of our first release keep working."""

import os
import shutil

import pytest

from orchestrator.workflow import paths
from tests.support.repos import git, make_repo
from tests.workflow.driver import FILES, FIXTURES, Driver


def test_a_journal_of_the_first_release_opens(phase):
    shutil.copytree(FIXTURES / "v1/phase", phase.root / ".claude")
    phase.ok("rebuild")
    state = phase.status()
    assert (state["status"], state["risk_level"], state["human_validator"]) == ("complete", 3, "owner")


def test_the_hashes_of_the_first_release_still_hold(tmp_path):
    phase = Driver(tmp_path.resolve())
    events = (FIXTURES / "v1/phase/phase-log.jsonl").read_text().splitlines(keepends=True)
    phase.write({**FILES, paths.JOURNAL_FILE: "".join(events[:-1])})
    phase.ok("rebuild")
    assert phase.close()[0] == 0


@pytest.fixture
def inherited(tmp_path, monkeypatch):
    """A phase that phases-oss 0.1.0 began and proved, with its edit of src/app.py not yet committed."""
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        phase = Driver(make_repo(tmp_path.resolve(), FILES))
    shutil.copytree(FIXTURES / "phases-oss", phase.root / ".claude")
    phase.write({"src/app.py": "VALUE = 2\n", "notes.txt": "older than the phase"})
    for name in ("src/app.py", "notes.txt"):
        os.utime(phase.root / name, (1.6e9, 1.6e9))
    return phase


def test_a_phase_begun_by_phases_oss_carries_on(inherited):
    assert inherited.status()["next_step"] == "audit"
    inherited.ok("audit", "--report", inherited.report())
    git(inherited.root, "add", "src")
    git(inherited.root, "commit", "-qm", "work")
    assert inherited.close("HEAD")[0] == 0
    assert set(inherited.events()[0]["payload"]["state"]) < set(inherited.events()[-1]["payload"]["state"])


def test_an_inherited_proof_is_void_after_a_change(inherited):
    os.utime(inherited.write({"other.py": "changed"}) / "other.py", (4e9, 4e9))
    assert inherited.unmet() == ["proof", "audit", "scope"]
