"""pytest suites: the copy, the environment, and how results become outcomes."""

import socket

import pytest

from sandbox.base.errors import UsageError
from sandbox.isolation import Isolation
from tests.execution.projects import (
    COMPLETED,
    CRASHED,
    FAILING,
    NO_RUNNER,
    NO_TESTS,
    NO_TOOL,
    PASSING,
    audit,
    contents,
    make_environment,
    places,
    python_project,
)
from tests.support.reports import ending
from tests.support.repos import make_repo, write_files
from tests.support.sandboxes import ENFORCED, require_isolation

SCRIBBLER = """
import pathlib, subprocess, sys
import calc

def test_imports_and_writes_the_copy():
    module = pathlib.Path(calc.__file__)
    assert module.is_relative_to(pathlib.Path.cwd())
    child = subprocess.check_output([sys.executable, "-c", "import calc; print(calc.__file__)"], text=True)
    assert child.strip() == str(module)
    module.write_text("spoiled")
    pathlib.Path("link.txt").write_text("spoiled")
    assert pathlib.Path("data.txt").read_text() == "spoiled"
    assert pathlib.Path("built.bin").read_bytes() == bytes(3)
"""

FINDER = """
import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "calc" else None

sys.meta_path.append(Finder)
"""


@pytest.fixture(params=list(Isolation))
def isolation(request):
    require_isolation(request.param)
    return request.param


async def test_nothing_runs_without_the_flag(tmp_path):
    report = await audit(
        python_project(tmp_path, {"tests/test_calc.py": FAILING}), 12, allow_local_test_execution=False
    )
    assert ending(report, 12) == ("not_applicable", "policy_static_only")
    assert not report.issues


async def test_three_phases_share_one_run_and_list_a_failure_once(tmp_path):
    tally = tmp_path / "tally"
    tally.mkdir()
    counting = f"with open({str(tally / 'runs')!r}, 'a') as runs:\n    runs.write('x')\n"
    root = python_project(tmp_path, {"tests/test_calc.py": FAILING, "conftest.py": counting})
    report = await audit(root, 12, 13, 17, mount=[f"{tally}:rw"])
    assert [ending(report, phase) for phase in (12, 13, 17)] == [COMPLETED] * 3
    assert (tally / "runs").read_text() == "x"
    assert places(report) == [("tests/test_calc.py", 10)]
    assert report.verdict == "BAD"
    assert "1 passed, 1 failed. The gate is red. Phase 13" in report.phases[11].summary


@pytest.mark.parametrize("phase", [12, 17])
async def test_a_phase_that_runs_alone_lists_the_failures(tmp_path, phase):
    report = await audit(python_project(tmp_path, {"tests/test_calc.py": FAILING}), phase)
    assert places(report) == [("tests/test_calc.py", 10)]


async def test_the_copy_is_imported_and_the_original_is_unchanged(tmp_path, isolation):
    files = {"tests/test_calc.py": SCRIBBLER, "data.txt": "kept", "built.bin": bytes(3)}
    root = make_repo(python_project(tmp_path, files), {".gitignore": ".venv/\n*.bin\n"})
    (root / "link.txt").symlink_to(root / "data.txt")
    before = contents(root)
    report = await audit(root, 13, isolation=isolation)
    assert (ending(report, 13), report.verdict) == (COMPLETED, "GOOD")
    assert contents(root) == before


async def test_an_editable_install_by_finder_imports_the_copy(tmp_path):
    root = python_project(tmp_path, {"tests/test_calc.py": SCRIBBLER, "data.txt": "", "built.bin": bytes(3)})
    (root / "link.txt").symlink_to("data.txt")
    (pth,) = root.glob(".venv/lib/*/site-packages/calc.pth")
    write_files(pth.parent, {"calc.pth": "import finder\n", "finder.py": FINDER.format(f"{root}/src/calc/__init__.py")})
    report = await audit(root, 13)
    assert (ending(report, 13), report.verdict) == (COMPLETED, "GOOD")


@pytest.mark.parametrize("how", ["test_env", "mount", "activated"])
async def test_an_environment_outside_the_target_is_used(tmp_path, monkeypatch, how):
    root = python_project(tmp_path, {"tests/test_calc.py": PASSING}, environment="../outside")
    if how == "activated":
        monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "outside"))
    report = await audit(root, 13, **({} if how == "activated" else {how: tmp_path / "outside"}))
    assert (ending(report, 13), report.verdict) == (COMPLETED, "GOOD")


async def test_a_named_environment_must_hold_python(tmp_path):
    with pytest.raises(UsageError, match="--test-env"):
        await audit(write_files(tmp_path / "project", {"a.py": ""}), 13, test_env=tmp_path)


@pytest.mark.parametrize("isolation", ENFORCED)
async def test_neither_the_network_nor_a_folder_named_by_the_environment_is_reached(tmp_path, isolation):
    private = write_files(tmp_path / "private", {"notes.txt": "mine"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        tests = (
            f"import socket\ndef test_connects():\n    socket.create_connection({server.getsockname()!r}).close()\n"
            f"def test_reads():\n    open({str(private / 'notes.txt')!r}).close()\n"
        )
        root = python_project(tmp_path, {"tests/test_reach.py": tests})
        (make_environment(root / ".venv") / "private.pth").write_text(f"{private}\n")
        report = await audit(root, 13, isolation=require_isolation(isolation))
    assert places(report) == [("tests/test_reach.py", 3), ("tests/test_reach.py", 5)]
    assert any(str(private) in notice and "--mount" in notice for notice in report.notices)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_none.py": "x = 1\n"}, NO_TESTS),
        ({"tests/test_a.py": "import pytest\ndef test_a():\n    pytest.skip()\n"}, NO_TESTS),
        ({"tests/test_a.py": "import absent_module\n"}, CRASHED),
        ({"tests/test_a.py": "import os\ndef test_a():\n    os._exit(0)\n"}, CRASHED),
        (
            {
                "tests/test_a.py": FAILING,
                "conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            },
            CRASHED,
        ),
    ],
    ids=["empty", "all skipped", "unloadable", "no report", "contradiction"],
)
async def test_a_suite_without_a_result_is_never_completed(tmp_path, files, expected):
    report = await audit(python_project(tmp_path, files), 12, 13)
    assert (ending(report, 12), ending(report, 13)[0], report.verdict) == (expected, "failed", "INCOMPLETE")


async def test_an_environment_without_the_tools_completes_nothing(tmp_path):
    root = python_project(tmp_path, {"tests/test_a.py": "import hypothesis\n" + PASSING}, with_tools=False)
    report = await audit(root, "11-17", 19)
    assert {ending(report, phase) for phase in (11, 14, 16, 19)} == {NO_TOOL}
    assert {ending(report, phase) for phase in (12, 15)} == {NO_RUNNER}
    assert report.verdict == (await audit(root, 11)).verdict == "INCOMPLETE"
    assert "has no pytest" in report.phases[11].detail
    assert "orchestrate tools" not in report.to_text()
    assert "[[tool]]" in report.phases[15].detail


async def test_failures_with_one_cause_are_one_finding_and_secrets_are_masked(tmp_path, monkeypatch):
    token, passed = "ghp_" + "a1B2c3D4e5F6" * 3, "plain-words-that-only-we-know-" * 4
    monkeypatch.setenv("SERVICE_PHRASE", passed)
    tests = f"""import os, pytest

@pytest.fixture
def database():
    raise RuntimeError("no database")

def test_a(database): pass
def test_b(database): pass

def test_leak():
    assert os.environ["SERVICE_PHRASE"] == {token[::-1]!r}[::-1]
"""
    root = python_project(tmp_path, {"tests/test_a.py": tests, "tests/test_b.py": "x = 1\nimport absent_module\n"})
    report = await audit(root, 12, 13, pass_env=["SERVICE_PHRASE"])
    assert places(report) == [("tests/test_a.py", 5), ("tests/test_a.py", 11), ("tests/test_b.py", 2)]
    assert len(report.issues) == 3
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file()).decode(
        errors="replace"
    )
    assert "no database" in stored
    assert token[:12] not in stored + report.to_json()
    assert passed[:12] not in stored + report.to_json()


async def test_acceptance_tests_that_the_everyday_run_leaves_out_are_run(tmp_path):
    marked = (
        "import pytest\n@pytest.mark.e2e\ndef test_journey():\n    assert False\ndef test_unit():\n    assert False\n"
    )
    settings = "[pytest]\ntestpaths = tests\naddopts = -m 'not e2e'\nmarkers = e2e\n"
    files = {"pytest.ini": settings, "tests/test_marked.py": marked, "acceptance/test_calc.py": FAILING}
    report = await audit(python_project(tmp_path, files), 17)
    assert places(report) == [("acceptance/test_calc.py", 10), ("tests/test_marked.py", 4)]


async def test_hypothesis_tests_alone_run_and_show_their_counterexample(tmp_path):
    properties = (
        "from hypothesis import given, strategies as st\nfrom calc import is_adult\n\n"
        "@given(st.integers(0, 40))\ndef test_minor(age):\n    assert not is_adult(age)\n"
    )
    files = {"pytest.ini": "[pytest]\n", "tests/test_calc.py": FAILING, "tests/test_laws.py": properties}
    report = await audit(python_project(tmp_path, files), 15)
    assert ending(report, 15) == COMPLETED
    assert places(report) == [("tests/test_laws.py", 6)]
    assert "age=18" in report.issues[0].findings[0].evidence


async def test_a_baseline_sees_a_failure_go(tmp_path):
    root = python_project(tmp_path, {"tests/test_calc.py": FAILING})
    (tmp_path / "before.json").write_text((await audit(root, 13)).to_json())
    write_files(root, {"tests/test_calc.py": FAILING.replace("5", "4")})
    report = await audit(root, 13, baseline=tmp_path / "before.json")
    assert [issue.state for issue in report.vanished] == ["resolved"]
