import pytest

from tests.audit.samples import CLEAN
from tests.support.repos import write_files


@pytest.fixture
def target(tmp_path):
    return write_files(tmp_path / "app", CLEAN)
