"""A finding's words as a weighted vector."""

import re
from functools import lru_cache

from orchestrator.ledger import lexicon
from workers.finding import Finding

_LONGEST_TEXT = 600
_DETAIL_WEIGHT = 0.5
_COMMONPLACE_WEIGHT = 0.4
_PART_WEIGHT = 0.6
_REPEATED = 1.2
_STEM_LENGTH = 9
_IDENTIFIER = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SUFFIX = re.compile(r"(?<=.{3})(?:ations?|ated|ates?|ating|ions?|ings?|edly|ed|ies|ied|ly|es|(?<!s)s|e|y)$")
_DOUBLED_END = re.compile(r"(.)\1$")
_WEAKNESS = re.compile(rf"(?i)\b(?:{'|'.join(f'({phrase})' for phrase in lexicon.WEAKNESS_PHRASES.values())})\w*")
_WEAKNESS_NAMES = tuple(lexicon.WEAKNESS_PHRASES)


def read_wording(finding: Finding) -> tuple[dict[str, float], frozenset[str]]:
    """The weight of each word, and the weaknesses that the title or the rule's name speaks of.

    The title counts in full; the rule's name, the evidence and the quote count for less.
    """
    title, named = _read(finding.title[:_LONGEST_TEXT])
    rule, named_by_rule = _read((finding.claim_class or "")[:_LONGEST_TEXT])
    details = [rule, *(_read(text[:_LONGEST_TEXT])[0] for text in (finding.evidence, finding.quote) if text)]
    words = {word: weight * _DETAIL_WEIGHT for detail in details for word, weight in detail.items()}
    return words | title, named_by_rule or named


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[dict[str, float], frozenset[str]]:
    """The name of a weakness fits every fault of its kind, so it does not count as wording."""
    named = set()

    def take(match: re.Match[str]) -> str:
        named.add(_WEAKNESS_NAMES[(match.lastindex or 1) - 1])
        return " "

    words: dict[str, float] = {}
    for identifier in _IDENTIFIER.findall(_WEAKNESS.sub(take, text)):
        for word, weight in _terms(identifier):
            words[word] = weight * _REPEATED if word in words else weight
    return words, frozenset(named)


@lru_cache(maxsize=1 << 16)
def _terms(identifier: str) -> tuple[tuple[str, float], ...]:
    """`getUserName` stands for itself and for its three parts."""
    if _UNSPACED_SCRIPT.search(identifier):
        return tuple((identifier[start : start + 2], _PART_WEIGHT) for start in range(len(identifier) - 1))
    whole = identifier.casefold()
    parts = _PART.findall(identifier) if identifier.isascii() else [whole]
    if len(parts) < 2 or whole in _SYNONYM_WORDS:
        return _term(whole, 1.0)
    terms = [term for part in parts for term in _term(part.lower(), _PART_WEIGHT)]
    return (*terms, (whole.replace("_", ""), 1.0))


def _term(word: str, weight: float) -> tuple[tuple[str, float], ...]:
    if len(word) < 2 or word in _FILLER:
        return ()
    stem = word if word.isdecimal() else _SYNONYMS.get(_stem(word)) or _stem(word)
    return ((stem, weight * _COMMONPLACE_WEIGHT if stem in _COMMONPLACE else weight),)


def _stem(word: str) -> str:
    return _DOUBLED_END.sub(r"\1", _SUFFIX.sub("", word))[:_STEM_LENGTH] if word.isalpha() else word


_FILLER = frozenset(lexicon.FILLER.split())
_COMMONPLACE = frozenset(map(_stem, lexicon.COMMONPLACE.split()))
_SYNONYM_WORDS = frozenset(" ".join(lexicon.SYNONYMS).split())
_SYNONYMS = {_stem(word): _stem(group.split()[0]) for group in lexicon.SYNONYMS for word in group.split()}
