"""Whether a report holds a case's fault, before the fix and after it."""

import enum
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import field, frozen

from orchestrator.evaluation.cases import Case
from orchestrator.evaluation.lines import Place, moved
from orchestrator.ledger.issue import Issue
from orchestrator.reports.report import Report
from sandbox.base.text import decode
from skills_index.catalogue import SWEEP
from workers.contract.finding import Finding, Severity
from workers.contract.outcome import Usage
from workers.contract.weaknesses import are_related

_LONGEST_RANGE = 60
"""A finding that cites more lines than this counts at its first, or a whole file would match any label."""


class Result(enum.StrEnum):
    FOUND = "found"
    MISSED = "missed"
    STILL_REPORTED = "still_reported"
    SILENT = "silent"
    WAITING = "waiting"
    """For the replies of --agent host."""
    UNFINISHED = "unfinished"
    NOT_RUN = "not_run"
    """There is no such version, or none of the labelled files is in it."""


class Trial(NamedTuple):
    """The review of one version of one case."""

    tree: Path
    report: Report | None = None
    state: Result | None = None
    """Why it cannot be scored, if it cannot."""
    detail: str = ""


@frozen(kw_only=True)
class Reported:
    title: str
    severity: Severity
    cwe: str | None
    file: str | None
    line: int | None
    sources: tuple[str, ...]


@frozen(kw_only=True)
class Score:
    result: Result
    detail: str = ""
    run_id: str | None = None
    matches: tuple[Reported, ...] = ()
    others: tuple[Reported, ...] = ()
    """The other issues above NOTE. Nothing says whether they are true."""
    usage: Usage = field(factory=Usage)


@frozen(kw_only=True)
class CaseResult:
    id: str
    language: str | None
    cwe: str | None
    vulnerable: Score
    fixed: Score


def score(case: Case, before: Trial, after: Trial) -> CaseResult:
    """After the fix, the same claim also counts wherever the reviewer had placed it before."""
    hits = _matches(before, case.locations, case.cwe)
    cited = [place for issue in hits for finding in issue.findings for place in _places(finding)]
    remaining = _matches(after, list(_after_fix([*case.locations, *cited], before.tree, after.tree)), case.cwe)
    return CaseResult(
        id=case.id,
        language=case.language,
        cwe=case.cwe,
        vulnerable=_score(case, before, hits, Result.FOUND if hits else Result.MISSED),
        fixed=_score(case, after, remaining, Result.STILL_REPORTED if remaining else Result.SILENT),
    )


def _score(case: Case, trial: Trial, matches: Sequence[Issue], result: Result) -> Score:
    if not (report := trial.report):
        return Score(result=trial.state or Result.NOT_RUN, detail=trial.detail)
    unread = [each for each in report.coverage.omitted if each.file in case.files and each.costs_file]
    if report.agent:
        # A model can read what a scanner cannot parse.
        unread = [each for each in unread if each.source in (None, SWEEP.skill)]
    detail = trial.detail
    if unread and not matches and not trial.state:
        detail = f"{unread[0].file} was not read: {unread[0].detail or unread[0].reason}"
        if result is Result.SILENT:
            # Before the fix that is a miss. After it, it must not pass for silence.
            result = Result.UNFINISHED if any(each.reason.is_gap for each in unread) else Result.NOT_RUN
    return Score(
        result=trial.state or result,
        detail=detail,
        run_id=report.run_id,
        matches=tuple(map(_reported, matches)),
        others=tuple(_reported(issue) for issue in _visible(report) if issue not in matches),
        usage=report.usage,
    )


def _visible(report: Report) -> list[Issue]:
    return [issue for issue in report.issues if issue.is_open and issue.severity > Severity.NOTE]


def _matches(trial: Trial, places: Sequence[Place], cwe: str | None) -> list[Issue]:
    def is_match(finding: Finding) -> bool:
        is_same_kind = cwe is None or (finding.cwe is not None and are_related(cwe, finding.cwe))
        return is_same_kind and any(cited.is_near(place) for cited in _places(finding) for place in places)

    return [issue for issue in _visible(trial.report) if any(map(is_match, issue.findings))] if trial.report else []


def _places(finding: Finding) -> Iterator[Place]:
    """Where it is reported, and where its trace ends."""
    if finding.file and finding.line:
        last = finding.end_line or finding.line
        yield Place(finding.file, finding.line, last if last - finding.line < _LONGEST_RANGE else finding.line)
    for step in finding.trace[-1:]:
        yield Place(step.file, step.line, step.line)


def _after_fix(places: Sequence[Place], before: Path, after: Path) -> Iterator[Place]:
    for file in {place.file for place in places}:
        versions = (before / file, after / file)
        if all(path.is_file() for path in versions):
            old, new = (decode(path.read_bytes()) for path in versions)
            yield from moved((place for place in places if place.file == file), old, new)


def _reported(issue: Issue) -> Reported:
    return Reported(
        title=issue.title,
        severity=issue.severity,
        cwe=issue.cwe,
        file=issue.file,
        line=issue.line,
        sources=issue.sources,
    )
