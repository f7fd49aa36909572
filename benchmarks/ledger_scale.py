"""`orchestrate merge` at ten times the findings, and beside the first release, for several shapes of input."""

import itertools
import json
import random
import string
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, cpu_ratio, wall_ratio
from benchmarks.timing import ORCHESTRATE, Cost, timed

SHAPES = ("many-files", "one-file", "no-place")
FINDINGS = 100_000
FINDINGS_PER_FILE = 50
CWES = (22, 78, 79, 89, 94, 200, 327, 352, 502, 601, 798, 918)


def findings(shape: str, count: int) -> Iterator[dict[str, object]]:
    """`count` findings of faults seen by one to four of eight sources, each in its own words and a line or two off."""
    return itertools.islice(_endless_findings(shape, count), count)


def _endless_findings(shape: str, count: int) -> Iterator[dict[str, object]]:
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    while True:
        topic, cwe = chance.sample(words, 12), chance.choice(CWES)
        if shape == "many-files":
            file, line = f"src/module{chance.randrange(count // FINDINGS_PER_FILE + 1)}.py", chance.randrange(3, 1000)
        else:
            file, line = "app.py", chance.randrange(3, count)
        for source in chance.sample(range(8), chance.randint(1, 4)):
            title = " ".join(chance.sample(topic, 8) + chance.sample(words[:200], 4))
            place = {"file": file, "line": line + chance.randint(-2, 2), "cwe": cwe}
            claim = {"title": title, "severity": "high", "source": f"tool{source}"}
            yield claim if shape == "no-place" else claim | place


def measure(shape: str, count: int, program: str = ORCHESTRATE) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "findings.jsonl")
        with path.open("w") as file:
            file.writelines(f"{json.dumps(finding)}\n" for finding in findings(shape, count))
        return timed([program, "merge", path, "--format", "json"], exit_codes=[1])._replace(stdout=b"")


def figures() -> Iterator[Figure]:
    for shape in SHAPES:
        small, large = measure(shape, FINDINGS // 10), measure(shape, FINDINGS)
        yield wall_ratio(f"`merge` of {FINDINGS:,} findings / of a tenth, {shape}", large, small, at_most=13)
        yield Figure(f"Its peak memory, {shape}", large.megabytes, " MB", at_most=1000)


def release_figures(released: str) -> Iterator[Figure]:
    for shape in SHAPES:
        ours, theirs = measure(shape, FINDINGS), measure(shape, FINDINGS, released)
        yield cpu_ratio(f"`merge` of {FINDINGS:,} findings / release 0.1.0, {shape}", ours, theirs, at_most=0.4)
