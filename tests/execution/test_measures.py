"""Coverage and mutation testing."""

import pytest

from tests.execution.projects import (
    COMPLETED,
    FAILING,
    PASSING,
    audit,
    contents,
    places,
    python_project,
    with_python_runners,
)
from tests.support.reports import ending


async def test_coverage_names_unrun_lines_and_files_that_no_test_imports(tmp_path):
    root = python_project(tmp_path, {"tests/test_calc.py": PASSING, "src/calc/unused.py": "x = 1\ny = 2\n"})
    report = await audit(root, 11)
    assert (ending(report, 11), report.verdict) == (COMPLETED, "GOOD")
    assert places(report) == [("src/calc/__init__.py", 6), ("src/calc/unused.py", 1)]
    assert "3 of 6 lines ran (50%)" in report.phases[10].summary


async def test_coverage_keeps_to_the_projects_own_source_and_threshold(tmp_path):
    settings = "[run]\nsource = calc\n[report]\nfail_under = 90\n"
    root = python_project(tmp_path, {"tests/test_calc.py": PASSING, ".coveragerc": settings, "tool.py": "x = 1\n"})
    report = await audit(root, 11)
    assert "3 of 4 lines" in report.phases[10].summary
    assert report.verdict == "BAD"


async def test_mutmut_reports_the_function_whose_mutants_survive(tmp_path):
    tests = PASSING + "\n\ndef test_adult():\n    from calc import is_adult\n    assert is_adult(30)\n"
    root = python_project(tmp_path, {"tests/test_calc.py": tests})
    before = contents(root)
    report = await audit(root, 14)
    assert (ending(report, 14), report.verdict) == (COMPLETED, "GOOD")
    assert places(report) == [("src/calc/__init__.py", 6)]
    assert "`return age >= 18` became `return age > 18`" in report.issues[0].findings[0].evidence
    assert "1 killed" in report.phases[13].summary
    assert contents(root) == before


async def test_a_suite_that_calls_no_product_code_judges_no_mutant(tmp_path):
    report = await audit(python_project(tmp_path, {"tests/test_calc.py": "def test_nothing():\n    pass\n"}), 14)
    assert ending(report, 14) == ("degraded", "no_tests_collected")


async def test_a_red_suite_judges_no_mutant(tmp_path):
    report = await audit(python_project(tmp_path, {"tests/test_calc.py": FAILING}), 14)
    assert ending(report, 14)[0] == "degraded"
    assert places(report) == [("tests/test_calc.py", 10)]


@pytest.mark.parametrize(("measured", "verdict"), [("calc", "BAD"), ("tests", "GOOD")])
async def test_the_threshold_is_held_against_what_pytest_cov_measures(tmp_path, measured, verdict):
    """Of the whole tree, the first would meet its threshold and the second would miss it."""
    padding = {"tests/test_more.py": "x = 1\n" * 40, **({"tool.py": "x = 1\n" * 40} if verdict == "GOOD" else {})}
    files = {"tests/test_calc.py": PASSING, ".coveragerc": "[report]\nfail_under = 85\n", **padding}
    root = with_python_runners(python_project(tmp_path, files))
    with (root / "pytest.ini").open("a") as settings:
        settings.write(f"    --cov=calc --cov={measured}\n")
    report = await audit(root, 11, 13)
    assert (ending(report, 11), ending(report, 13), report.verdict) == (COMPLETED, COMPLETED, verdict)
    assert "3 of 4 lines" in report.phases[10].summary
    blockers = [issue.title for issue in report.issues if issue.severity == "BLOCKER"]
    assert blockers == (["Coverage is below the project's own threshold"] if verdict == "BAD" else [])


async def test_tests_that_cannot_run_under_mutmut_are_left_out_and_named(tmp_path):
    reads_source = "import calc\ndef test_size():\n    assert len(open(calc.__file__).readlines()) == 6\n"
    passes_once = "seen = []\ndef test_first():\n    seen.append(1)\n    assert seen == [1]\n"
    files = {"tests/test_calc.py": PASSING, "tests/test_source.py": reads_source, "tests/test_once.py": passes_once}
    report = await audit(python_project(tmp_path, files), 14)
    assert (ending(report, 14), report.verdict) == (COMPLETED, "GOOD")
    assert "1 killed" in report.phases[13].summary
    assert any("tests/test_once.py::test_first" in text and "::test_size" in text for text in report.notices)
