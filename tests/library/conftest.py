import pytest

from tests.support.repos import make_repo


@pytest.fixture
def target(tmp_path):
    return make_repo(tmp_path / "app", {"app.py": "x = 1\n"})
