"""`orchestrate --help`, as a ratio to `python -c pass` in the same run."""

from collections.abc import Iterator

from benchmarks.figures import Figure, wall_ratio
from benchmarks.timing import BARE_PYTHON, ORCHESTRATE, by_turns, timed

_ROUNDS = 30


def figures() -> Iterator[Figure]:
    costs = by_turns({"ours": lambda: timed([ORCHESTRATE, "--help"]), "peer": lambda: timed(BARE_PYTHON)}, _ROUNDS)
    yield wall_ratio("`orchestrate --help` / `python -c pass`", costs["ours"], costs["peer"], at_most=8)
