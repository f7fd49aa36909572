"""The proof that `close` runs again, on the commit, in a throwaway worktree."""

import subprocess
import sys

import pytest

from tests.support.repos import git, make_repo, write_files


def test_a_proof_that_needs_an_ignored_file_fails_on_the_commit(phase):
    phase.commit({".gitignore": "local.cfg\n", "local.cfg": ""})
    phase.begin(proof=f"test -f {phase.root}/local.cfg")
    phase.ok("prove")
    assert "failed on a clean checkout" in phase.close_refused("HEAD")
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
    assert code == 0, said
    assert "/tree/src/pkg/core.py" in said
    assert str(phase.root) not in said


def test_a_submodule_serves_in_the_worktree(phase, tmp_path):
    library = make_repo(tmp_path / "library", {"run.sh": "exit 0"})
    git(phase.root, "-c", "protocol.file.allow=always", "submodule", "add", library, "library")
    phase.commit()
    phase.begin(proof="sh library/run.sh")
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0
    assert (phase.root / "library/run.sh").exists()


@pytest.mark.parametrize("venv", [".tox/py311", ".pixi/envs/default"])
def test_a_virtualenv_inside_an_ignored_folder_serves_alone(phase, venv):
    beside = f"{venv}.log"
    phase.commit({".gitignore": ".tox\n.pixi\n", f"{venv}/pyvenv.cfg": "", f"{venv}/bin/run": "exit 0", beside: ""})
    phase.begin(proof=f"sh {venv}/bin/run && {{ test -d .git || test ! -e {beside}; }}")
    phase.ok("prove")
    assert phase.close("HEAD")[0] == 0
    assert (phase.root / venv / "bin/run").exists()
