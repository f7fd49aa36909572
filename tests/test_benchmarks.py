import importlib
import inspect
import sys

import pytest

from benchmarks.__main__ import BENCHMARKS
from benchmarks.figures import Figure, print_table
from benchmarks.timing import timed
from benchmarks.vulnerabilities import answers, owasp_scores


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_takes_the_options_that_it_is_given(name):
    module, options, function = BENCHMARKS[name]
    measure = getattr(importlib.import_module(f"benchmarks.{module}"), function)

    assert len(inspect.signature(measure).bind(*options).args) == len(options)


def test_a_figure_out_of_reach_is_marked_and_fails_the_table(capsys):
    reached = print_table([Figure("slow", 2.01, "x", at_most=2), Figure("wide", 3, "x", at_least=3)])

    assert not reached
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| slow | 2.01x | at most 2x **missed** |  |",
        "| wide | 3x | at least 3x |  |",
    ]


def test_a_program_that_fails_is_not_timed():
    with pytest.raises(SystemExit, match="ended with 1: broken"):
        timed([sys.executable, "-c", "raise SystemExit(input())"], stdin=b"broken")


@pytest.mark.parametrize(
    ("changed", "is_answer"),
    [
        ({}, True),
        ({"line": 16}, False),
        ({"line": 40, "trace": [{"file": "b.py", "line": 1}, {"file": "a.py", "line": 9}]}, True),
        ({"cwe": "CWE-89"}, False),
        ({"file": "b.py"}, False),
    ],
)
def test_a_real_vulnerability_is_found_by_its_family_and_place(changed, is_answer):
    finding = {"file": "a.py", "line": 15, "end_line": None, "cwe": "CWE-88"} | changed

    assert answers(finding, {"cwe": 78, "locations": [{"file": "a.py", "lines": [8, 10]}]}) is is_answer


def test_an_owasp_category_scores_true_less_false_positives():
    expected = [("A", "sql", "true", "89"), ("B", "sql", "false", "89"), ("C", "sql", "false", "89")]
    findings = [{"file": f"code/{test}.py", "cwe": "CWE-89"} for test in "AB"]

    assert owasp_scores([*expected, ("B", "xss", "true", "79")], findings) == {"sql": 50, "xss": 0}
