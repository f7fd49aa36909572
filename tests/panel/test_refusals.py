"""Options and repositories that a panel refuses, with the fix."""

import os

import pytest

import orchestrator
from orchestrator import UsageError
from orchestrator.engine.store import Store
from tests.panel.samples import SAFE
from tests.support.repos import git, write_files
from tests.support.scripted_agent import CLEAN, Crash


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": None}, "give exactly one of"),
        ({"base": "main", "staged": True}, "exclude each other"),
        ({"staged": True, "head": "topic"}, "--head needs --base"),
        ({"base": "nowhere"}, "--base nowhere is no commit"),
        ({"base": "--all"}, "is no commit"),
        ({"base": "main..topic"}, "two ends of a range"),
        ({"base": ["main", "topic"]}, "takes one ref"),
        ({"base": "@{u}"}, "git rev-parse --abbrev-ref"),
        ({"head": "nowhere"}, "--head nowhere is no commit"),
        ({"base": "topic"}, "is empty; commit the change"),
        ({"exclude": "*.py"}, r"every text file is excluded \(app\.py\)"),
        ({"paths": ".", "exclude": "*.py"}, "every text file is excluded"),
        ({"staged": True}, "nothing is staged"),
        ({"working_tree": True}, "working tree is clean"),
        ({"paths": "missing.py"}, "does not exist"),
        ({"paths": ".."}, "lies outside"),
        ({"allow_tools": "Bash"}, "run anything"),
        ({"permission_mode": "bypassPermissions"}, "is refused"),
        ({"gate": True}, "cannot be called"),
        ({"quorum": 4}, "more than the 3 personas"),
        ({"prior_findings": "run_none"}, "no run matches"),
        ({"prior_findings": "none.json"}, "cannot read none.json"),
    ],
)
async def test_bad_input_creates_no_run(convene, options, message):
    with pytest.raises(UsageError, match=message):
        await convene(**options)
    assert Store.at().runs() == []


async def test_a_shallow_clone_without_the_merge_base(repo, convene, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", repo.as_uri(), "shallow")
    with pytest.raises(UsageError, match="did you mean origin/main"):
        await convene(tmp_path / "shallow")
    with pytest.raises(UsageError, match=r"no merge base.*git fetch --unshallow"):
        await convene(tmp_path / "shallow", base="origin/main")


@pytest.mark.parametrize("name", [".gitignore", "src/.gitignore", "src/.gitattributes"])
async def test_a_fifo_that_git_would_wait_on_is_named(repo, convene, name):
    write_files(repo, {"src/new.py": SAFE})
    os.mkfifo(repo / name)
    with pytest.raises(UsageError, match=f"{name} is a FIFO.*remove it"):
        await convene(working_tree=True)


async def test_a_change_that_is_gone_on_resume_is_not_approved(repo, convene, agent):
    write_files(repo, {"new.py": SAFE})
    agent.script = lambda *_: Crash()
    await convene(working_tree=True, max_epochs=1)
    (repo / "new.py").unlink()
    agent.script = lambda *_: CLEAN
    with pytest.raises(UsageError, match="working tree is clean"):
        await orchestrator.resume()
