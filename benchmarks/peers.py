"""Semgrep's community rules and bandit beside us: what they find of published vulnerabilities, and what Semgrep costs.

The rules are a checkout of semgrep/semgrep-rules, which has a folder for each language.
"""

import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure, cpu_ratio
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, Cost, timed
from benchmarks.vulnerabilities import Record, answers, unpacked

_BY_SUFFIX = {".go": "go", ".java": "java", ".ts": "javascript", ".tsx": "javascript", ".py": "python"}
_OFFLINE = ("--metrics=off", "--disable-version-check", "--no-git-ignore")


def _semgrep(program: str, rules: Path, language: str, tree: Path) -> Cost:
    folders = ("javascript", "typescript") if language == "javascript" else (language,)
    configs = [f"--config={rules / folder}" for folder in folders]
    # It exits with 2 if one rule of the set is too old for it, and runs the others.
    cost = timed([program, "scan", *configs, *_OFFLINE, "--json", "--quiet", tree], exit_codes=(0, 2))
    if not json.loads(cost.stdout or "{}").get("paths", {}).get("scanned"):
        sys.exit(f"Semgrep read no file of {tree} with the rules of {rules / folders[0]}")
    return cost


def speed_figures(applications: Sequence[Path], semgrep: str, rules: Path) -> Iterator[Figure]:
    ours, theirs = [], []
    for tree in applications:
        suffixes = Counter(_BY_SUFFIX[path.suffix] for path in tree.rglob("*") if path.suffix in _BY_SUFFIX)
        if not suffixes:
            sys.exit(f"{tree} has no Go, Java, TypeScript or Python")
        ((language, _),) = suffixes.most_common(1)
        theirs.append(_semgrep(semgrep, rules, language, tree))
        with tempfile.TemporaryDirectory() as state:
            ours.append(timed([ORCHESTRATE, "run", tree, f"--state-dir={state}"], exit_codes=GOOD_OR_BAD))
        yield cpu_ratio(f"Cold audit of {tree.name} / Semgrep's rules for {language}", ours[-1], theirs[-1])
    yield cpu_ratio("The same, summed", _sum(ours), _sum(theirs), at_most=0.15)


def _sum(costs: Sequence[Cost]) -> Cost:
    return Cost(sum(cost.wall for cost in costs), cpu=sum(cost.cpu for cost in costs))


def case_figures(cases: Path, versions: Path, clones: Path, semgrep: str, rules: Path, bandit: str) -> Iterator[Figure]:
    """Both peers analyse one file at a time, so they are given only the labelled files. Any severity counts."""
    every: list[Record] = json.loads(cases.read_text(encoding="utf-8"))["cases"]
    versions.mkdir(parents=True, exist_ok=True)
    total = 0
    for language in sorted({case["language"] for case in every}):
        with tempfile.TemporaryDirectory() as scratch:
            chosen = {Path(scratch, case["id"]): case for case in every if case["language"] == language}
            for folder, case in chosen.items():
                tree = unpacked(case, case["vulnerable"], versions.resolve(), clones)
                for label in case["locations"]:
                    (folder / label["file"]).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(tree / label["file"], folder / label["file"])
            # Or else it passes over folders such as dist/ and vendor/.
            Path(scratch, ".semgrepignore").touch()
            report = _semgrep(semgrep, rules, language, Path(scratch)).stdout
            total += (found := _found(chosen, list(_from_semgrep(report))))
            yield Figure(f"Semgrep finds, {language}", found, basis=f"of {len(chosen)}")
            if language == "python":
                report = timed([bandit, "-qrf", "json", scratch], exit_codes=(0, 1)).stdout
                found = _found(chosen, list(_from_bandit(report)))
                yield Figure("bandit finds, python", found, basis=f"of {len(chosen)}")
    yield Figure("Semgrep finds", total, basis=f"of {len(every)}")


def _found(cases: dict[Path, Record], findings: Sequence[Record]) -> int:
    def placed(folder: Path, case: Record) -> Record:
        return case | {"locations": [label | {"file": str(folder / label["file"])} for label in case["locations"]]}

    return sum(any(answers(finding, placed(*each)) for finding in findings) for each in cases.items())


def _from_semgrep(report: bytes) -> Iterator[Record]:
    for each in json.loads(report)["results"]:
        for cwe in re.findall(r"CWE-\d+", str(each["extra"]["metadata"].get("cwe"))):
            yield {"file": each["path"], "line": each["start"]["line"], "end_line": each["end"]["line"], "cwe": cwe}


def _from_bandit(report: bytes) -> Iterator[Record]:
    for each in json.loads(report)["results"]:
        lines, cwe = each["line_range"], f"CWE-{each['issue_cwe'].get('id')}"
        yield {"file": each["filename"], "line": min(lines), "end_line": max(lines), "cwe": cwe}
