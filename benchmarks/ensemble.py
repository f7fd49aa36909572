"""Whether the ledger of five models detects more than the best of the five alone.

The labels are those of `benchmarks.detection`. The folder is Real-Vuln-Benchmark's: the first run of each model is in
`realvuln-APP/MODEL/run-1.json`, in Semgrep's JSON format.
"""

import json
import math
import random
import statistics
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.detection import Record, scores, tally
from benchmarks.figures import Figure
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.ledger import build_ledger
from workers.contract.finding import Finding
from workers.formats.loose import parse_finding

MODELS_PER_DRAW = 5
DRAWS_PER_APP = 20


class Score(NamedTuple):
    f1: float
    f2: float


class Draw(NamedTuple):
    merged: Score
    best_alone: Score
    """The best F1 and the best F2 among the models, which may be those of two different ones."""


def read_run(path: Path) -> list[Finding]:
    return [
        parse_finding(
            {
                "source": path.parent.name,
                "title": result["extra"]["message"],
                "severity": result["extra"]["severity"],
                "claim_class": result["check_id"],
                "cwe": result["extra"]["metadata"]["cwe"],
                "file": result["path"],
                "line": result["start"]["line"],
                "end_line": result["end"]["line"],
            }
        )
        for result in json.loads(path.read_bytes())["results"]
    ]


def score(claims: Iterable[Finding | Issue], labels: list[Record]) -> Score:
    records = [{"file": claim.file, "line": claim.line, "cwe": claim.cwe} for claim in claims]
    precision, recall, f2 = scores(tally(records, labels))
    return Score(f1=statistics.harmonic_mean([precision, recall]), f2=f2)


def draws(runs: list[list[Finding]], labels: list[Record]) -> Iterator[Draw]:
    chance = random.Random(0)
    for _ in range(DRAWS_PER_APP):
        chosen = chance.sample(runs, MODELS_PER_DRAW)
        alone = [score(run, labels) for run in chosen]
        ledger = build_ledger(finding for run in chosen for finding in run)
        best = Score(f1=max(each.f1 for each in alone), f2=max(each.f2 for each in alone))
        yield Draw(merged=score(ledger.issues, labels), best_alone=best)


def figure(name: str, results: list[Draw], measure: str, *, must_win: bool = False) -> Figure:
    merged = [getattr(draw.merged, measure) for draw in results]
    alone = [getattr(draw.best_alone, measure) for draw in results]
    wins = sum(ours > theirs for ours, theirs in zip(merged, alone, strict=True))
    best = round(statistics.mean(alone), 3)
    return Figure(
        f"Five models merged, {measure.upper()} on {name}",
        statistics.mean(merged),
        basis=f"best alone {best:g}; merged wins {wins / len(results):.0%}",
        at_least=best if must_win else -math.inf,
    )


def figures(labels: Path, scans: Path) -> Iterator[Figure]:
    everything = []
    for app in json.loads(labels.read_bytes()):
        folder = scans / f"realvuln-{app['name']}"
        runs = [read_run(path) for path in sorted(folder.glob("*/run-1.json"))]
        if len(runs) < MODELS_PER_DRAW:
            sys.exit(f"{folder} holds the runs of {len(runs)} models, and {MODELS_PER_DRAW} are needed")
        results = list(draws(runs, app["labels"]))
        yield figure(app["name"], results, "f2")
        yield figure(app["name"], results, "f1")
        everything += results
    yield figure("all", everything, "f2", must_win=True)
    yield figure("all", everything, "f1")
