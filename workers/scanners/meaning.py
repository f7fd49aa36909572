"""One row of the tables that translate a program's rules into our severities and CWEs."""

from attrs import frozen

from workers.contract.finding import Severity


@frozen
class Meaning:
    severity: Severity = Severity.NOTE
    cwe: str | None = None
    fix: str | None = None
    why: str | None = None
