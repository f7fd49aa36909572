import subprocess
import sys

import pytest

from orchestrator import workflow
from tests.support.repos import git, make_repo, write_files
from tests.workflow.driver import FILES, Driver

EDIT = {"src/app.py": "VALUE = 2\n"}
STRAY = {"other.py": "OTHER = 2\n"}


@pytest.mark.parametrize("sha", [None, "HEAD"])
def test_a_commit_outside_the_scope_is_refused_even_once_reverted(phase, sha):
    phase.begin()
    phase.commit(STRAY)
    phase.commit({**FILES, **EDIT})
    phase.ok("prove")
    code, said = phase.close(sha)
    assert (code, "outside files_allowed: other.py" in said) == (2, True)


@pytest.mark.parametrize("sha", [None, "HEAD~1"])
def test_a_later_commit_must_also_be_what_was_approved(phase, sha):
    phase.begin()
    phase.commit(EDIT)
    phase.ok("prove")
    phase.commit({"src/app.py": "VALUE = 2  # unseen\n"})
    phase.write(EDIT)
    code, said = phase.close(sha)
    assert (code, "differs from the content that was proved" in said) == (2, True)


def test_moving_a_file_into_the_scope_touches_its_old_place(phase):
    phase.begin()
    git(phase.root, "mv", "other.py", "src/other.py")
    phase.commit()
    phase.ok("prove")
    assert "files_allowed: other.py" in phase.close("HEAD")[1]


def test_only_changes_since_init_are_stray(phase):
    phase.write({**STRAY, "notes.txt": "mine", "old.txt": "mine"})
    phase.begin()
    phase.write(EDIT)
    assert workflow.stray_changes(phase.root) == []
    phase.write({"notes.txt": "changed", "new/file": ""})
    (phase.root / "old.txt").unlink()
    assert workflow.stray_changes(str(phase.root)) == ["new/file", "notes.txt", "old.txt"]
    phase.ok("prove")
    assert "new/file, notes.txt, old.txt" in phase.close()[1]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_mark_in_the_index_hides_no_change(phase, mark):
    phase.begin()
    git(phase.root, "update-index", mark, "other.py")
    assert workflow.stray_changes(phase.root) == []
    phase.write(STRAY)
    assert workflow.stray_changes(phase.root) == ["other.py"]


def test_a_submodule_serves_in_the_worktree(phase, tmp_path):
    library = make_repo(tmp_path / "library", {"run.sh": "exit 0"})
    git(phase.root, "-c", "protocol.file.allow=always", "submodule", "add", library, "library")
    phase.commit()
    phase.begin(proof="sh library/run.sh")
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0
    assert (phase.root / "library/run.sh").exists()


def test_a_file_that_becomes_ignored_was_not_deleted(phase):
    phase.write({"build.log": "old"})
    phase.begin(files=".gitignore")
    phase.write({".gitignore": "*.log\n"})
    assert workflow.stray_changes(phase.root) == []


def test_the_commit_must_hold_what_was_proved(phase):
    phase.begin()
    older = phase.commit(EDIT)
    phase.write({"src/extra.py": ""})
    phase.ok("prove")
    assert "differs from the content that was proved and approved, in src/extra.py" in phase.close(older)[1]
    assert "names no commit" in phase.close("--help-me")[1]
    phase.commit()
    assert phase.close("main")[0] == 0


def test_a_proof_that_needs_an_ignored_file_fails_on_the_commit(phase):
    phase.commit({".gitignore": "local.cfg\n", "local.cfg": ""})
    phase.begin(proof=f"test -f {phase.root}/local.cfg")
    phase.ok("prove")
    assert "failed on a clean checkout" in phase.close("HEAD")[1]
    assert phase.status()["active"]
    assert len(git(phase.root, "worktree", "list").splitlines()) == 1


def test_node_modules_serve_in_the_worktree_and_survive_it(phase):
    phase.commit({".gitignore": "node_modules/\n", "src/node_modules/tool/run": "exit 0"})
    phase.begin(proof="sh src/node_modules/tool/run")
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0
    assert (phase.root / "src/node_modules/tool/run").exists()


FINDER = """
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, {init!r})
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(("style", "venv"), [("path", "repo/env"), ("finder", "repo/env"), ("path", "elsewhere")])
def test_an_editable_install_imports_the_worktree(phase, tmp_path, style, venv):
    package = {"src/pkg/__init__.py": "", "src/pkg/core.py": "print('loaded', __file__)"}
    phase.commit({".gitignore": "env/\n", **package})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / venv], check=True)
    hook = str(phase.root / "src") if style == "path" else "import finder"
    finder = FINDER.format(init=str(phase.root / "src/pkg/__init__.py"))
    installed = {"pkg.pth": hook, "finder.py": finder, "dependency.py": ""}
    write_files(next((tmp_path / venv).glob("lib/*/site-packages")), installed)
    python = "env/bin/python" if venv == "repo/env" else tmp_path / venv / "bin/python"
    phase.begin(proof=f"{python} -c 'import dependency, pkg.core'")
    assert f"loaded {phase.root}/src/pkg/core.py" in phase.ok("prove")
    code, said = phase.close("HEAD")
    assert (code, "/tree/src/pkg/core.py" in said, str(phase.root) in said) == (0, True, False)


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
    assert "../top.txt" in phase.close("HEAD")[1]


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
