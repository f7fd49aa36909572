"""CPU time and peak memory of `orchestrate merge` at ten times the findings, for several shapes of input.

python -m benchmarks.ledger_scale [--findings 100000] [SHAPE...]
"""

import argparse
import json
import os
import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SHAPES = ("many-files", "one-file", "no-place")
CWES = (22, 78, 79, 89, 94, 200, 327, 352, 502, 601, 798, 918)


def findings(shape: str, count: int) -> Iterator[dict[str, object]]:
    """Faults seen by one to four of eight sources, each in its own words and a line or two off."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    while True:
        topic, cwe = chance.sample(words, 12), chance.choice(CWES)
        file = f"src/module{chance.randrange(count // 50 + 1)}.py" if shape == "many-files" else "app.py"
        line = chance.randrange(3, 1000 if shape == "many-files" else count)
        for source in chance.sample(range(8), chance.randint(1, 4)):
            title = " ".join(chance.sample(topic, 8) + chance.sample(words[:200], 4))
            place = {"file": file, "line": line + chance.randint(-2, 2), "cwe": cwe}
            yield {
                "title": title,
                "severity": "high",
                "source": f"tool{source}",
                **({} if shape == "no-place" else place),
            }


def measure(shape: str, count: int) -> tuple[float, float]:
    """Seconds of CPU, and mebibytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "findings.jsonl")
        with path.open("w") as file:
            file.writelines(f"{json.dumps(f)}\n" for f, _ in zip(findings(shape, count), range(count), strict=False))
        command = [sys.executable, "-m", "orchestrator", "merge", str(path), "--format", "json"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != 1:
        sys.exit(f"merge ended with status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--findings", type=int, default=100_000)
    options = parser.parse_args()
    for shape in options.shapes:
        (small, _), (large, memory) = measure(shape, options.findings // 10), measure(shape, options.findings)
        print(f"{shape:11} {small:5.1f} s, then {large:5.1f} s: {large / small:4.1f}x, {memory:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
