"""What a group of findings says as one issue."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from orchestrator.ledger.issue import Issue
from workers.contract.finding import Finding, Severity, State
from workers.contract.records import to_json
from workers.contract.weaknesses import are_related, is_vague

_STATE_ORDER = (State.OPEN, State.SUPPRESSED, State.RESOLVED, State.REFUTED)
_WORST_FIRST = tuple(reversed(Severity))


def issue_of(members: Sequence[Finding], issue_id: str = "") -> Issue:
    """The worst open member speaks for the issue, at the place and with the CWE that most sources give."""
    if len(members) == 1:
        file, line, cwe = members[0].file, members[0].line, members[0].cwe
    else:
        # What was ruled a duplicate joins the other issue, and does not move it.
        voters = [member for member in members if not member.is_duplicate] or members
        file, line = _place(voters)
        cwe = _cwe(voters)
        members = _in_speaking_order(members, file=file, line=line, cwe=cwe)
    speaker = members[0]
    as_raised = max(member.severity for member in members if member.state is speaker.state)
    return Issue(
        id=issue_id,
        title=speaker.title,
        severity=speaker.rating,
        original_severity=None if as_raised is speaker.rating else as_raised,
        state=speaker.state,
        cwe=cwe,
        file=file,
        line=line,
        sources=tuple(sorted({member.source for member in members if member.source})),
        findings=tuple(members),
        fix=next((member.fix for member in members if member.fix), None),
        ruling=next((member.ruling for member in members if member.ruling and member.state is speaker.state), None),
    )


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
    files = Counter(member.file for member in voters)
    # In a tie, the shorter of two names for one file is the relative one.
    file = min(files, key=lambda name: (-files[name], len(name or ""), name))
    lines = Counter(member.line for member in voters if member.line and member.file == file)
    if not lines:
        return file, None
    middle = statistics.median(lines.elements())
    worst = max(member.severity for member in voters)
    lines_of_worst = {member.line for member in voters if member.severity is worst and member.file == file}
    return file, min(lines, key=lambda line: (-lines[line], line not in lines_of_worst, abs(line - middle), line))


def _cwe(members: Sequence[Finding]) -> str | None:
    """The CWE with most votes. In a tie, a specific one that related CWEs support, and then the lowest number."""
    votes = Counter(member.cwe for member in members if member.cwe)
    if len(votes) <= 1:
        return next(iter(votes), None)

    def order(cwe: str) -> tuple[int, bool, int, int, str]:
        related_votes = sum(count for other, count in votes.items() if are_related(cwe, other))
        return -votes[cwe], is_vague(cwe), -related_votes, len(cwe), cwe

    return min(votes, key=order)


def _in_speaking_order(
    members: Sequence[Finding], *, file: str | None, line: int | None, cwe: str | None
) -> list[Finding]:
    """The most urgent first, and among those the one that agrees with the majority."""

    def order(member: Finding) -> tuple[Any, ...]:
        dissent = (member.doubt is not None, member.file != file, member.line != line, member.cwe != cwe)
        rank = (*_urgency(member.state, member.rating), member.is_duplicate, _WORST_FIRST.index(member.severity))
        return (*rank, *dissent, member.source or "", member.title, member.line or 0, member.ref or "")

    if len(set(map(order, members))) < len(members):
        # Break ties by all of the content, never by the order of the input. This is slow, and seldom needed.
        members = sorted(members, key=to_json)
    return sorted(members, key=order)
