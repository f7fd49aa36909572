"""Small projects with real environments, and audits of them."""

import json
import os
import site
import sys
import venv

import orchestrator
from tests.support.programs import TOOLS, missing
from tests.support.repos import write_files

CALC = "def add(a, b):\n    return a + b\n\n\ndef is_adult(age):\n    return age >= 18\n"
PASSING = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
FAILING = PASSING + "\n\ndef test_wrong():\n    total = add(2, 2)\n    assert total == 5\n"


def make_environment(folder, *, with_tools=True):
    """Returns its site-packages. The tools are ours, reached through a .pth file."""
    venv.create(folder, symlinks=True)
    packages = folder / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    if with_tools:
        (packages / "tools.pth").write_text(site.getsitepackages()[0] + "\n")
    return packages


def python_project(tmp_path, files, *, environment=".venv", with_tools=True):
    """A src layout, installed as editable, whose pytest leaves our own slow plug-ins alone."""
    off = " ".join(f"-p no:{name}" for name in ("trio", "anyio", "timeout", "hypothesispytest"))
    root = write_files(
        tmp_path / "project", {"src/calc/__init__.py": CALC, "pytest.ini": f"[pytest]\naddopts = {off}\n"} | files
    )
    packages = make_environment(root / environment, with_tools=with_tools)
    (packages / "calc.pth").write_text(f"{root / 'src'}\n")
    return root


def runners(kind):
    folder = (TOOLS / "runners" / kind).resolve()
    return folder if (folder / ".installed").exists() else missing(f"the {kind} test runners (run .ci/install-tools)")


def with_python_runners(root):
    """Adds Django and pytest-cov to the project's environment."""
    (packages,) = root.glob(".venv/lib/*/site-packages")
    (packages / "runners.pth").write_text(f"{runners('python') / 'site-packages'}\n")
    return root


def npm_project(tmp_path, scripts, files=None):
    return write_files(
        tmp_path / "project", {"package.json": json.dumps({"scripts": scripts}, indent=1), **(files or {})}
    )


async def audit(root, *phases, **options):
    options = {"allow_local_test_execution": True, "state_dir": root.parent / "state"} | options
    return await orchestrator.run_audit(root, only=phases, **options)


def places(report):
    return sorted((finding.file, finding.line) for issue in report.issues for finding in issue.findings)


def contents(root):
    paths = (os.path.join(folder, name) for folder, folders, names in os.walk(root) for name in (*folders, *names))  # noqa: PTH118
    return {path: os.lstat(path).st_ctime_ns for path in paths}


COMPLETED = ("completed", "selected")
NO_TESTS = ("failed", "no_tests_collected")
NO_RUNNER = ("failed", "tool_absent")
NO_TOOL = ("skipped_offline", "tool_absent")
CRASHED = ("failed", "execution_error")
