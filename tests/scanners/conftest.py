import pytest

from tests.scanners.auditing import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return Bench(tmp_path, monkeypatch)


@pytest.fixture
def database(bench):
    """Where osv-scanner's archives go, in a tool cache of the test's own."""
    return bench.private_cache() / "osv-scanner"
