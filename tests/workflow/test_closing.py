"""What `close` makes of the commits and the files: they keep to the scope, and are what was proved."""

import pytest

from tests.support.repos import git, make_repo
from tests.workflow.driver import EDIT, FILES, Driver

STRAY = {"other.py": "OTHER = 2\n"}


@pytest.mark.parametrize("sha", [None, "HEAD"])
def test_a_commit_outside_the_scope_is_refused_even_once_reverted(phase, sha):
    phase.begin()
    phase.commit(STRAY)
    phase.commit({**FILES, **EDIT})
    phase.ok("prove")
    assert "outside files_allowed: other.py" in phase.close_refused(sha)


@pytest.mark.parametrize("sha", [None, "HEAD~1"])
def test_a_later_commit_must_also_be_what_was_approved(phase, sha):
    phase.begin()
    phase.commit(EDIT)
    phase.ok("prove")
    phase.commit({"src/app.py": "VALUE = 2  # unseen\n"})
    phase.write(EDIT)
    assert "differs from the content that was proved" in phase.close_refused(sha)


def test_moving_a_file_into_the_scope_touches_its_old_place(phase):
    phase.begin()
    git(phase.root, "mv", "other.py", "src/other.py")
    phase.commit()
    phase.ok("prove")
    assert "files_allowed: other.py" in phase.close_refused("HEAD")


def test_only_changes_since_init_are_stray(phase):
    phase.write({**STRAY, "notes.txt": "mine", "old.txt": "mine"})
    phase.begin()
    phase.write(EDIT)
    assert phase.strays() == []
    phase.write({"notes.txt": "changed", "new/file": ""})
    (phase.root / "old.txt").unlink()
    assert phase.strays() == ["new/file", "notes.txt", "old.txt"]
    phase.ok("prove")
    assert "new/file, notes.txt, old.txt" in phase.close_refused()


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_mark_in_the_index_hides_no_change(phase, mark):
    phase.begin()
    git(phase.root, "update-index", mark, "other.py")
    assert phase.strays() == []
    phase.write(STRAY)
    assert phase.strays() == ["other.py"]


def test_a_file_that_becomes_ignored_was_not_deleted(phase):
    phase.write({"build.log": "old"})
    phase.begin(files=".gitignore")
    phase.write({".gitignore": "*.log\n"})
    assert phase.strays() == []


def test_the_commit_must_hold_what_was_proved(phase):
    phase.begin()
    older = phase.commit(EDIT)
    phase.write({"src/extra.py": ""})
    phase.ok("prove")
    assert "differs from the content that was proved and approved, in src/extra.py" in phase.close_refused(older)
    assert "names no commit" in phase.close_refused("--help-me")
    phase.commit()
    assert phase.close("main")[0] == 0


def test_a_project_inside_a_larger_repository(tmp_path):
    top = make_repo(tmp_path.resolve(), {"top.txt": "", **{f"service/{name}": text for name, text in FILES.items()}})
    phase = Driver(top / "service")
    phase.begin()
    phase.commit(EDIT)
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0
    phase.begin()
    phase.commit({"../top.txt": "changed"})
    phase.ok("prove")
    assert "../top.txt" in phase.close_refused("HEAD")


def test_a_repository_without_a_commit(tmp_path):
    git(tmp_path, "init", "-q")
    phase = Driver(tmp_path.resolve())
    phase.begin(files="a.txt", proof="test -f a.txt")
    phase.commit({"a.txt": ""})
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0


def test_line_ends_that_git_converts_are_no_difference(phase):
    git(phase.root, "config", "core.autocrlf", "input")
    phase.begin()
    phase.write({"src/app.py": "VALUE = 2\r\n"})
    phase.ok("prove")
    phase.commit()
    assert phase.close("HEAD")[0] == 0


def test_a_file_may_become_a_folder_or_a_link(phase):
    phase.commit({"src/a": "", "src/b/c": ""})
    phase.begin()
    (phase.root / "src/a").unlink()
    (phase.root / "src/b").rename(phase.root / "src/a")
    (phase.root / "src/b").symlink_to("a")
    phase.ok("prove")
    phase.commit()
    assert phase.close("HEAD")[0] == 0


def test_a_new_repository_outside_the_scope_is_stray(phase):
    phase.begin()
    make_repo(phase.root / "cloned", {"a.py": ""})
    assert phase.strays() == ["cloned"]
