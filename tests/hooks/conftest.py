import pytest

from tests.hooks.project import make_project, open_phase


@pytest.fixture
def idle(tmp_path):
    return make_project(tmp_path / "project")


@pytest.fixture
def root(idle):
    return open_phase(idle)
