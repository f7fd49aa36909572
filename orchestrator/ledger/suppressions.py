"""The `[[suppress]]` tables of a configuration file, and the findings that each of them selects."""

import contextlib
import enum
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any

from attrs import frozen

from orchestrator.ledger.folding import folded_id
from orchestrator.ledger.issue import Issue
from sandbox.base.errors import UsageError
from sandbox.base.globs import gitignore
from workers.contract.finding import Finding
from workers.contract.former_rules import rule_names, source_names
from workers.formats.loose import parse_cwe

_SELECTORS = ("id", "rule", "cwe", "path", "source")
_KEYS = (*_SELECTORS, "reason", "expires", "as", "owner", "ticket", "title", "at", "shape", "value_hash")
_SPELLINGS = {"file": "path", "expiry": "expires", "until": "expires"}


class Decision(enum.StrEnum):
    FALSE_POSITIVE = "false-positive"
    ACCEPTED = "accepted"
    LATER = "later"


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
    decision: Decision | None = None
    """Its key is `as`."""
    owner: str | None = None
    ticket: str | None = None
    title: str | None = None
    """With `at`, what the issue was and where, for people and reviewers. Neither selects anything."""
    at: str | None = None
    shape: str | None = None
    """Finds the issue again when renaming a variable has changed its id."""
    value_hash: str | None = None
    """That of the secret which it was written for. Every private key has the same id but for its number."""
    origin: str = ""
    """The file that it is written in."""
    from_target: bool = False

    def __str__(self) -> str:
        return f"{self.origin}: {self.selectors}" if self.origin else self.selectors

    @property
    def selectors(self) -> str:
        return ", ".join(f"{name} {value}" for name in _SELECTORS if (value := getattr(self, name)))

    @property
    def grounds(self) -> str:
        """The reason, after what a triage recorded beside it."""
        until = self.expires if self.decision else None
        terms = {"": self.decision, "owner ": self.owner, "ticket ": self.ticket, "until ": until}
        stated = ", ".join(f"{label}{value}" for label, value in terms.items() if value)
        return f"{stated}: {self.reason}" if stated else self.reason

    def holds_on(self, day: date) -> bool:
        return self.expires is None or day <= self.expires

    def matches(self, finding: Finding, issue: Issue) -> bool:
        return (
            (self.id in (None, issue.id) or self.id == folded_id(issue))
            and (self.cwe is None or self.cwe in (finding.cwe, issue.cwe))
            and (self.rule is None or self.rule.casefold() in rule_names(finding))
            and (self.source is None or self.source.casefold() in source_names(finding))
            and self.covers(issue.file)
            and not self.is_for_another_secret(issue)
        )

    def is_for_another_secret(self, issue: Issue) -> bool:
        hashes = {member.value_hash for member in issue.findings if member.value_hash}
        return bool(self.value_hash and hashes) and self.value_hash not in hashes

    def covers(self, file: str | None) -> bool:
        return self.path is None or (file is not None and _pattern(self.path)(file))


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


def key_name(key: str) -> str:
    """The name that a key of an entry stands for, however it is spelled."""
    return _SPELLINGS.get(key.lower(), key.lower())


def _fields(table: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key_name(key): value for key, value in table.items()}
    for key, value in fields.items():
        if key not in _KEYS:
            raise ValueError(f"has the unknown key {key!r}; use {', '.join(_KEYS)}")
        fields[key] = _parse_date(value) if key == "expires" else _parse_text(key, value)
    if "reason" not in fields:
        raise ValueError('has no reason; add reason = "why this is safe"')
    if not fields.keys() & set(_SELECTORS):
        raise ValueError(f"does not say what to suppress; add one of {', '.join(_SELECTORS)}")
    if "as" in fields:
        fields["decision"] = _parse_decision(fields.pop("as"))
    return fields


def _parse_decision(text: str) -> Decision:
    with contextlib.suppress(ValueError):
        return Decision("-".join(text.lower().replace("_", " ").split()))
    raise ValueError(f"has as = {text!r}; use one of {', '.join(Decision)}")


def _parse_text(key: str, value: object) -> str:
    if key == "cwe" and not isinstance(value, list):
        if cwe := parse_cwe(value):
            return cwe
        raise ValueError(f'has the cwe {value!r}; write it as "CWE-89"')
    if key == "ticket" and type(value) is int:
        return str(value)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"has {key} = {value!r}; give one text in quotes")
    return _parse_path(value) if key == "path" else value.strip()


def _parse_path(value: str) -> str:
    path = value.strip().replace("\\", "/")
    if path.startswith("./"):
        # In `.gitignore`, it is a leading slash that ties a pattern to the top folder.
        path = path.removeprefix(".")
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
def _pattern(path: str) -> Callable[[str], bool]:
    return gitignore([path])
