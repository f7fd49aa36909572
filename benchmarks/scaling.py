"""How the flow engine's time grows with ten times the code, in each language and shape, and its peak memory."""

import gc
import json
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from benchmarks.figures import Figure, duration
from benchmarks.programs import SHAPES, SYNTAX
from benchmarks.timing import megabytes
from workers.flow.catalogue import load_catalogue
from workers.flow.languages import load_language
from workers.flow.linker.hits import hits_in
from workers.flow.linker.project import Project
from workers.flow.summarise import summarise
from workers.flow.summary import Summary

_UNITS, _TIMES = 100, 10
_DEEPEST_RECURSION = 3000


class Run(NamedTuple):
    seconds: float
    lines: int
    flows: int


def analysed(language: str, shape: str, units: int, prefix: str = "n") -> Run:
    files = SHAPES[shape](SYNTAX[language], [f"{prefix}{number}" for number in range(units)])
    front_end, catalogue = load_language(language), load_catalogue(language)
    start = time.process_time()
    lines = [json.dumps(summarise(path, code.encode(), front_end, catalogue)) for path, code in files.items()]
    hits = hits_in(Project([Summary(*json.loads(line)) for line in lines], front_end, catalogue))
    seconds = time.process_time() - start
    traced = (hit for hit in hits if hit.severity == "BLOCKER" and catalogue.rules[hit.weakness].cwe == "CWE-78")
    flows = {(hit.file, line) for hit in traced for line in (hit.line, *hit.also_at)}
    return Run(seconds, sum(code.count("\n") for code in files.values()), len(flows))


def _growth(language: str, shape: str, prefix: str) -> Figure:
    """Ten small programs are run around the large one, each with new names: the engine remembers those it has seen."""
    runs = []
    for turn in range(_TIMES + 1):
        gc.collect()
        units = _UNITS * _TIMES if turn == _TIMES // 2 else _UNITS
        runs.append(analysed(language, shape, units, f"{prefix}{turn}n"))
        # Giving up is fast.
        if runs[-1].flows != units:
            sys.exit(f"{runs[-1].flows} of {units} flows were found in {shape} of {language}")
    large = runs.pop(_TIMES // 2)
    small = sum(run.seconds for run in runs) / _TIMES
    basis = f"{duration(large.seconds)} for {large.lines:,} lines / {duration(small)} of CPU time"
    return Figure(f"Ten times the lines in {shape}, {language}", large.seconds / small, "x", basis, at_most=12)


def _measured(language: str) -> list[Figure]:
    """In a process of its own, set up as a worker is."""
    gc.disable()
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    for shape in SHAPES:
        analysed(language, shape, _TIMES)
    before = _peak()
    found = [_growth(language, shape, f"s{number}t") for number, shape in enumerate(SHAPES)]
    return [*found, Figure(f"Peak memory, {language}", _peak(), " MB", f"{before:.0f} MB before", at_most=150)]


def _peak() -> float:
    return megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def figures() -> Iterator[Figure]:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for found in pool.map(_measured, SYNTAX):
            yield from found
