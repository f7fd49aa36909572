"""What a reviewer is shown in order to rule on other people's issues: the claims, their traces and the code."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from orchestrator.ledger.issue import Issue
from orchestrator.review import prompts
from sandbox.base.text import clipped, printable
from workers.citations.checking import redacted_lines
from workers.citations.secrecy import secret_lines
from workers.contract.finding import Finding, Severity
from workers.contract.languages import language_of

_AROUND_A_CLAIM, _AROUND_A_STEP = 20, 4
_PLACES_OF_AN_ISSUE = 4
_OTHERS_LISTED = 300
_TITLE_CHARACTERS = 160

_RATE_AND_JOIN = """\
Rule once on each claim that is put to you; nobody checks it after you. Where it is true but overrated or underrated,
give the `severity` that the code supports. Where several claims are one fault, seen from different lines or files, rule
on the one nearest to the cause, and confirm each of the others with its id as `duplicate_of`. Faults that each need a
change of their own are not duplicates, even on one line."""
_OTHERS = "Every open issue, for `duplicate_of`; rule only on the claims that are put to you below"


def least_verified(fail_on: Severity) -> Severity:
    """A NOTE is worth a ruling only where it fails the run."""
    return min(fail_on, Severity.NON_BLOCKING)


def other_issues(issues: Sequence[Issue], batches: Sequence[Sequence[Issue]]) -> list[Issue]:
    """Those of which a claim may be a duplicate; none if a single call is given them all."""
    serious = [issue for issue in issues if issue.is_open and issue.severity > Severity.NOTE][:_OTHERS_LISTED]
    in_one_call = {issue.id for issue in batches[0]} if len(batches) == 1 else set()
    return [issue for issue in serious if issue.id not in in_one_call]


def index(issues: Iterable[Issue]) -> str:
    lines = (
        f"{issue.id} {issue.severity} {issue.file or '-'}:{issue.line or ''} {clipped(issue.title, _TITLE_CHARACTERS)}"
        for issue in issues
    )
    return prompts.section(_OTHERS, prompts.untrusted(prompts.listed(lines, _OTHERS_LISTED)))


def claims(root: Path, issues: Sequence[Issue], title: str = "The claims") -> str:
    return prompts.joined(
        prompts.section(title, f"{_RATE_AND_JOIN}\n\n{prompts.issue_lines(issues, in_full=True)}"),
        prompts.section("The code that they cite, with secrets masked", prompts.untrusted(cited_code(root, issues))),
    )


def cited_code(root: Path, issues: Sequence[Issue]) -> str:
    wanted: dict[str, set[int]] = defaultdict(set)
    for issue in issues:
        for file, line, reach in _places(issue):
            wanted[file].update(range(max(1, line - reach), line + reach + 1))
    findings = [member for issue in issues for member in issue.findings]
    return "\n".join(
        f"=== {printable(file)} ===\n{prompts.numbered(lines)}"
        for file, numbers in sorted(wanted.items())
        if (lines := _lines(root, file, numbers, [each for each in findings if each.file == file]))
    )


def _places(issue: Issue) -> Iterator[tuple[str, int, int]]:
    cited = dict.fromkeys((each.file, each.line) for each in issue.findings if each.file and each.line)
    yield from ((file, line, _AROUND_A_CLAIM) for file, line in list(cited)[:_PLACES_OF_AN_ISSUE])
    yield from ((step.file, step.line, _AROUND_A_STEP) for step in prompts.trace_of(issue))


def _lines(root: Path, file: str, numbers: set[int], findings: Sequence[Finding]) -> dict[int, str]:
    """What is not source may be a store of credentials, so of that only the findings' own excerpts are shown."""
    if language_of(file):
        return redacted_lines(root, file, numbers, {line for each in findings for line in secret_lines(each)})
    return {
        number: text
        for each in findings
        if each.excerpt
        for number, text in enumerate(each.excerpt.split("\n"), each.excerpt_line or 1)
    }
