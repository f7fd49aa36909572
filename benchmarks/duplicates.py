"""How well the reducer groups labelled findings, beside simple rules, and with thresholds chosen without each case.

    python -m benchmarks.duplicates text.jsonl located.jsonl

Each line of a file is a case: `{"case": NAME, "findings": [{..., "group": LABEL}]}`.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from benchmarks.figures import Figure
from orchestrator.ledger.reducer import reduce_findings
from orchestrator.ledger.reducer.similarity import Thresholds
from workers.contract.finding import Finding
from workers.formats.loose import parse_finding

Case = list[Finding]
Reducer = Callable[[Case], Iterable[Case]]

UNPLACED_GRID = [Thresholds(unplaced=step / 100) for step in range(6, 21)]
PLACED_GRID = [
    Thresholds(placed=placed, per_line=per_line)
    for placed in (0.05, 0.09, 0.15)
    for per_line in (0.025, 0.04, 0.055, 0.08)
]
SAMPLES_PER_CASE = 10
SIMPLE_RULES: dict[str, Callable[[Finding], Hashable]] = {
    "merge everything": lambda finding: None,
    "file + line + CWE": lambda finding: (finding.file, finding.line, finding.cwe),
}


class Pairs(NamedTuple):
    """Counts of pairs of findings: in one issue and with one label, in one issue, and with one label."""

    right: int
    merged: int
    labelled: int

    @property
    def f1(self) -> float:
        return 2 * self.right / max(1, self.merged + self.labelled)

    @property
    def precision(self) -> float:
        return self.right / max(1, self.merged)

    @property
    def recall(self) -> float:
        return self.right / max(1, self.labelled)

    def __str__(self) -> str:
        return f"precision {self.precision:.3f}  recall {self.recall:.3f}  F1 {self.f1:.3f}"


def read_cases(path: Path) -> list[Case]:
    return [list(map(parse_finding, json.loads(line)["findings"])) for line in path.read_text().splitlines()]


def score(case: Case, reducer: Reducer) -> Pairs:
    """The label rides in `extra`, which the reducer never reads."""
    labels = [(number, finding.extra["group"]) for number, group in enumerate(reducer(case)) for finding in group]
    return Pairs(
        right=_pairs(labels),
        merged=_pairs(number for number, _ in labels),
        labelled=_pairs(label for _, label in labels),
    )


def _pairs(labels: Iterable[Hashable]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(labels).values())


def total(scores: Iterable[Pairs]) -> Pairs:
    return Pairs(*map(sum, zip(*scores, strict=True)))


def grouped(key: Callable[[Finding], Hashable], case: Case) -> list[Case]:
    groups = defaultdict(list)
    for finding in case:
        groups[key(finding)].append(finding)
    return list(groups.values())


def cross_validated(cases: Sequence[Case], grid: Sequence[Thresholds]) -> Pairs:
    """Each case is scored with the thresholds that did best on all the others."""
    table = [[score(case, partial(reduce_findings, thresholds=setting)) for case in cases] for setting in grid]

    def held_out(case: int) -> Pairs:
        best = max(table, key=lambda scores: total(scores[:case] + scores[case + 1 :]).f1)
        return best[case]

    return total(map(held_out, range(len(cases))))


def harder(cases: Sequence[Case], *, located: bool) -> dict[str, list[Case]]:
    """The same findings with less to go by."""
    chance = random.Random(0)

    def few_sources(case: Case) -> Case:
        sources = sorted({finding.source or "" for finding in case})
        kept = chance.sample(sources, min(5, len(sources)))
        return [finding for finding in case if finding.source in kept]

    def half_alone(case: Case) -> Case:
        faults = grouped(lambda finding: finding.extra["group"], case)
        return [f for fault in faults for f in chance.sample(fault, min(len(fault), chance.choice([1, 1, 2, 3])))]

    variants = {
        "five sources": [few_sources(case) for case in cases for _ in range(SAMPLES_PER_CASE)],
        "half the faults seen once": [half_alone(case) for case in cases for _ in range(SAMPLES_PER_CASE)],
        "no source names": [[evolve(finding, source=None) for finding in case] for case in cases],
    }
    if located:
        return variants | {"no CWE or rule": [[evolve(f, cwe=None, claim_class=None) for f in case] for case in cases]}
    triples = [chance.sample(case, 3) for case in cases if len(case) > 3 for _ in range(SAMPLES_PER_CASE)]
    return variants | {"ledgers of three": triples}


def figures(files: Iterable[Path]) -> Iterator[Figure]:
    for path in files:
        pairs = total(score(case, reduce_findings) for case in read_cases(path))
        yield Figure(f"Duplicates, F1 on {path.name}", pairs.f1, at_least=0.95)
        yield Figure(f"Duplicates, precision on {path.name}", pairs.precision, at_least=0.95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    for path in parser.parse_args().files:
        cases = read_cases(path)
        located = any(finding.line for finding in cases[0])
        rows = {name: total(score(c, partial(grouped, key)) for c in cases) for name, key in SIMPLE_RULES.items()}
        rows["reducer"] = total(score(case, reduce_findings) for case in cases)
        rows["reducer, cross-validated"] = cross_validated(cases, PLACED_GRID if located else UNPLACED_GRID)
        for name, variant in harder(cases, located=located).items():
            rows[f"reducer, {name}"] = total(score(case, reduce_findings) for case in variant)
        print(f"{path.name}: {len(cases)} cases, {sum(map(len, cases)):,} findings")
        for name, pairs in rows.items():
            print(f"  {name:36}{pairs}")


if __name__ == "__main__":
    main()
