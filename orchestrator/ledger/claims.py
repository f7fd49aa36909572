"""The reducer's first layer: findings with one signature become one claim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from attrs import define

from orchestrator.ledger.wording import read_wording
from workers.anchors import scope_of
from workers.finding import Finding
from workers.weaknesses import is_hard_coded_secret, is_vague

_BREVITY = 12.0
"""Added to the squared length of each vector, so that two words in common prove little between short titles."""
_EVERYDAY_FREQUENCY = 30
"""A word in more claims than one issue is likely to have says less and less."""
_ADVISORY = re.compile(r"\bCVE-\d{4}-\d+")
_BANDIT_CHECK = re.compile(r"^[BS]([1-7]\d\d)$")
"""Ruff's S rules keep the numbers of Bandit's checks, and its logs give no CWE."""
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")

Origin = tuple[str, str | None]
"""A source and one of its reports."""


@define(eq=False)
class Claim:
    findings: list[Finding]
    title: str
    file: str | None
    line: int | None
    end_line: int
    cwe: str | None
    named: frozenset[str]
    """The weaknesses that its words name."""
    weaknesses: frozenset[str]
    """Its CWE, or failing a specific one those that its words name."""
    advisories: frozenset[str]
    origins: frozenset[Origin]
    checks: frozenset[tuple[Origin, str]]
    """Each origin with its rule. One rule that fires twice has found two faults, whatever other sources say."""
    scope: str | None
    secret: str | None
    """The anchor of the statement, if it is about a hard-coded secret."""
    words: dict[str, float]


def claims_of(findings: Iterable[Finding]) -> list[Claim]:
    """In an order that does not depend on that of the findings: by file, then by line."""
    by_signature = defaultdict(list)
    for finding in findings:
        by_signature[_signature(finding)].append(finding)
    files = _relative_names({signature[0] for signature in by_signature})
    ordered = sorted(by_signature, key=lambda signature: (files[signature[0]], *signature[1:], signature[0]))
    claims = [_claim(by_signature[signature], files[signature[0]], signature[2]) for signature in ordered]
    _weigh(claims)
    return claims


def _signature(finding: Finding) -> tuple[str, int, str, str, str, str]:
    """Where no line tells two findings with one title apart, their evidence may."""
    title = " ".join(finding.title.casefold().split()).rstrip(".")
    detail = "" if finding.line else f"{finding.evidence} {finding.quote}"
    return finding.file or "", finding.line or 0, title, finding.cwe or "", finding.claim_class or "", detail


def _relative_names(files: set[str]) -> dict[str, str]:
    """An absolute path from another machine is taken for the longest relative path that it ends in."""
    names = {file: file for file in files}
    for file in filter(_ABSOLUTE.match, files):
        tails = (file[slash.end() :] for slash in re.finditer("/", file))
        names[file] = next((tail for tail in tails if tail and tail in files), file)
    return names


def _claim(findings: list[Finding], file: str, title: str) -> Claim:
    first = min(findings, key=lambda f: (f.evidence or "", f.quote or "", f.title, f.anchor or ""))
    origins = frozenset((finding.source, finding.report) for finding in findings if finding.source)
    rule = first.claim_class if first.claim_class != first.cwe else None
    words, named = read_wording(first)
    return Claim(
        findings=findings,
        title=title,
        file=file or None,
        line=first.line if file else None,
        end_line=max(finding.end_line or finding.line or 0 for finding in findings),
        cwe=first.cwe,
        named=named | set(_BANDIT_CHECK.findall(rule or "")),
        weaknesses=named if first.cwe is None or is_vague(first.cwe) else frozenset([first.cwe]),
        advisories=frozenset(_ADVISORY.findall(f"{first.claim_class} {first.title}")),
        origins=origins,
        checks=frozenset((origin, rule or title) for origin in origins),
        scope=scope_of(first.anchor),
        secret=first.anchor if first.anchor and is_hard_coded_secret(first.cwe) else None,
        words=words,
    )


def _weigh(claims: Sequence[Claim]) -> None:
    frequency = Counter(word for claim in claims for word in claim.words)
    rarity = {word: 1 / (1 + math.log1p((count / _EVERYDAY_FREQUENCY) ** 2) / 2) for word, count in frequency.items()}
    for claim in claims:
        weights = [weight * rarity[word] for word, weight in claim.words.items()]
        length = math.sqrt(_BREVITY + math.fsum(weight * weight for weight in weights))
        claim.words = {word: weight / length for word, weight in zip(claim.words, weights, strict=True)}
