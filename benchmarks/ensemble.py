"""Whether the ledger of five models detects more than the best of the five alone.

    python -m benchmarks.ensemble vulnerable-apps.json scan-results

The labels are those of `benchmarks.detection`. The folder is Real-Vuln-Benchmark's: the first run of each model is in
`realvuln-APP/MODEL/run-1.json`, in Semgrep's JSON format.
"""

import argparse
import json
import random
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.detection import Record, scores, tally
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.ledger import build_ledger
from workers.finding import Finding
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


def row(name: str, results: list[Draw]) -> str:
    cells = [name]
    for measure in ("f2", "f1"):
        merged = [getattr(draw.merged, measure) for draw in results]
        alone = [getattr(draw.best_alone, measure) for draw in results]
        wins = sum(ours > theirs for ours, theirs in zip(merged, alone, strict=True))
        cells += [f"{statistics.mean(merged):.2f} / {statistics.mean(alone):.2f}", f"{wins / len(results):.0%}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("scan_results", type=Path)
    options = parser.parse_args()
    print("| Application | F2, merged / best alone | Merged wins | F1, merged / best alone | Merged wins |")
    print("|---|---|---|---|---|")
    everything = []
    for app in json.loads(options.labels.read_bytes()):
        folder = options.scan_results / f"realvuln-{app['name']}"
        runs = [read_run(path) for path in sorted(folder.glob("*/run-1.json"))]
        if len(runs) < MODELS_PER_DRAW:
            parser.error(f"{folder} holds the runs of {len(runs)} models, and {MODELS_PER_DRAW} are needed")
        results = list(draws(runs, app["labels"]))
        print(row(app["name"], results))
        everything += results
    print(row("all", everything))


if __name__ == "__main__":
    main()
