"""How an issue is put into words, the same in every format. The strings are raw: each format makes them safe."""

from collections.abc import Iterable

from orchestrator.ledger.folding import is_folded, places_of
from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.ledger.suppressor import SuppressionResult
from sandbox.base.text import counted, some
from workers.contract.dependency import Use
from workers.contract.finding import Confidence, Finding, Ruling, Severity, TraceStep

Fact = tuple[str, str]
"""A label, and the text that stands beside it."""

_MOST_PLACES = 200
_MOST_SOURCES = 12


def worst_first(issues: Iterable[Issue]) -> list[Issue]:
    """Open before closed, then by severity, then new before persisting; otherwise in the ledger's order."""
    return sorted(
        issues,
        key=lambda issue: (issue.is_open, issue.severity, issue.baseline is not BaselineState.PERSISTING),
        reverse=True,
    )


def place(subject: Issue | Finding) -> str:
    if not subject.file:
        return ""
    return f"{subject.file}:{subject.line}" if subject.line else subject.file


def rule(issue: Issue) -> str:
    """The scanner's rule or the reviewer's class, else the CWE."""
    return _first(finding.claim_class for finding in issue.findings) or issue.cwe or "finding"


def evidence(issue: Issue) -> str:
    return _first(finding.evidence for finding in issue.findings)


def fix(issue: Issue) -> str:
    return issue.fix or _first(finding.fix for finding in issue.findings)


def quote(issue: Issue) -> str:
    """Not that of a duplicate elsewhere, which would pass for the code at the issue's place."""
    here = (each for each in issue.findings if not each.is_duplicate or place(each) == place(issue))
    return _first(finding.quote for finding in here if not finding.doubt)


def excerpt(issue: Issue) -> tuple[str, int | None]:
    """The code at the issue's place, and the number of its first line."""
    here = (finding for finding in issue.findings if finding.excerpt and place(finding) == place(issue))
    if found := next(here, None):
        return found.excerpt or "", found.excerpt_line
    return quote(issue), None


def trace(issue: Issue) -> tuple[TraceStep, ...]:
    """That of the first member whose steps were all found in the source, or else of the first that has one."""
    traces = [finding.trace for finding in issue.findings if finding.trace]
    return min(traces, key=lambda steps: any(step.code is None for step in steps), default=())


def confidence(issue: Issue) -> Confidence | None:
    """That of the surest member."""
    stated = {finding.confidence for finding in issue.findings}
    return next((level for level in reversed(Confidence) if level in stated), None)


def doubt(issue: Issue) -> str:
    """Why the citation is doubtful. One member that cites the source correctly is enough to lift the doubt."""
    cited = [finding for finding in issue.findings if finding.file or finding.doubt]
    return _first(finding.doubt for finding in cited) if all(finding.doubt for finding in cited) else ""


def suppression(issue: Issue) -> str:
    return _first(finding.suppression for finding in issue.findings)


def notes(issue: Issue) -> str:
    """What we did to the finding that speaks for the issue, such as counting its unknown severity as BLOCKER."""
    return "; ".join(issue.findings[0].notes)


def raised_by(issue: Issue) -> str:
    """Each source with its rule, such as `ruff (S608), security; 2 sources agree`."""
    rules = {finding.source: finding.claim_class for finding in reversed(issue.findings)}
    named = [f"{source} ({rules[source]})" if rules.get(source) else source for source in issue.sources]
    return some(named, _MOST_SOURCES) + (f"; {len(named)} sources agree" if len(named) > 1 else "")


def ruled(ruling: Ruling | None) -> str:
    if ruling is None:
        return ""
    by = f" by {ruling.by}" if ruling.by else ""
    reason = f": {ruling.reason}" if ruling.reason else ""
    duplicate = " as a duplicate" if ruling.duplicate_of else ""
    return f"{ruling.ruling}{duplicate}{by}{reason}"


def change_of_severity(issue: Issue) -> str:
    """How a ruling changed it, or would have, with the reason."""
    ruling = issue.ruling
    if ruling is None or ruling.severity is None:
        return ""
    if before := issue.original_severity:
        change = f"{'lowered' if issue.severity < before else 'raised'} from {before} to {issue.severity}"
    elif issue.severity is Severity.UGLY and ruling.severity < issue.severity:
        change = f"stays UGLY, which no ruling lowers, although rated {ruling.severity}"
    else:
        return ""
    return f"{change} by {ruling.by}: {ruling.reason}"


def other_places(issue: Issue) -> str:
    """Those of the findings that were ruled duplicates of it, or that lie in another file; or all, if it is folded."""
    if is_folded(issue):
        return some(list(dict.fromkeys(map(place, issue.findings)))[1:], _MOST_PLACES)
    apart = (finding for finding in issue.findings if finding.is_duplicate or finding.file != issue.file)
    return some([each for each in dict.fromkeys(map(place, apart)) if each not in ("", place(issue))], _MOST_SOURCES)


def advisories(issue: Issue) -> str:
    """Those of a release that has several, one to a line and the most pressing first."""
    if not (issue.findings[0].dependency and is_folded(issue)):
        return ""
    return "\n".join(f"{each.severity} {each.title.partition(' is affected by ')[2]}" for each in places_of(issue))


def labels(issue: Issue) -> list[str]:
    """The short marks that follow a title."""
    package = issue.findings[0].dependency
    marks = (
        issue.cwe,
        issue.baseline,
        f"{len(places_of(issue))} places" if is_folded(issue) and not package else None,
        package.use.replace("_", " ") if package and package.use is not Use.UNKNOWN else None,
        None if issue.is_open else issue.state,
        "doubtful citation" if doubt(issue) else None,
    )
    return [str(mark) for mark in marks if mark]


def details(issue: Issue) -> list[Fact]:
    """What a reader needs in order to act on an issue, as labelled lines."""
    lines = (
        ("Why", evidence(issue)),
        ("Has", advisories(issue)),
        ("Doubt", doubt(issue)),
        ("Fix", fix(issue)),
        ("Patch", _patch(issue)),
        ("Also at", other_places(issue)),
        ("Ruling", f"confirmed; {change}" if (change := change_of_severity(issue)) else ruled(issue.ruling)),
        ("Allowed", "" if issue.is_open else suppression(issue)),
        ("Note", notes(issue)),
        ("From", raised_by(issue)),
    )
    return [(label, text) for label, text in lines if text]


def _patch(issue: Issue) -> str:
    return f"verified: {'; '.join(issue.patch.checks) or 'no check is named'}" if issue.patch else ""


def closure(issue: Issue) -> str:
    """Why an issue is not open."""
    return suppression(issue) or ruled(issue.ruling)


def fate(vanished: Issue) -> str:
    if vanished.baseline is BaselineState.RESOLVED:
        return "its source looked again and did not find it"
    if any(member.trace and member.sites for member in vanished.findings):
        return "it was not traced again, but nothing shows that it is fixed"
    return "its source did not look there again"


def suppression_line(result: SuppressionResult) -> str:
    matched = f" ({counted(result.issues, 'issue')})" if result.issues else ""
    return f"{result.rule}{matched}: {result.reason}"


def _first(texts: Iterable[str | None]) -> str:
    return next((text for text in texts if text), "")
