"""An issue: the findings that say the same thing."""

import enum

from attrs import frozen

from workers.contract.finding import Finding, Ruling, Severity, State


class BaselineState(enum.StrEnum):
    NEW = "new"
    PERSISTING = "persisting"
    RESOLVED = "resolved"
    UNKNOWN = "unknown"
    """It is gone, but the source that found it did not look at that file again, or only lost its trace."""


@frozen(kw_only=True)
class Patch:
    """A verified fix for an issue, as reports show it."""

    diff: str
    """A unified diff with git's `a/` and `b/` before paths from the target. It is redacted."""
    checks: tuple[str, ...] = ()
    """Those that it passed, in words."""


@frozen(kw_only=True)
class Issue:
    id: str
    title: str
    severity: Severity
    state: State
    cwe: str | None
    file: str | None
    line: int | None
    sources: tuple[str, ...]
    findings: tuple[Finding, ...]
    """Every member, whole. The first is the one that speaks for the issue."""
    fix: str | None = None
    ruling: Ruling | None = None
    baseline: BaselineState | None = None
    original_severity: Severity | None = None
    """What its sources gave it, if a ruling has changed that."""
    patch: Patch | None = None

    @property
    def is_open(self) -> bool:
        return self.state is State.OPEN
