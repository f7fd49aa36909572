import pytest

from tests.agents.bench import SOURCE, Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr("workers.agents.calls.BACKOFF_SECONDS", (0.01, 0.01))
    for name in ("target", "state", "user"):
        (tmp_path / name).mkdir()
    (tmp_path / "target" / "app.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path / "user")
    return Bench(tmp_path / "state", tmp_path / "target")
