"""What a group of findings says as one issue."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from orchestrator.ledger.issue import Issue
from workers.finding import Finding, Severity, State
from workers.records import to_json
from workers.weaknesses import are_related, is_vague

_STATE_ORDER = (State.OPEN, State.SUPPRESSED, State.RESOLVED, State.REFUTED)
_WORST_FIRST = tuple(reversed(Severity))


def issue_of(members: Sequence[Finding], issue_id: str = "") -> Issue:
    """The worst open member speaks for the issue, at the place and with the CWE that most sources give."""
    if len(members) == 1:
        file, line, cwe = members[0].file, members[0].line, members[0].cwe
    else:
        file, line = _place(members)
        cwe = _cwe(members)
        members = _in_speaking_order(members, file, line, cwe)
    speaker = members[0]
    return Issue(
        id=issue_id,
        title=speaker.title,
        severity=speaker.severity,
        state=speaker.state,
        cwe=cwe,
        file=file,
        line=line,
        sources=tuple(sorted({member.source for member in members if member.source})),
        findings=tuple(members),
        fix=next((member.fix for member in members if member.fix), None),
        ruling=next((member.ruling for member in members if member.ruling and member.state is speaker.state), None),
    )


def worst_first(issue: Issue) -> tuple[object, ...]:
    rank = (_STATE_ORDER.index(issue.state), _WORST_FIRST.index(issue.severity))
    return (*rank, issue.file is None, issue.file or "", issue.line or 0, issue.id)


def _place(members: Sequence[Finding]) -> tuple[str | None, int | None]:
    placed = [member for member in members if member.file] or members
    trusted = [member for member in placed if not member.doubt] or placed
    files = Counter(member.file for member in trusted)
    file = min(files, key=lambda name: (-files[name], len(name or ""), name))
    lines = Counter(member.line for member in trusted if member.line and member.file == file)
    if not lines:
        return file, None
    middle = statistics.median(lines.elements())
    worst = max(member.severity for member in trusted)
    gravest = {member.line for member in trusted if member.severity is worst and member.file == file}
    return file, min(lines, key=lambda line: (-lines[line], line not in gravest, abs(line - middle), line))


def _cwe(members: Sequence[Finding]) -> str | None:
    votes = Counter(member.cwe for member in members if member.cwe)
    if len(votes) < 2:
        return next(iter(votes), None)

    def standing(cwe: str) -> tuple[int, bool, int, int, str]:
        kindred = sum(count for other, count in votes.items() if are_related(cwe, other))
        return -votes[cwe], is_vague(cwe), -kindred, len(cwe), cwe

    return min(votes, key=standing, default=None)


def _in_speaking_order(
    members: Sequence[Finding], file: str | None, line: int | None, cwe: str | None
) -> list[Finding]:
    def order(member: Finding) -> tuple[Any, ...]:
        rank = (_STATE_ORDER.index(member.state), _WORST_FIRST.index(member.severity), member.doubt is not None)
        dissent = (member.file != file, member.line != line, member.cwe != cwe)
        return (*rank, *dissent, member.source or "", member.title, member.line or 0, member.ref or "")

    tied = len(set(map(order, members))) < len(members)
    return sorted(sorted(members, key=to_json) if tied else members, key=order)
