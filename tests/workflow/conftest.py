import pytest

from tests.support.repos import make_repo
from tests.workflow.driver import FILES, Driver


@pytest.fixture
def phase(tmp_path):
    return Driver(make_repo(tmp_path.resolve() / "repo", FILES))
