"""A repository with a change, a scripted agent, and a panel on the two."""

import pytest

import orchestrator
from tests.panel.samples import SAFE, UNSAFE
from tests.support.repos import commit, git, make_repo
from tests.support.scripted_agent import scripted_agent


@pytest.fixture
def repo(tmp_path):
    """A branch, checked out, that adds one fault to main."""
    root = make_repo(tmp_path / "repo", {"app.py": SAFE})
    git(root, "checkout", "-qb", "topic")
    commit(root, {"app.py": UNSAFE})
    return root


@pytest.fixture
def agent():
    with scripted_agent() as server:
        yield server


@pytest.fixture
def convene(repo, agent):
    """A panel of three, on the branch unless another mode is given."""

    async def run(root=repo, **options):
        mode = {} if options.keys() & {"staged", "working_tree", "paths"} else {"base": "main"}
        return await orchestrator.run_panel(root, **(mode | {"personas": "correctness"} | agent.keywords | options))

    return run
