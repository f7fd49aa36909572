import compileall
import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sandbox.isolation import Isolation
from sandbox.probe import choose_isolation
from tests.support.private_etc import hide_system_settings
from tests.support.programs import ROOT, TOOLS

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_FOREIGN_PREFIXES = ("ANTHROPIC_", "CLAUDE", "CODEX_", "OPENAI_", "ORCHESTRATE_", "PHASES_", "XDG_", "GIT_")
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def pytest_configure(config):
    hide_system_settings()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Workers cannot write bytecode, nor can a command under PYTHONDONTWRITEBYTECODE, so each would compile us anew.
    if not hasattr(config, "workerinput"):
        for package in ("orchestrator", "workers", "sandbox", "skills_index"):
            compileall.compile_dir(ROOT / package, quiet=2)


def pytest_collection_finish():
    # The libraries that are imported by now would be walked by every full collection.
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption(
        "--isolation", type=Isolation, choices=list(Isolation), help="for every test that demands no other"
    )


@pytest.fixture(autouse=True)
def forced_isolation(private_home, pytestconfig, monkeypatch):
    if forced := pytestconfig.getoption("isolation"):
        monkeypatch.setenv("ORCHESTRATE_ISOLATION", forced)
        # For the tests that open a pool themselves, and so read no settings.
        monkeypatch.setattr(
            "workers.contract.pool.choose_isolation",
            lambda supervisor, demanded, scratch: choose_isolation(supervisor, demanded or forced, scratch),
        )


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Apart, since `mktemp` lists all that it has made to find the next number."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def private_home(homes, monkeypatch):
    """No test sees the settings, state or credentials of whoever runs it."""
    home = Path(tempfile.mkdtemp(prefix="home", dir=homes))
    for name in [name for name in os.environ if name.startswith(_FOREIGN_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # Compiling the secret scanner's rules takes seconds, so every test shares the result.
    monkeypatch.setenv("ORCHESTRATE_TOOL_CACHE", str(TOOLS / "cache"))
    return home


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Tests of timeouts and kills wait on purpose, so one worker more than there are cores keeps those busy."""
    return (yield) + 1
