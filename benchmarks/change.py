"""`run --base`: what it costs beside a cold audit, and how it marks the issues of real commits.

Git's diff is the judge of the marks. A `new` issue is doubtful if the commit wrote none of its lines, a `resolved` one
if the commit removed none of them, and both if one rule has both in one file, since that may be one fault refactored.
Every new and resolved issue is printed to stderr with its code, so that the judge can be checked in turn.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.audit_speed import ROUNDS, add_fault
from benchmarks.figures import Figure, cpu_ratio, wall_ratio
from benchmarks.timing import GOOD_OR_BAD, ORCHESTRATE, Cost, median, timed
from orchestrator import sync
from orchestrator.ledger.issue import Issue
from orchestrator.reports import wording
from orchestrator.reports.report import Report

_COMMITS = 30
_PHASES = "21,23,60"
"""Code, secrets and workflows."""
_HUNK = re.compile(r"^--- (?:a/)?(.*?)\t?\n\+\+\+ (?:b/)?(.*?)\t?$|^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", re.MULTILINE)

_Lines = set[tuple[str | None, int | None]]


def _git(root: Path, *args: str | Path) -> str:
    options = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "core.quotePath=off")
    return subprocess.check_output(["git", "-C", root, *options, *args], text=True, errors="replace")


def _audit(target: Path, state: Path, *flags: str) -> Cost:
    return timed([ORCHESTRATE, "run", target, f"--state-dir={state}", *flags], exit_codes=GOOD_OR_BAD)


def speed_figures(tree: Path) -> Iterator[Figure]:
    rounds = []
    with tempfile.TemporaryDirectory() as scratch:
        target = shutil.copytree(tree, Path(scratch, "target"), symlinks=True)
        for command in ("init -q", "add -A", "commit -q --allow-empty -m base"):
            _git(target, *command.split())
        for number in range(ROUNDS):
            cold = _audit(target, state := Path(scratch, f"state{number}"))
            add_fault(target, ".py", number)
            if b" 1 new, " not in (warm := _audit(target, state, "--base=HEAD")).stdout:
                sys.exit("the audit of the change did not report exactly one new issue")
            _git(target, "commit", "-qam", "edit")
            rounds.append((cold, warm))
    cold, warm = map(median, zip(*rounds, strict=True))
    yield wall_ratio(f"`run --base` on one file of {tree.name} / cold", warm, cold, at_most=0.3)
    yield cpu_ratio("The same in CPU time", warm, cold)


def replay_figures(repositories: Sequence[Path]) -> Iterator[Figure]:
    for repository in repositories:
        with tempfile.TemporaryDirectory() as scratch:
            yield replay(repository, Path(scratch))


def replay(repository: Path, scratch: Path) -> Figure:
    root, marks, doubtful = scratch / "target", Counter[str | None](), 0
    _git(scratch, "clone", "-q", "--shared", repository, root)
    for commit in _git(root, "rev-list", "--first-parent", "--reverse", f"-{_COMMITS}", "HEAD").split():
        _git(root, "checkout", "-qf", commit)
        report = sync.run_audit(root, base="HEAD^", only=_PHASES, jobs=1, state_dir=scratch / "state")
        if report.resumable:
            sys.exit(f"the audit of {commit[:12]} did not finish: {report.incomplete}")
        marks.update(issue.baseline for issue in (*report.issues, *report.vanished))
        for issue, is_doubtful in _judged(report, _git(root, "diff", "-U0", "-M", "HEAD^", "HEAD")):
            doubtful += is_doubtful
            words = (commit[:8], "?" * is_doubtful, issue.baseline, issue.severity, wording.place(issue), issue.title)
            print(*words, "|", _code(issue), file=sys.stderr, flush=True)
    basis = ", ".join(f"{marks[mark]:,} {mark}" for mark in ("new", "resolved", "unknown", "persisting"))
    return Figure(f"Doubtful marks in {_COMMITS} commits of {repository.name}", doubtful, basis=basis, at_most=0)


def _code(issue: Issue) -> str:
    first = issue.findings[0]
    return (first.excerpt or "").split("\n")[(first.line or 0) - (first.excerpt_line or first.line or 0)].strip()[:120]


def _judged(report: Report, diff: str) -> Iterator[tuple[Issue, bool]]:
    removed, added = _lines_of(diff)
    new = [issue for issue in report.issues if issue.baseline == "new"]
    resolved = [issue for issue in report.vanished if issue.baseline == "resolved"]
    both = {(each.file, each.title) for each in new} & {(each.file, each.title) for each in resolved}
    for issues, lines in ((new, added), (resolved, removed)):
        for issue in issues:
            yield issue, (issue.file, issue.title) in both or lines.isdisjoint(_places(issue))


def _places(issue: Issue) -> Iterator[tuple[str | None, int | None]]:
    for member in issue.findings:
        yield from ((place.file, place.line) for place in (member, *member.trace, *member.sites))
        yield from ((member.file, line) for line in range(member.line or 0, (member.end_line or 0) + 1))


def _lines_of(diff: str) -> tuple[_Lines, _Lines]:
    """Those removed and those added. None stands for the file as a whole."""
    sides: tuple[_Lines, _Lines] = (set(), set())
    names = ("", "")
    for old_name, new_name, *numbers in _HUNK.findall(diff):
        if old_name:
            names = (old_name, new_name)
            continue
        for side, name, first, count in zip(sides, names, numbers[::2], numbers[1::2], strict=True):
            side.update((name, line) for line in (None, *range(int(first), int(first) + int(count or 1))))
    return sides
