"""Work that arrives from the main branch is not the phase's, and the phase's own never passes for it."""

import pytest

from orchestrator.workflow import store
from orchestrator.workflow.project import ProjectState
from orchestrator.workflow.reviewers.work import work_text
from tests.support.repos import commit, git
from tests.workflow.driver import EDIT

THEIRS = {"other.py": "OTHER = 2\n", "theirs.py": "", "src/theirs.py": "THEIRS = 1\n"}


def diff_for_review(phase):
    return work_text(ProjectState(phase.root, store.load_open(phase.root)))


@pytest.fixture
def colleague(phase, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", phase.root, "origin.git")
    git(tmp_path, "clone", "-q", "origin.git", "colleague")
    git(phase.root, "remote", "add", "origin", tmp_path / "origin.git")

    def push(files):
        git(tmp_path / "colleague", "pull", "-q")
        commit(tmp_path / "colleague", files, "a colleague's")
        git(tmp_path / "colleague", "push", "-q")

    return push


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_a_branch_catches_up_with_main_and_closes(phase, command):
    git(phase.root, "checkout", "-q", "-b", "work")
    commit(phase.root, {"earlier.py": ""}, "before the phase")
    phase.begin()
    phase.commit(EDIT)
    phase.ok("prove")
    git(phase.root, "checkout", "-q", "main")
    phase.commit(THEIRS)
    git(phase.root, "checkout", "-q", "work")
    git(phase.root, command, "main")
    assert phase.unmet() == ["proof"]
    assert ("VALUE = 2" in diff_for_review(phase), "THEIRS" in diff_for_review(phase)) == (True, False)
    phase.write({"other.py": "OTHER = 1\n"})
    assert phase.strays() == ["other.py"]
    phase.write(THEIRS)
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_pushed_work_stays_the_phases_own(phase, colleague, how):
    phase.begin()
    phase.commit({**EDIT, "stray.py": ""})
    colleague(THEIRS)
    git(phase.root, "pull", "-q", how, "origin", "main")
    git(phase.root, "push", "-q", "origin", "main")
    colleague({"later.py": ""})
    git(phase.root, "pull", "-q", how, "origin", "main")
    assert phase.strays() == ["stray.py"]
    assert "files_allowed: stray.py;" in phase.close_refused("HEAD")
    assert ("VALUE = 2" in diff_for_review(phase), "THEIRS" in diff_for_review(phase)) == (True, False)


def test_branching_off_does_not_disown_a_commit(phase):
    phase.begin()
    phase.commit({"stray.py": ""})
    git(phase.root, "checkout", "-q", "-b", "work")
    assert phase.strays() == ["stray.py"]


def test_a_change_slipped_into_the_merge_is_stray(phase, colleague):
    phase.begin()
    phase.commit(EDIT)
    colleague(THEIRS)
    git(phase.root, "pull", "-q", "--no-rebase", "--no-commit", "origin", "main")
    assert phase.unmet() == ["proof"]
    phase.commit({"theirs.py": "slipped in"})
    assert "files_allowed: theirs.py;" in phase.close_refused("HEAD")
