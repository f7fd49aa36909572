"""The reducer's first layer: findings with one signature become one claim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from operator import mul
from typing import NamedTuple

from attrs import define, frozen

from orchestrator.ledger.reducer.words import WordVector, own_words, read_wording
from orchestrator.ledger.report_labels import report_name
from workers.citations.anchors import scope_of
from workers.contract.finding import Finding
from workers.contract.weaknesses import are_related, family_of, is_hard_coded_secret, is_vague
from workers.formats.sarif.run import OUR_ISSUES, OUR_TOOL

_LENGTH_PADDING = 12.0
"""Added to the squared length of each vector, so that two words in common prove little between short titles."""
_COMMON_FREQUENCY = 30
"""More claims than one issue is likely to have. Only from about here on does a word lose weight by being frequent."""
_ADVISORY = re.compile(r"\bCVE-\d{4}-\d+")
_ANY_ADVISORY = re.compile(r"\b(?:CVE|GHSA|PYSEC|RUSTSEC|GO|MAL|OSV)-\w{4}-\w")
_VULNERABLE_DEPENDENCY = "CWE-1395"
_LICENCE = re.compile(r"licen[cs]|copyleft")
_GPL = re.compile(r"GPL\b")
_BANDIT_CHECK = re.compile(r"^[BS]([1-7]\d\d)$")
"""Ruff's S rules keep the numbers of Bandit's checks, and its logs give no CWE."""
_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:/")


class Origin(NamedTuple):
    """One list of findings by one source. What it lists twice is probably two faults."""

    source: str
    report: str | None


Check = tuple[Origin, str]
"""One rule of an origin. A rule that fires twice has found two faults, almost whatever other sources say."""


@frozen(eq=False)
class Kind:
    """What sort of fault a claim is about. Many claims share one, so that two kinds are compared only once."""

    cwe: str | None
    named_weaknesses: frozenset[str]
    """The CWEs that its words name, and the number of its Bandit check."""
    weaknesses: frozenset[str]
    """Its CWE or, if it has no specific one, those that its words name."""
    families: tuple[str, ...]
    has_own_words: bool


class Topic(NamedTuple):
    """What can tell two claims apart however alike they sound."""

    advisories: frozenset[str]
    is_advisory: bool
    is_about_licence: bool
    secret_anchor: str | None
    """The anchor of the statement, if the claim is about a hard-coded secret."""


@define(eq=False)
class Claim:
    findings: list[Finding]
    title: str
    """In lower case, with white space evened out."""
    file: str | None
    line: int | None
    end_line: int
    kind: Kind
    topic: Topic | None
    origins: frozenset[Origin]
    rule: str
    """The title, if it has none."""
    scope: str | None
    """Names the function around it."""
    words: WordVector
    own_words: WordVector | None
    """What it says apart from the code that it quotes, if it quotes a line."""
    vocabulary: frozenset[str]
    """The keys of `words`, as a set, since most pairs of claims are told apart by having none in common."""

    @property
    def checks(self) -> set[Check]:
        return {(origin, self.rule) for origin in self.origins}


def claims_of(findings: Iterable[Finding]) -> list[Claim]:
    """In an order that does not depend on that of the findings: by file, then by line."""
    findings = list(findings)
    relative = _relative_names({finding.file or "" for finding in findings})
    by_signature = defaultdict(list)
    for finding in findings:
        file, title = finding.file or "", " ".join(finding.title.casefold().split()).rstrip(".")
        # Where no line tells two findings with one title apart, their evidence may.
        detail = "" if finding.line else f"{finding.evidence} {finding.quote}"
        # No part is None, so that signatures can be sorted.
        signature = relative[file], finding.line or 0, title, finding.cwe or "", finding.claim_class or "", detail, file
        by_signature[signature].append(finding)
    claims = [_claim(by_signature[each], file=each[0], title=each[2]) for each in sorted(by_signature)]
    _normalise_vectors(claims)
    return claims


def _relative_names(files: set[str]) -> dict[str, str]:
    """An absolute path from another machine is taken for the longest relative path that it ends in."""
    names = {file: file for file in files}
    for file in filter(_ABSOLUTE_PATH.match, files):
        tails = (file[slash.end() :] for slash in re.finditer("/", file))
        names[file] = next((tail for tail in tails if tail and tail in files), file)
    return names


def _claim(findings: list[Finding], *, file: str, title: str) -> Claim:
    sample = findings[0]
    origins, end_line = _origins(sample.source, sample.report), sample.end_line or sample.line or 0
    if len(findings) > 1:
        sample = min(findings, key=lambda each: (each.evidence or "", each.quote or "", each.title, each.anchor or ""))
        origins = origins.union(*(_origins(each.source, each.report) for each in findings))
        end_line = max(each.end_line or each.line or 0 for each in findings)
    # Some sources put the CWE in place of a rule, and one CWE twice is not one rule twice.
    rule = sample.claim_class if sample.claim_class != sample.cwe else None
    words, named = read_wording(sample)
    own = own_words(sample) if sample.quote and sample.line else None
    return Claim(
        findings=findings,
        title=title,
        file=file or None,
        line=sample.line if file else None,
        end_line=end_line,
        kind=_kind(sample.cwe, named, _bandit_check(rule), bool(own)),
        topic=_topic(sample),
        origins=origins,
        rule=rule or title,
        scope=scope_of(sample.anchor),
        words=words,
        own_words=own,
        vocabulary=frozenset(words),
    )


def _bandit_check(rule: str | None) -> str | None:
    return match[1] if rule and (match := _BANDIT_CHECK.match(rule)) else None


@lru_cache(maxsize=4096)
def _kind(cwe: str | None, named: frozenset[str], bandit_check: str | None, has_own_words: bool) -> Kind:
    weaknesses = named if cwe is None or is_vague(cwe) else frozenset([cwe])
    return Kind(
        cwe=cwe,
        named_weaknesses=named | {bandit_check} if bandit_check else named,
        weaknesses=weaknesses,
        families=tuple(sorted(set(map(family_of, weaknesses)))),
        has_own_words=has_own_words,
    )


def _topic(finding: Finding) -> Topic | None:
    subject = f"{finding.claim_class} {finding.title}"
    names_advisory = "-" in subject and bool(_ANY_ADVISORY.search(subject))
    is_advisory = names_advisory or are_related(finding.cwe or "", _VULNERABLE_DEPENDENCY)
    is_about_licence = not is_advisory and bool(_LICENCE.search(subject.lower()) or _GPL.search(subject))
    secret_anchor = finding.anchor if finding.anchor and is_hard_coded_secret(finding.cwe) else None
    if not (is_advisory or is_about_licence or secret_anchor):
        return None
    return Topic(frozenset(_ADVISORY.findall(subject)), is_advisory, is_about_licence, secret_anchor)


@lru_cache(maxsize=4096)
def _origins(source: str | None, report: str | None) -> frozenset[Origin]:
    if report_name(report) == OUR_ISSUES:
        # Each stands for an issue that we have already told from the others, whichever source speaks for it.
        return frozenset([Origin(OUR_TOOL, report)])
    return frozenset([Origin(source, report)] if source else ())


def _normalise_vectors(claims: Sequence[Claim]) -> None:
    """Weigh each word by its rarity, and scale each vector so that the product of two is their cosine.

    Unlike plain TF-IDF, rarity is nearly constant in a small ledger, so one threshold serves every size.
    """
    frequency = Counter(chain.from_iterable(claim.words for claim in claims))
    rarity = {word: 1 / (1 + math.log1p((count / _COMMON_FREQUENCY) ** 2) / 2) for word, count in frequency.items()}

    def normalised(words: WordVector) -> WordVector:
        weights = [weight * rarity[word] for word, weight in words.items()]
        length = math.sqrt(_LENGTH_PADDING + math.fsum(map(mul, weights, weights)))
        return {word: weight / length for word, weight in zip(words, weights, strict=True)}

    for claim in claims:
        claim.words = normalised(claim.words)
        claim.own_words = claim.own_words and normalised(claim.own_words)
