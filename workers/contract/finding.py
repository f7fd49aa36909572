"""A finding: one source's claim about the target."""

import enum
import hashlib
import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from attrs import evolve, field, frozen

from workers.contract.dependency import Dependency


class Severity(enum.StrEnum):
    """Equal to its name, and ordered by rank instead of by the alphabet."""

    NOTE = "NOTE"
    NON_BLOCKING = "NON_BLOCKING"
    BLOCKER = "BLOCKER"
    UGLY = "UGLY"

    def __lt__(self, other: str) -> bool:
        return _RANKS[self] < _RANKS[other]

    def __le__(self, other: str) -> bool:
        return _RANKS[self] <= _RANKS[other]

    def __gt__(self, other: str) -> bool:
        return _RANKS[self] > _RANKS[other]

    def __ge__(self, other: str) -> bool:
        return _RANKS[self] >= _RANKS[other]


_RANKS: dict[str, int] = {severity: rank for rank, severity in enumerate(Severity)}


class State(enum.StrEnum):
    OPEN = "open"
    REFUTED = "refuted"
    RESOLVED = "resolved"
    SUPPRESSED = "suppressed"


class Judgement(enum.StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    RESOLVED = "resolved"
    UNSURE = "unsure"

    @property
    def closes(self) -> bool:
        return self in (Judgement.REFUTED, Judgement.RESOLVED)


@frozen(kw_only=True)
class Ruling:
    """What a checker or a person decided about an issue."""

    ruling: Judgement
    reason: str = ""
    by: str = ""
    severity: Severity | None = None
    """How severe the checker finds the issue, if it says."""
    duplicate_of: str | None = None
    """The id of the issue that the checker takes for the same fault."""

    def after(self, earlier: "Ruling | None") -> "Ruling":
        """What stands of the two. An `unsure` overrules nothing, and a rating holds until another replaces it."""
        if earlier is None:
            return self
        later = earlier if self.ruling is Judgement.UNSURE and earlier.ruling is not Judgement.UNSURE else self
        keeps_rating = earlier.severity is Severity.UGLY or (earlier.severity and not later.severity)
        if later.ruling is Judgement.CONFIRMED and keeps_rating:
            later = earlier
        return evolve(later, duplicate_of=self.duplicate_of or earlier.duplicate_of)


class Confidence(enum.StrEnum):
    """How sure the source is that the fault is real. Severity says how bad it would be."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


@frozen(kw_only=True)
class TraceStep:
    """One place on a value's way from its source to the sink."""

    file: str
    line: int
    message: str = ""
    code: str | None = None
    """The line itself, redacted. It is read from the source when the finding is grounded."""


@frozen(kw_only=True)
class Site:
    """A place that brings a fault about: the first call that hands an outside value on, or else the faulty line."""

    file: str
    line: int
    shape: str | None = None
    """As a finding's. It is worked out when the finding is grounded."""


@frozen(kw_only=True)
class Finding:
    title: str
    severity: Severity
    source: str | None = None
    claim_class: str | None = None
    """The rule id of a scanner, or a reviewer's own name for the kind of fault."""
    cwe: str | None = None
    file: str | None = None
    """Relative to the target, with forward slashes."""
    line: int | None = None
    end_line: int | None = None
    quote: str | None = None
    evidence: str | None = None
    fix: str | None = None
    ref: str | None = None
    """The caller's own id, passed through."""
    confidence: Confidence | None = None
    trace: tuple[TraceStep, ...] = ()
    """The source first, the sink last."""
    sites: tuple[Site, ...] = ()
    """All of them, if its source knows. The trace shows only one."""
    dependency: Dependency | None = None
    """The package, if the finding is an advisory."""

    report: str | None = None
    """Which report of the source listed it (an epoch, an input file). Two findings of one report probably differ."""
    anchor: str | None = None
    """A hash of the code at the place, which survives moved lines, reformatting and renames."""
    shape: str | None = None
    """Like `anchor`, but it also survives renaming a local variable. A secret has none."""
    value_hash: str | None = None
    """Tells one secret from another. Only a value that is too random to be guessed from its hash has one."""
    excerpt: str | None = None
    """The redacted lines around the place, the first of which is `excerpt_line`."""
    excerpt_line: int | None = None
    doubt: str | None = None
    """Why the citation does not match the source, if it does not."""
    notes: tuple[str, ...] = ()
    state: State = State.OPEN
    suppression: str | None = None
    """What suppresses it, in words."""
    allowed_at: int | None = None
    """The line of the allow-comment that covers it."""
    ruling: Ruling | None = None
    extra: Mapping[str, Any] = field(factory=dict, hash=False)
    """Keys of an imported finding that mean nothing to us, kept as they came."""

    @cached_property
    def key(self) -> str:
        """Names this claim in the journal. Rulings are stored against it, so that they outlive any regrouping."""
        claim = (self.source, self.report, self.title, self.severity.value, self.claim_class, self.file, self.line)
        return hashlib.sha256(json.dumps([*claim, self.evidence]).encode()).hexdigest()[:20]

    @property
    def rating(self) -> Severity:
        """Its severity as ruled. `severity` stays as the source gave it, and no ruling lowers an UGLY."""
        if self.ruling is None or self.severity is Severity.UGLY:
            return self.severity
        return self.ruling.severity or self.severity

    @property
    def is_duplicate(self) -> bool:
        return bool(self.ruling and self.ruling.duplicate_of)

    def with_paths(self, rename: Callable[[str], str]) -> "Finding":
        """The finding with its own file, and that of each site and each step of its trace, renamed."""
        file = self.file and rename(self.file)
        if file == self.file and not (self.trace or self.sites):
            return self
        trace = tuple(evolve(step, file=rename(step.file)) for step in self.trace)
        sites = tuple(evolve(site, file=rename(site.file)) for site in self.sites)
        return evolve(self, file=file, trace=trace, sites=sites)
