"""What a default audit finds in labelled vulnerable applications, and how much it says about mature code.

    python -m benchmarks.detection --labels vulnerable-apps.json --apps CHECKOUTS --mature DIR...

The labels are a JSON array of `{"name": FOLDER, "labels": [{"file", "start", "end", "cwes", "vulnerable"}]}`.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, timed
from workers.contract.paths import is_test_or_example

LINES_OF_TOLERANCE = 10

Record = dict[str, Any]


def issues_above_note(target: Path) -> list[Record]:
    with tempfile.TemporaryDirectory() as state:
        done = timed([ORCHESTRATE, "run", target, "--format=json", f"--state-dir={state}"], exit_codes=GOOD_OR_BAD)
    issues = json.loads(done.stdout)["issues"]
    return [issue for issue in issues if issue["state"] == "open" and issue["severity"] != "NOTE"]


def answers(issue: Record, label: Record) -> bool:
    if issue["file"] != label["file"] or issue["cwe"] not in label["cwes"]:
        return False
    if issue["line"] is None or label["start"] is None:
        return True
    return bool(label["start"] - LINES_OF_TOLERANCE <= issue["line"] <= label["end"] + LINES_OF_TOLERANCE)


def tally(issues: list[Record], labels: list[Record]) -> Counter[str]:
    """Each label answers one issue at most. An issue that answers a trap, or nothing, is a false alarm."""
    unanswered = sorted(labels, key=lambda label: not label["vulnerable"])
    counts: Counter[str] = Counter()
    for issue in (issue for issue in issues if issue["file"] and issue["cwe"]):
        label = next((label for label in unanswered if answers(issue, label)), None)
        if label:
            unanswered.remove(label)
        counts["found" if label and label["vulnerable"] else "false"] += 1
    counts["missed"] = sum(label["vulnerable"] for label in unanswered)
    return counts


def scores(counts: Counter[str]) -> tuple[float, float, float]:
    """Precision, recall and F2."""
    found, false, missed = counts["found"], counts["false"], counts["missed"]
    f2 = 5 * found / max(1, 5 * found + 4 * missed + false)
    return found / max(1, found + false), found / max(1, found + missed), f2


def counts_by_app(labels: Path, apps: Path) -> dict[str, Counter[str]]:
    labelled = json.loads(labels.read_text(encoding="utf-8"))
    counts = {app["name"]: tally(issues_above_note(apps / app["name"]), app["labels"]) for app in labelled}
    return counts | {"all": sum(counts.values(), Counter())}


def measure_detection(labels: Path, apps: Path) -> None:
    print("| Application | Found | False alarms | Missed | Precision | Recall | F2 |\n" + "|---" * 7 + "|")
    for name, counts in counts_by_app(labels, apps).items():
        ratios = " | ".join(f"{score:.2f}" for score in scores(counts))
        print(f"| {name} | {counts['found']} | {counts['false']} | {counts['missed']} | {ratios} |")


def source_lines(root: Path) -> int:
    """Lines of Python that are neither blank nor a comment, outside tests and examples."""
    files = (path for path in root.rglob("*.py") if not is_test_or_example(path.relative_to(root).as_posix()))
    lines = (line.strip() for path in files for line in path.read_bytes().splitlines())
    return sum(bool(line) and not line.startswith(b"#") for line in lines)


def measure_noise(projects: list[Path], *, listed: bool) -> None:
    print("| Project | Source lines | Issues above NOTE | Per 2,000 lines |\n" + "|---" * 4 + "|")
    for root in projects:
        issues, lines = issues_above_note(root), source_lines(root)
        print(f"| {root.name} | {lines:,} | {len(issues)} | {2000 * len(issues) / max(1, lines):.2f} |")
        for issue in issues if listed else ():
            print(f"    {issue['severity']} {issue['file']}:{issue['line']} {issue['title']}")


def figures(labels: Path, apps: Path) -> Iterator[Figure]:
    precision, _, f2 = scores(counts_by_app(labels, apps)["all"])
    yield Figure("Detection, F2", f2, at_least=0.7)
    yield Figure("Detection, precision", precision, at_least=0.55)


def noise_figures(projects: list[Path]) -> Iterator[Figure]:
    issues, lines = sum(len(issues_above_note(root)) for root in projects), sum(map(source_lines, projects))
    measure = "Issues above NOTE per 2,000 lines of mature packages"
    yield Figure(measure, 2000 * issues / max(1, lines), basis=f"{issues} in {lines:,}", at_most=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--apps", type=Path, help="holds one checkout for each application in the labels")
    parser.add_argument("--mature", type=Path, nargs="+", help="projects in which little should be reported")
    parser.add_argument("--list", action="store_true", help="print each issue in the mature projects")
    options = parser.parse_args()
    if bool(options.labels) != bool(options.apps) or not (options.labels or options.mature):
        parser.error("give --labels with --apps, or --mature, or all three")
    if options.labels:
        measure_detection(options.labels, options.apps)
    if options.mature:
        measure_noise(options.mature, listed=options.list)


if __name__ == "__main__":
    main()
