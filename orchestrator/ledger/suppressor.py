"""Applies allow-comments and `[[suppress]]` entries to issues, and accounts for what each of them did."""

import enum
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from attrs import evolve, frozen

from orchestrator.ledger.consensus import issue_of
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressions import Suppression
from workers.citations.allow_comments import ALLOW_COMMENT, describe_comment
from workers.citations.secrecy import holds_secret
from workers.contract.finding import Finding, Severity, State
from workers.contract.paths import is_prose

_REFUSAL = "a suppression inside the target cannot silence an UGLY"
_TEXT_RULES = "text-rules"


class SuppressionStatus(enum.StrEnum):
    USED = "used"
    UNUSED = "unused"
    EXPIRED = "expired"
    REFUSED = "refused"
    """It matched only what it may not silence."""


@frozen(kw_only=True)
class SuppressionResult:
    rule: str
    """Where it is written and what it matches, in words."""
    reason: str
    status: SuppressionStatus
    issues: int = 0

    @property
    def needs_attention(self) -> bool:
        return self.status is not SuppressionStatus.USED


class _Comment(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class _Match(NamedTuple):
    suppression: Suppression | _Comment
    from_target: bool
    reason: str
    members: Sequence[Finding]


class Suppressor:
    def __init__(self, entries: Sequence[Suppression], comments: Iterable[tuple[str, int]], today: date) -> None:
        self._entries = list(dict.fromkeys(entries))
        self._live = [entry for entry in self._entries if entry.holds_on(today)]
        # In documentation the marker is usually an example, so there it is listed only if it covers a finding.
        self._comments = {_Comment(file, line) for file, line in comments if not is_prose(file)}
        self._used: Counter[Suppression | _Comment] = Counter()
        self._refused: set[Suppression | _Comment] = set()

    def applied_to(self, issue: Issue) -> Issue:
        """The issue with its suppressed members marked so. It stays open while any other member is."""
        is_ugly = issue.is_open and issue.severity is Severity.UGLY
        if not (is_ugly or self._live or any(member.allowed_at for member in issue.findings)):
            return issue
        reasons: dict[Finding, str] = {}
        for match in (*self._comment_matches(issue), *self._entry_matches(issue)):
            if is_ugly and match.from_target:
                self._refused.add(match.suppression)
            else:
                self._used[match.suppression] += 1
                reasons.update(dict.fromkeys(match.members, match.reason))
        if not reasons and not is_ugly:
            return issue
        return issue_of([_marked(member, reasons.get(member)) for member in issue.findings], issue.id)

    def results(self) -> tuple[SuppressionResult, ...]:
        """What each suppression did to the issues that have been seen."""
        comments = (self._result(comment, ALLOW_COMMENT) for comment in sorted(self._comments))
        return (*map(self._entry_result, self._entries), *comments)

    def _comment_matches(self, issue: Issue) -> Iterator[_Match]:
        comments = {_Comment(each.file, each.allowed_at) for each in issue.findings if each.file and each.allowed_at}
        self._comments |= comments
        for comment in sorted(comments):
            covered: Sequence[Finding] = [each for each in issue.findings if (each.file, each.allowed_at) == comment]
            # A comment at the issue's own place also covers a reviewer who cited the line beside it.
            if any((member.file, member.line) == (issue.file, issue.line) for member in covered):
                covered = issue.findings
            yield _Match(comment, from_target=True, reason=describe_comment(*comment), members=covered)

    def _entry_matches(self, issue: Issue) -> Iterator[_Match]:
        for entry in self._live:
            if matched := [member for member in issue.findings if entry.matches(member, issue)]:
                matched += _guesses_at(matched, issue)
                yield _Match(entry, from_target=entry.from_target, reason=f"{entry.grounds} ({entry})", members=matched)

    def _entry_result(self, entry: Suppression) -> SuppressionResult:
        if entry in self._live:
            return self._result(entry, entry.grounds)
        rule = str(entry) if entry.decision else f"{entry} (until {entry.expires})"
        return SuppressionResult(rule=rule, reason=entry.grounds, status=SuppressionStatus.EXPIRED)

    def _result(self, suppression: Suppression | _Comment, reason: str) -> SuppressionResult:
        if self._used[suppression]:
            status = SuppressionStatus.USED
        elif suppression in self._refused:
            status = SuppressionStatus.REFUSED
        else:
            status = SuppressionStatus.UNUSED
        return SuppressionResult(rule=str(suppression), reason=reason, status=status, issues=self._used[suppression])


def _guesses_at(suppressed: Sequence[Finding], issue: Issue) -> list[Finding]:
    """A text rule only guesses at a secret from the name beside it, so it never reopens one that is suppressed."""
    places = {(each.file, each.line) for each in suppressed if holds_secret(each)}
    return [each for each in issue.findings if each.source == _TEXT_RULES and (each.file, each.line) in places]


def _marked(member: Finding, reason: str | None) -> Finding:
    if member.state is not State.OPEN:
        return member
    if reason:
        return evolve(member, state=State.SUPPRESSED, suppression=reason)
    if member.suppression:
        # It was grounded under an allow-comment, which has just been refused.
        return evolve(member, suppression=None, notes=(*member.notes, _REFUSAL))
    return member
