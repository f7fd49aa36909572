"""A measured value beside its reach, and the table that shows them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.timing import Cost


class Figure(NamedTuple):
    measure: str
    value: float
    unit: str = ""
    basis: str = ""
    """What the value was worked out from."""
    at_most: float = math.inf
    at_least: float = -math.inf

    @property
    def reached(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        result = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        bounds = (("at most", self.at_most), ("at least", self.at_least))
        reach = ", ".join(f"{words} {bound:g}{self.unit}" for words, bound in bounds if math.isfinite(bound))
        missed = "" if self.reached else " **missed**"
        return f"| {self.measure} | {result}{self.unit} | {reach}{missed} | {self.basis} |"


def wall_ratio(measure: str, ours: Cost, peer: Cost, *, at_most: float = math.inf) -> Figure:
    basis = f"{duration(ours.wall)} / {duration(peer.wall)}"
    return Figure(measure, ours.wall / peer.wall, "x", basis, at_most=at_most)


def cpu_ratio(measure: str, ours: Cost, peer: Cost, *, at_most: float = math.inf) -> Figure:
    basis = f"{duration(ours.cpu)} / {duration(peer.cpu)} of CPU time"
    return Figure(measure, ours.cpu / peer.cpu, "x", basis, at_most=at_most)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_table(figures: Iterable[Figure]) -> bool:
    """Print each row as soon as it is measured, and say whether all were within reach."""
    print("| Measure | Result | Reach | From |\n|---|---|---|---|", flush=True)
    reached = True
    for figure in figures:
        print(figure, flush=True)
        reached &= figure.reached
    return reached
