"""Suppressions: `[[suppress]]` tables, allow-comments, and an account of what each of them did."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from orchestrator.ledger.issue import Issue, SuppressionResult
from sandbox.errors import UsageError
from workers.finding import Finding, Severity, State
from workers.formats.loose import parse_cwe

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_SELECTORS = ("id", "rule", "cwe", "path", "source")
_KEYS = (*_SELECTORS, "reason", "expires")
_SPELLINGS = {"file": "path", "expiry": "expires", "until": "expires"}
_REFUSAL = "a suppression inside the target cannot silence an UGLY"


@frozen(kw_only=True)
class Suppression:
    """Matches a finding when every selector that it has does."""

    reason: str
    id: str | None = None
    rule: str | None = None
    cwe: str | None = None
    path: str | None = None
    """A pattern, as in `.gitignore`."""
    source: str | None = None
    expires: date | None = None
    """The last day on which it holds."""
    origin: str = ""
    from_target: bool = False

    def __str__(self) -> str:
        selectors = ", ".join(f"{name} {value}" for name in _SELECTORS if (value := getattr(self, name)))
        return f"{self.origin}: {selectors}" if self.origin else selectors

    def matches(self, finding: Finding, issue: Issue) -> bool:
        return (
            self.id in (None, issue.id)
            and (self.cwe is None or self.cwe in (finding.cwe, issue.cwe))
            and (self.rule is None or self.rule.casefold() == (finding.claim_class or "").casefold())
            and (self.source is None or self.source.casefold() == (finding.source or "").casefold())
            and (self.path is None or (issue.file is not None and _pattern(self.path).match_file(issue.file)))
        )


def parse_suppressions(raw_tables: object, *, origin: str, from_target: bool) -> tuple[Suppression, ...]:
    if not isinstance(raw_tables, list | tuple) or not all(isinstance(table, Mapping) for table in raw_tables):
        raise UsageError(f"{origin}: suppress must be a list of tables; begin each entry with [[suppress]]")
    parsed = []
    for number, table in enumerate(raw_tables, 1):
        try:
            parsed.append(Suppression(**_fields(table), origin=origin, from_target=from_target))
        except ValueError as error:
            raise UsageError(f"{origin}: [[suppress]] entry {number} {error}") from error
    return tuple(parsed)


def _fields(table: Mapping[str, Any]) -> dict[str, Any]:
    fields = {_SPELLINGS.get(key.lower(), key.lower()): value for key, value in table.items()}
    for key, value in fields.items():
        if key not in _KEYS:
            raise ValueError(f"has the unknown key {key!r}; use {', '.join(_KEYS)}")
        fields[key] = _parse_date(value) if key == "expires" else _parse_text(key, value)
    if "reason" not in fields:
        raise ValueError('has no reason; add reason = "why this is safe"')
    if not fields.keys() & set(_SELECTORS):
        raise ValueError(f"does not say what to suppress; add one of {', '.join(_SELECTORS)}")
    return fields


def _parse_text(key: str, value: object) -> str:
    if key == "cwe" and not isinstance(value, list):
        if cwe := parse_cwe(value):
            return cwe
        raise ValueError(f'has the cwe {value!r}; write it as "CWE-89"')
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"has {key} = {value!r}; give one text in quotes")
    if key != "path":
        return value.strip()
    path = value.strip().replace("\\", "/")
    path = path[1:] if path.startswith("./") else path
    try:
        _pattern(path)
    except ValueError as error:
        raise ValueError(f"has the invalid path {value!r}; write it as in .gitignore") from error
    return path


def _parse_date(value: object) -> date:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(str(value).strip()).date()
    raise ValueError(f"has the expiry {value!r}; write it as YYYY-MM-DD")


@cache
def _pattern(path: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([path])


class Suppressor:
    """Applies suppressions issue by issue, and keeps count."""

    def __init__(self, entries: Sequence[Suppression], comments: Iterable[tuple[str, int]], today: date) -> None:
        self._entries = list(dict.fromkeys(entries))
        self._live = [entry for entry in self._entries if entry.expires is None or today <= entry.expires]
        self._comments = set(comments)
        self._used: Counter[object] = Counter()
        self._refused: set[object] = set()

    def members_of(self, issue: Issue) -> tuple[Finding, ...]:
        """The issue's members, with those that are suppressed marked so."""
        ugly = issue.is_open and issue.severity is Severity.UGLY
        reasons: dict[Finding, str] = {}
        for suppression, from_target, reason, members in self._matches(issue):
            if ugly and from_target:
                self._refused.add(suppression)
            else:
                self._used[suppression] += 1
                reasons.update(dict.fromkeys(members, reason))
        return tuple(_marked(member, reasons.get(member)) if reasons or ugly else member for member in issue.findings)

    def _matches(self, issue: Issue) -> Iterable[tuple[object, bool, str, Sequence[Finding]]]:
        for file, line in sorted({(m.file, m.allowed_at) for m in issue.findings if m.file and m.allowed_at}):
            self._comments.add((file, line))
            covered = [member for member in issue.findings if (member.file, member.allowed_at) == (file, line)]
            # A comment at the issue's own place also covers a reviewer who cited the line beside it.
            members = issue.findings if any(member.line == issue.line for member in covered) else covered
            yield (file, line), True, f"allow-comment at {file}:{line}", members
        for entry in self._live:
            if matched := [member for member in issue.findings if entry.matches(member, issue)]:
                yield entry, entry.from_target, f"{entry.reason} ({entry})", matched

    def results(self) -> tuple[SuppressionResult, ...]:
        entries = (
            self._result(entry, str(entry), entry.reason)
            if entry in self._live
            else SuppressionResult(rule=f"{entry} (until {entry.expires})", reason=entry.reason, status="expired")
            for entry in self._entries
        )
        comments = (self._result(place, "{}:{}".format(*place), "allow-comment") for place in sorted(self._comments))
        return (*entries, *comments)

    def _result(self, suppression: object, rule: str, reason: str) -> SuppressionResult:
        used = self._used[suppression]
        status = "used" if used else "refused" if suppression in self._refused else "unused"
        return SuppressionResult(rule=rule, reason=reason, status=status, issues=used)


def _marked(member: Finding, reason: str | None) -> Finding:
    if member.state is not State.OPEN:
        return member
    if reason:
        return evolve(member, state=State.SUPPRESSED, suppression=reason)
    return evolve(member, suppression=None, notes=(*member.notes, _REFUSAL)) if member.suppression else member
