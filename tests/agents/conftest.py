"""The bench, plain and under each isolation level."""

import pytest

from sandbox.base.errors import UsageError
from sandbox.isolation import Isolation
from tests.agents.bench import SOURCE, Bench
from tests.support.programs import missing
from workers.agents.contract import AgentOptions


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr("workers.agents.calls.BACKOFF_SECONDS", (0.01, 0.01))
    for name in ("target", "state", "user"):
        (tmp_path / name).mkdir()
    (tmp_path / "target" / "app.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path / "user")
    return Bench(tmp_path / "state", tmp_path / "target")


@pytest.fixture(params=[Isolation.BUBBLEWRAP, Isolation.LANDLOCK], ids=str)
async def confined(request, bench):
    """The bench under each kind of isolation that really confines."""
    bench.isolation = request.param
    try:
        await bench.diagnose(AgentOptions("command", command="true"))
    except UsageError:
        missing(request.param)
    return bench
