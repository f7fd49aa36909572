import importlib
import inspect
import sys

import pytest

from benchmarks.__main__ import BENCHMARKS
from benchmarks.figures import Figure, print_table
from benchmarks.timing import timed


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
