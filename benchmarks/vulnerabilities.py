"""How many published vulnerabilities phase 21 finds, and its score on the OWASP Benchmarks, in every language.

    python -m benchmarks.vulnerabilities --cases real-cves.json --versions CACHE --clones CLONES --fixed
    python -m benchmarks.vulnerabilities --owasp BenchmarkPython BenchmarkJava

The cases are `{"cases": [{"id", "language", "ecosystem", "package", "vulnerable", "fixed", "cwe", "locations":
[{"file", "lines": [FIRST, LAST]}]}]}`. An ecosystem is `PyPI`, `npm` or `git`. No version is installed or run.
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.figures import Figure, print_table
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, timed

LINES_OF_TOLERANCE = 5
# Advisories and analysers number one weakness differently.
_FAMILIES = (
    {22, 23, 29, 36, 59, 73, 98},
    {77, 78, 88},
    {79, 80, 116},
    {89, 943},
    {94, 95, 917, 1336},
    {326, 327},
    {330, 338},
    {611, 776},
    {471, 915, 1321},
    {185, 400, 730, 1333},
)

Record = dict[str, Any]


def findings_above_note(tree: Path) -> list[Record]:
    with tempfile.TemporaryDirectory() as state:
        options = ["--only=21", "--format=json", f"--state-dir={state}"]
        report = json.loads(timed([ORCHESTRATE, "run", tree, *options], exit_codes=GOOD_OR_BAD).stdout)
    return [one for issue in report["issues"] for one in issue["findings"] if one["severity"] != "NOTE"]


def is_of(finding: Record, cwe: int) -> bool:
    family = next((family for family in _FAMILIES if cwe in family), {cwe})
    return finding["cwe"] in {f"CWE-{number}" for number in family}


def _places(finding: Record) -> Iterator[tuple[str, int, int]]:
    """Where it is reported, and where its trace ends."""
    yield finding["file"], finding["line"] or 0, finding["end_line"] or finding["line"] or 0
    for step in (finding.get("trace") or [])[-1:]:
        yield step["file"], step["line"], step["line"]


def answers(finding: Record, case: Record) -> bool:
    return is_of(finding, case["cwe"]) and any(
        file == label["file"] and first - LINES_OF_TOLERANCE <= label["lines"][1]
        for file, first, last in _places(finding)
        for label in case["locations"]
        if last + LINES_OF_TOLERANCE >= label["lines"][0]
    )


def unpacked(case: Record, version: str, versions: Path, clones: Path | None) -> Path:
    name = case["package"].replace("/", "+")
    if (tree := versions / f"{name}@{version}").is_dir():
        return tree
    with tempfile.TemporaryDirectory(dir=versions) as folder:
        inner = Path(folder, "tree")
        _download(case, version, Path(folder), clones)
        (archive,) = Path(folder).iterdir()
        if archive.suffix == ".tgz":
            inner.mkdir()
            timed(["tar", "-xf", archive, "-C", inner, "--strip-components=1"])
        else:
            shutil.unpack_archive(archive, inner, "zip")
        return inner.rename(tree)


def _download(case: Record, version: str, folder: Path, clones: Path | None) -> None:
    package = case["package"]
    if case["ecosystem"] == "PyPI":
        options = ["--no-deps", "--only-binary=:all:", "--platform=any", "--ignore-requires-python", f"--dest={folder}"]
        timed([shutil.which("pip") or "pip", "download", *options, f"{package}=={version}"])
    elif case["ecosystem"] == "npm":
        timed(["npm", "pack", "--ignore-scripts", f"--pack-destination={folder}", f"{package}@{version}"])
    elif clones and (clone := clones / package.replace("/", "+")).is_dir():
        timed(["git", "-C", clone, "archive", f"--output={folder}/tree.zip", version])
    else:
        sys.exit(f"{case['id']} needs a clone of {package} at {package.replace('/', '+')} in the folder of --clones")


def _judged(case: Record, versions: Path, clones: Path | None, *, with_fixed: bool) -> Counter[str]:
    """A fault is gone if the fixed version has fewer findings of the same rules in the labelled files."""
    before = findings_above_note(unpacked(case, case["vulnerable"], versions, clones))
    rules = {finding["claim_class"] for finding in before if answers(finding, case)}
    files = {label["file"] for label in case["locations"]}

    def count(findings: list[Record]) -> int:
        return sum(one["claim_class"] in rules and any(place[0] in files for place in _places(one)) for one in findings)

    counts = Counter(cases=1, found=int(bool(rules)))
    if rules and with_fixed and case["fixed"]:
        after = findings_above_note(unpacked(case, case["fixed"], versions, clones))
        counts.update(fixed=1, gone=int(count(after) < count(before)))
    return counts


def case_figures(
    cases: Path, versions: Path, clones: Path | None = None, languages: Sequence[str] = (), *, with_fixed: bool = False
) -> Iterator[Figure]:
    versions.mkdir(parents=True, exist_ok=True)
    by_language: dict[str, Counter[str]] = defaultdict(Counter)
    for case in json.loads(cases.read_text(encoding="utf-8"))["cases"]:
        if not languages or case["language"] in languages:
            by_language[case["language"]].update(_judged(case, versions.resolve(), clones, with_fixed=with_fixed))
    for language, counts in sorted(by_language.items()):
        yield _share(f"Real vulnerabilities found, {language}", counts["found"], counts["cases"], 55)
        if counts["fixed"]:
            yield _share(f"Of those, gone in the fixed version, {language}", counts["gone"], counts["fixed"], 70)


def _share(measure: str, part: int, whole: int, at_least: int) -> Figure:
    return Figure(measure, 100 * part / whole, "%", basis=f"{part} of {whole}", at_least=at_least)


def owasp_scores(expected: Sequence[Sequence[str]], findings: Sequence[Record]) -> dict[str, float]:
    """For each category, the rate of true positives less that of false ones. A row is test, category, truth, CWE."""
    by_test = defaultdict(list)
    for finding in findings:
        by_test[Path(finding["file"] or "").stem].append(finding)
    reported: dict[str, dict[str, list[bool]]] = defaultdict(lambda: {"true": [], "false": []})
    for test, category, truth, cwe, *_ in expected:
        reported[category][truth].append(any(is_of(finding, int(cwe)) for finding in by_test[test]))
    return {
        category: 100 * (mean(tests["true"] or [0]) - mean(tests["false"] or [0]))
        for category, tests in sorted(reported.items())
    }


def owasp_figures(checkouts: Sequence[Path]) -> Iterator[Figure]:
    for checkout in checkouts:
        if not (table := next(checkout.glob("expectedresults-*.csv"), None)):
            sys.exit(f"{checkout} is no checkout of an OWASP Benchmark: it has no expectedresults-*.csv")
        rows = csv.reader(table.read_text(encoding="utf-8").splitlines())
        scores = owasp_scores([row for row in rows if row and row[0][:1] != "#"], findings_above_note(checkout))
        basis = ", ".join(f"{category} {score:.0f}" for category, score in scores.items())
        yield Figure(f"OWASP score, {checkout.name}", mean(scores.values()), basis=basis, at_least=60)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--cases", type=Path, metavar="FILE", help="the labelled vulnerabilities")
    add("--versions", type=Path, metavar="DIR", help="where versions are unpacked, outside any git repository")
    add("--clones", type=Path, metavar="DIR", help="a clone of each case's repository, named OWNER+NAME")
    add("--language", nargs="+", default=(), help="only the cases in these")
    add("--fixed", action="store_true", help="audit the fixed versions too")
    add("--owasp", type=Path, metavar="DIR", nargs="+", default=(), help="checkouts of OWASP Benchmarks")
    options = parser.parse_args()
    if bool(options.cases) != bool(options.versions) or not (options.cases or options.owasp):
        parser.error("give --cases with --versions, or --owasp, or all three")
    if options.cases and not options.cases.is_file():
        parser.error(f"{options.cases} is not a file")
    figures = list(owasp_figures(options.owasp))
    if options.cases:
        given = (options.cases, options.versions, options.clones, options.language)
        figures += case_figures(*given, with_fixed=options.fixed)
    return 0 if print_table(figures) else 1


if __name__ == "__main__":
    sys.exit(main())
