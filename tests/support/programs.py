"""Real programs that tests drive."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
TOOLS = ROOT / ".tools"
"""Where `.ci/install-tools` puts the optional scanners and the agent CLIs."""


def missing(what):
    """Skip on a user's machine; fail in CI, where everything must be installed."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing, and CI may not skip")
    pytest.skip(f"{what} is missing")


def require(program):
    found = shutil.which(program, path=os.pathsep.join([str(TOOLS / "bin"), str(BIN), os.environ["PATH"]]))
    return Path(found) if found else missing(program)


def require_agent(name):
    """An agent CLI from our own npm install, never one that the machine happens to have."""
    path = TOOLS / "agents" / "node_modules" / ".bin" / name
    return path if path.exists() else missing(f"{name} (run .ci/install-tools)")


def orchestrate(*args, cwd=None, env=None, stdin=None):
    """Run the installed command, as a user would."""
    return subprocess.run(
        [BIN / "orchestrate", *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin or "",
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
