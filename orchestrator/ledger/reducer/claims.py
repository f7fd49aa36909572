"""The reducer's first layer: findings with one signature become one claim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import define

from orchestrator.ledger.reducer.words import WordVector, own_words, read_wording
from orchestrator.ledger.report_labels import report_name
from workers.citations.anchors import scope_of
from workers.contract.finding import Finding
from workers.contract.weaknesses import are_related, is_hard_coded_secret, is_vague
from workers.formats.sarif.run import OUR_ISSUES, OUR_TOOL

_LENGTH_PADDING = 12.0
"""Added to the squared length of each vector, so that two words in common prove little between short titles."""
_COMMON_FREQUENCY = 30
"""More claims than one issue is likely to have. Only from about here on does a word lose weight by being frequent."""
_ADVISORY = re.compile(r"\bCVE-\d{4}-\d+")
_ANY_ADVISORY = re.compile(r"\b(?:CVE|GHSA|PYSEC|RUSTSEC|GO|MAL|OSV)-\w{4}-\w")
_VULNERABLE_DEPENDENCY = "CWE-1395"
_LICENCE = re.compile(r"(?i:licen[cs]|copyleft)|GPL\b")
_BANDIT_CHECK = re.compile(r"^[BS]([1-7]\d\d)$")
"""Ruff's S rules keep the numbers of Bandit's checks, and its logs give no CWE."""
_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:/")


class Origin(NamedTuple):
    """One list of findings by one source. What it lists twice is probably two faults."""

    source: str
    report: str | None


class Check(NamedTuple):
    """One rule of an origin. A rule that fires twice has found two faults, almost whatever other sources say."""

    origin: Origin
    rule: str


@define(eq=False)
class Claim:
    findings: list[Finding]
    title: str
    """In lower case, with white space evened out."""
    file: str | None
    line: int | None
    end_line: int
    cwe: str | None
    named_weaknesses: frozenset[str]
    """The CWEs that its words name, and the number of its Bandit check."""
    weaknesses: frozenset[str]
    """Its CWE or, if it has no specific one, those that its words name."""
    advisories: frozenset[str]
    origins: frozenset[Origin]
    checks: frozenset[Check]
    scope: str | None
    """Names the function around it."""
    secret_anchor: str | None
    """The anchor of the statement, if the claim is about a hard-coded secret."""
    is_advisory: bool
    is_about_licence: bool
    words: WordVector
    own_words: WordVector | None
    """What it says apart from the code that it quotes, if it quotes a line."""


class _Signature(NamedTuple):
    """No field is None, so that signatures can be sorted."""

    file: str
    line: int
    title: str
    cwe: str
    rule: str
    detail: str
    """Where no line tells two findings with one title apart, their evidence may."""


def claims_of(findings: Iterable[Finding]) -> list[Claim]:
    """In an order that does not depend on that of the findings: by file, then by line."""
    by_signature = defaultdict(list)
    for finding in findings:
        by_signature[_signature(finding)].append(finding)
    relative = _relative_names({signature.file for signature in by_signature})

    def order(signature: _Signature) -> tuple[object, ...]:
        file, *rest = signature
        return relative[signature.file], *rest, file

    claims = [
        _claim(by_signature[signature], file=relative[signature.file], title=signature.title)
        for signature in sorted(by_signature, key=order)
    ]
    _normalise_vectors(claims)
    return claims


def _signature(finding: Finding) -> _Signature:
    return _Signature(
        file=finding.file or "",
        line=finding.line or 0,
        title=" ".join(finding.title.casefold().split()).rstrip("."),
        cwe=finding.cwe or "",
        rule=finding.claim_class or "",
        detail="" if finding.line else f"{finding.evidence} {finding.quote}",
    )


def _relative_names(files: set[str]) -> dict[str, str]:
    """An absolute path from another machine is taken for the longest relative path that it ends in."""
    names = {file: file for file in files}
    for file in filter(_ABSOLUTE_PATH.match, files):
        tails = (file[slash.end() :] for slash in re.finditer("/", file))
        names[file] = next((tail for tail in tails if tail and tail in files), file)
    return names


def _claim(findings: list[Finding], *, file: str, title: str) -> Claim:
    sample = min(findings, key=lambda each: (each.evidence or "", each.quote or "", each.title, each.anchor or ""))
    origins = frozenset(origin for finding in findings if (origin := _origin(finding)))
    # Some sources put the CWE in place of a rule, and one CWE twice is not one rule twice.
    rule = sample.claim_class if sample.claim_class != sample.cwe else None
    words, named = read_wording(sample)
    subject = f"{sample.claim_class} {sample.title}"
    is_advisory = bool(_ANY_ADVISORY.search(subject)) or are_related(sample.cwe or "", _VULNERABLE_DEPENDENCY)
    return Claim(
        findings=findings,
        title=title,
        file=file or None,
        line=sample.line if file else None,
        end_line=max(finding.end_line or finding.line or 0 for finding in findings),
        cwe=sample.cwe,
        named_weaknesses=named | set(_BANDIT_CHECK.findall(rule or "")),
        weaknesses=named if sample.cwe is None or is_vague(sample.cwe) else frozenset([sample.cwe]),
        advisories=frozenset(_ADVISORY.findall(subject)),
        origins=origins,
        checks=frozenset(Check(origin, rule or title) for origin in origins),
        scope=scope_of(sample.anchor),
        secret_anchor=sample.anchor if is_hard_coded_secret(sample.cwe) else None,
        is_advisory=is_advisory,
        is_about_licence=not is_advisory and bool(_LICENCE.search(subject)),
        words=words,
        own_words=own_words(sample) if sample.quote and sample.line else None,
    )


def _origin(finding: Finding) -> Origin | None:
    if report_name(finding.report) == OUR_ISSUES:
        # Each stands for an issue that we have already told from the others, whichever source speaks for it.
        return Origin(OUR_TOOL, finding.report)
    return Origin(finding.source, finding.report) if finding.source else None


def _normalise_vectors(claims: Sequence[Claim]) -> None:
    """Weigh each word by its rarity, and scale each vector so that the product of two is their cosine.

    Unlike plain TF-IDF, rarity is nearly constant in a small ledger, so one threshold serves every size.
    """
    frequency = Counter(word for claim in claims for word in claim.words)
    rarity = {word: 1 / (1 + math.log1p((count / _COMMON_FREQUENCY) ** 2) / 2) for word, count in frequency.items()}

    def normalised(words: WordVector) -> WordVector:
        weighted = {word: weight * rarity[word] for word, weight in words.items()}
        length = math.sqrt(_LENGTH_PADDING + math.fsum(weight * weight for weight in weighted.values()))
        return {word: weight / length for word, weight in weighted.items()}

    for claim in claims:
        claim.words = normalised(claim.words)
        claim.own_words = claim.own_words and normalised(claim.own_words)
