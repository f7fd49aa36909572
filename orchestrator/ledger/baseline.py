"""An earlier report, and what became of its issues."""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Mapping

from attrs import evolve, field, frozen

from orchestrator.ledger.issue import BaselineState, Issue
from orchestrator.ledger.report_labels import is_imported
from sandbox.base.text import some
from workers.citations.anchors import scope_of, statement_of
from workers.contract.attachments import ExaminedBy
from workers.contract.finding import Finding, Severity, Site, State
from workers.contract.outcome import Outcome

LookedAt = Callable[[str | None, str | None], bool]
"""Whether a source really ran over a file (or, given None, over the target) in this run."""


@frozen(kw_only=True)
class Baseline:
    issues: tuple[Issue, ...] = ()
    touched: Mapping[str, tuple[tuple[int, int], ...]] | None = None
    """If it is the base of a change: by file, the first and last line of each function or stretch that has changed."""
    scanners: tuple[str, ...] = ()
    """With `touched`: the sources that it speaks for. No model read the base, so other findings go by place."""
    first_seen: Mapping[str, str] = field(factory=dict)
    """By id, the day of the earliest report that had the issue, through any chain of baselines."""
    old_traces: Mapping[str, tuple[str, ...]] = field(factory=dict)
    """By id, the messages of the trace of each issue that release 0.1.0 ranked, often lower than it is ranked now."""

    def is_beside_change(self, finding: Finding) -> bool:
        """Whether a reviewer or an imported file has reported it in code that the change left alone."""
        if self.touched is None or finding.doubt or (finding.source in self.scanners and not is_imported(finding)):
            return False
        places = [(finding.file, finding.line, finding.end_line), *((s.file, s.line, None) for s in finding.trace)]
        return finding.file is not None and not any(
            line is None or (first <= (end or line) and line <= last)
            for file, line, end in places
            for first, last in self.touched.get(file or "", ())
        )

    def imported(self) -> set[tuple[str | None, str | None]]:
        """The source and file of each finding that came from an input file."""
        return {(each.source, issue.file) for issue in self.issues for each in issue.findings if is_imported(each)}


def compared(issue: Issue, earlier: Issue | None, baseline: Baseline) -> Issue:
    """An issue that has come back, lost its suppression, grown worse or gained a caller is new."""
    members = [member for member in issue.findings if not baseline.is_beside_change(member)]
    if not members or (earlier and not issue.is_open):
        return evolve(issue, baseline=BaselineState.PERSISTING)
    severity = issue.severity if len(members) == len(issue.findings) else max(member.severity for member in members)
    if earlier is None or earlier.state in (State.RESOLVED, State.SUPPRESSED):
        return evolve(issue, baseline=BaselineState.NEW)
    if severity > earlier.severity and not _is_only_reranked(issue, baseline.old_traces.get(earlier.id)):
        return evolve(issue, baseline=BaselineState.NEW)
    if severity is earlier.severity and (sites := _new_sites(issue, earlier)):
        speaker, *others = issue.findings
        note = f"the fault is old, but is now also reached from {some([f'{s.file}:{s.line}' for s in sites])}"
        findings = (evolve(speaker, notes=(*speaker.notes, note)), *others)
        return evolve(issue, baseline=BaselineState.NEW, findings=findings)
    return evolve(issue, baseline=BaselineState.PERSISTING)


def _is_only_reranked(issue: Issue, old_trace: tuple[str, ...] | None) -> bool:
    """A BLOCKER with a source that the earlier report did not trace may really have grown worse."""
    if old_trace is None or any(is_imported(member) or member.dependency for member in issue.findings):
        return False
    sources = {member.trace[0].message for member in issue.findings if member.trace}
    return bool(sources) and (issue.severity < Severity.BLOCKER or sources.issubset(old_trace))


def _new_sites(issue: Issue, earlier: Issue) -> list[Site]:
    """They are matched one to one: unchanged, moved to another function, edited in one, or the issue's own place."""
    now, before = (list(dict.fromkeys(site for m in each.findings for site in m.sites)) for each in (issue, earlier))
    if not before:
        return []
    likenesses: tuple[Callable[[Site, Issue], Hashable], ...] = (
        lambda site, _: (site.file, site.shape),
        lambda site, _: statement_of(site.shape),
        lambda site, _: scope_of(site.shape) or site.file,
        lambda site, own: (site.file, site.line) == (own.file, own.line) or (own is issue, site),
    )
    for likeness in likenesses:
        new, old = [likeness(site, issue) for site in now], [likeness(site, earlier) for site in before]
        now, before = _unmatched(now, new, Counter(old)), _unmatched(before, old, Counter(new))
    return now


def _unmatched(sites: Iterable[Site], keys: Iterable[Hashable], others: Counter[Hashable]) -> list[Site]:
    unmatched = []
    for site, key in zip(sites, keys, strict=True):
        others[key] -= 1
        if others[key] < 0:
            unmatched.append(site)
    return unmatched


def has_lost_trace(issue: Issue, earlier: Issue) -> bool:
    """Whether all that is left of a traced flow is a lesser remark that its call is dangerous."""
    was_traced, is_traced = (any(member.trace for member in each.findings) for each in (earlier, issue))
    is_untraced = any(member.sites for member in issue.findings) and not is_traced
    return earlier.is_open and was_traced and is_untraced and issue.severity < earlier.severity


def vanished(baseline: Baseline, paired: Iterable[Issue], looked_at: LookedAt, lost: Container[str]) -> list[Issue]:
    """The baseline's open issues that were not found again: resolved if there is proof, or else unknown."""
    found_again = {issue.id for issue in paired}
    return [
        evolve(issue, state=State.RESOLVED, baseline=BaselineState.RESOLVED)
        if was_rechecked(issue, looked_at) and issue.id not in lost
        else evolve(issue, baseline=BaselineState.UNKNOWN)
        for issue in baseline.issues
        if issue.is_open and issue.id not in found_again
    ]


def was_rechecked(issue: Issue, looked_at: LookedAt) -> bool:
    """Whether every source that found it has run over its file again."""
    return all(looked_at(source, issue.file) for source in issue.sources or (None,))


def examined_by_tool(imports: Iterable[Outcome]) -> dict[str, set[str]]:
    """The files that each tool behind some imported results says that it read. A tool without a name is ""."""
    examined: dict[str, set[str]] = {}
    for outcome in imports:
        for tool, files in outcome.attached(ExaminedBy).examined_by.items():
            examined.setdefault(tool, set()).update(files)
    return examined


def looked_at_by_tools(imports: Iterable[Outcome]) -> LookedAt:
    examined = {tool or None: files for tool, files in examined_by_tool(imports).items()}
    return lambda source, file: source in examined and (file is None or file in examined[source])
