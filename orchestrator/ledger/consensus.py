"""What a group of findings says as one issue."""

import statistics
from collections.abc import Sequence
from typing import Any, TypeVar

from orchestrator.ledger.issue import Issue
from workers.contract.finding import Finding, Severity, State
from workers.contract.records import to_json
from workers.contract.weaknesses import are_related, is_vague

_Vote = TypeVar("_Vote")

_STATE_ORDER = (State.OPEN, State.SUPPRESSED, State.RESOLVED, State.REFUTED)
_WORST_FIRST = tuple(reversed(Severity))


def issue_of(members: Sequence[Finding], issue_id: str = "") -> Issue:
    """The worst open member speaks for the issue, at the place and with the CWE that most sources give."""
    if len(members) == 1:
        file, line, cwe = members[0].file, members[0].line, members[0].cwe
    else:
        voters = _voters(members)
        file, line = _place(voters)
        cwe = _cwe(voters)
        members = _in_speaking_order(members, file=file, line=line, cwe=cwe)
    speaker = members[0]
    alike = [member for member in members if member.state is speaker.state]
    rating, as_raised = speaker.rating, _worst([member.severity for member in alike])
    fixes, rulings = [member.fix for member in members if member.fix], [each.ruling for each in alike if each.ruling]
    return Issue(
        id=issue_id,
        title=speaker.title,
        severity=rating,
        original_severity=None if as_raised is rating else as_raised,
        state=speaker.state,
        cwe=cwe,
        file=file,
        line=line,
        sources=tuple(sorted({member.source for member in members if member.source})),
        findings=tuple(members),
        fix=fixes[0] if fixes else None,
        ruling=rulings[0] if rulings else None,
    )


def _voters(members: Sequence[Finding]) -> Sequence[Finding]:
    """What was ruled a duplicate joins the other issue and does not move it, unless that one has been ruled out."""
    originals = [member for member in members if not member.is_duplicate]
    if all(member.state in (State.REFUTED, State.RESOLVED) for member in originals):
        return [member for member in members if member.state is State.OPEN] or originals or members
    return originals


def ledger_order(issue: Issue) -> tuple[object, ...]:
    """A sort key: open before closed, then the worst first, then packages by their use, then by place."""
    package = issue.findings[0].dependency
    place = (issue.file is None, issue.file or "", issue.line or 0)
    return (*_urgency(issue.state, issue.severity), package.use.rank if package else 0, *place, issue.id)


def _urgency(state: State, severity: Severity) -> tuple[int, int]:
    return _STATE_ORDER.index(state), _WORST_FIRST.index(severity)


def _place(members: Sequence[Finding]) -> tuple[str | None, int | None]:
    """The file and line with most votes. A citation that does not match the source votes only if all are such."""
    placed = [member for member in members if member.file] or members
    voters = [member for member in placed if not member.doubt] or placed
    files = _most_voted([member.file for member in voters])
    # In a tie, the shorter of two names for one file is the relative one.
    file = files[0] if len(files) == 1 else min(files, key=lambda name: (len(name or ""), name))
    votes = [member.line for member in voters if member.line and member.file == file]
    if len(lines := _most_voted(votes)) <= 1:
        return file, lines[0] if lines else None
    middle = statistics.median(votes)
    worst = _worst([member.severity for member in voters])
    lines_of_worst = {member.line for member in voters if member.severity is worst and member.file == file}
    return file, min(lines, key=lambda line: (line not in lines_of_worst, abs(line - middle), line))


def _most_voted(votes: list[_Vote]) -> list[_Vote]:
    if len(choices := set(votes)) in (1, len(votes)):
        return list(choices)
    return statistics.multimode(votes)


def _worst(severities: list[Severity]) -> Severity:
    return min(severities, key=_WORST_FIRST.index)


def _cwe(members: Sequence[Finding]) -> str | None:
    """The CWE with most votes. In a tie, a specific one that related CWEs support, and then the lowest number."""
    named = [member.cwe for member in members if member.cwe]
    if len(most_voted := _most_voted(named)) <= 1:
        return most_voted[0] if most_voted else None

    def order(cwe: str) -> tuple[bool, int, int, str]:
        return is_vague(cwe), -sum(are_related(cwe, other) for other in named), len(cwe), cwe

    return min(most_voted, key=order)


def _in_speaking_order(
    members: Sequence[Finding], *, file: str | None, line: int | None, cwe: str | None
) -> list[Finding]:
    """The most urgent first, and among those the one that agrees with the majority."""

    def order(member: Finding) -> tuple[Any, ...]:
        dissent = (member.doubt is not None, member.file != file, member.line != line, member.cwe != cwe)
        rank = (*_urgency(member.state, member.rating), member.is_duplicate, _WORST_FIRST.index(member.severity))
        return (*rank, *dissent, member.source or "", member.title, member.line or 0, member.ref or "")

    by_order = {order(member): member for member in members}
    if len(by_order) < len(members):
        # Break ties by all of the content, never by the order of the input. This is slow, and seldom needed.
        return sorted(sorted(members, key=to_json), key=order)
    return [by_order[key] for key in sorted(by_order)]
