"""A finding's words as a weighted vector."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from attrs import evolve

from orchestrator.ledger.reducer import lexicon
from workers.contract.finding import Finding

_LONGEST_TEXT = 600
_LONGEST_STEM = 9

# A word of the title weighs 1. These factors multiply that.
_DETAIL_WEIGHT = 0.5
_COMMONPLACE_WEIGHT = 0.4
_QUOTED_WEIGHT = 0.5
_PART_WEIGHT = 0.6
_REPEATED_WEIGHT = 1.2

_IDENTIFIER = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
# Thai, Japanese, Chinese and Korean, where pairs of characters stand in for words.
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SUFFIX = re.compile(r"(?<=.{3})(?:ations?|ated|ates?|ating|ions?|ings?|edly|ed|ies|ied|ly|es|(?<!s)s|e|y)$")
_DOUBLED_END = re.compile(r"(.)\1$")
# One named group for each weakness, such as `CWE_89`.
_WEAKNESS_GROUPS = (f"(?P<{cwe.replace('-', '_')}>{phrase})" for cwe, phrase in lexicon.WEAKNESS_PHRASES.items())
_WEAKNESS = re.compile(rf"(?i)\b(?:{'|'.join(_WEAKNESS_GROUPS)})\w*")
# Many times quicker, for lack of groups and of case. It is for ASCII in lower case, after a space.
_ANY_WEAKNESS = re.compile(rf"(?a)\W(?:{'|'.join(lexicon.WEAKNESS_PHRASES.values())})")

WordVector = dict[str, float]
_Terms = tuple[tuple[str, float], ...]
_NONE: frozenset[str] = frozenset()


class Wording(NamedTuple):
    words: WordVector
    weaknesses: frozenset[str]
    """The CWEs that the text names in words."""


def read_wording(finding: Finding) -> Wording:
    """The title counts in full; the rule's name, the evidence and the quote count for less.

    Weaknesses are taken from the rule's name or else the title, since evidence often mentions others in passing.
    """
    title, texts = _read(finding.title[:_LONGEST_TEXT]), (finding.claim_class, finding.evidence, finding.quote)
    if not any(texts):
        return title
    rule, evidence, quote = (_read((text or "")[:_LONGEST_TEXT]) for text in texts)
    details = {word: weight * _DETAIL_WEIGHT for word, weight in (rule.words | evidence.words | quote.words).items()}
    return Wording(details | title.words, rule.weaknesses or title.weaknesses)


def own_words(finding: Finding) -> WordVector:
    """Without the quote. Whoever speaks of a line uses its names, so those count for little here."""
    quoted = _read((finding.quote or "")[:_LONGEST_TEXT]).words
    words = read_wording(evolve(finding, quote=None)).words
    return {word: weight * _QUOTED_WEIGHT if word in quoted else weight for word, weight in words.items()}


@lru_cache(maxsize=4096)
def _read(text: str) -> Wording:
    """The name of a weakness fits every fault of its kind, so it does not count among the words."""
    weaknesses = _NONE
    if not text.isascii() or _ANY_WEAKNESS.search(f" {text.lower()}"):
        weaknesses = frozenset(str(match.lastgroup).replace("_", "-") for match in _WEAKNESS.finditer(text))
        text = _WEAKNESS.sub(" ", text) if weaknesses else text
    words: WordVector = {}
    for word, weight in chain.from_iterable(map(_terms_between_spaces, text.split())):
        words[word] = weight * _REPEATED_WEIGHT if word in words else weight
    return Wording(words, weaknesses)


@lru_cache(maxsize=1 << 16)
def _terms_between_spaces(text: str) -> _Terms:
    return tuple(chain.from_iterable(map(_terms, _IDENTIFIER.findall(text))))


@lru_cache(maxsize=1 << 16)
def _terms(identifier: str) -> _Terms:
    """`getUserName` stands for itself and for its three parts."""
    if _UNSPACED_SCRIPT.search(identifier):
        return tuple((identifier[start : start + 2], _PART_WEIGHT) for start in range(len(identifier) - 1))
    whole = identifier.casefold()
    parts = _PART.findall(identifier) if identifier.isascii() else [whole]
    if len(parts) < 2 or whole in _SYNONYM_WORDS:
        return _term(whole, 1.0)
    terms = [term for part in parts for term in _term(part.lower(), _PART_WEIGHT)]
    return (*terms, (whole.replace("_", ""), 1.0))


def _term(word: str, weight: float) -> _Terms:
    if len(word) < 2 or word in _FILLER:
        return ()
    stem = _stem(word)
    stem = _SYNONYMS.get(stem, stem)
    return ((stem, weight * _COMMONPLACE_WEIGHT if stem in _COMMONPLACE else weight),)


def _stem(word: str) -> str:
    """Coarser than the Snowball stemmer, which scores lower in `benchmarks.duplicates`."""
    return _DOUBLED_END.sub(r"\1", _SUFFIX.sub("", word))[:_LONGEST_STEM] if word.isalpha() else word


_FILLER = frozenset(lexicon.FILLER.split())
_COMMONPLACE = frozenset(map(_stem, lexicon.COMMONPLACE.split()))
_SYNONYM_WORDS = frozenset(" ".join(lexicon.SYNONYMS).split())
_SYNONYMS = {_stem(word): _stem(group.split()[0]) for group in lexicon.SYNONYMS for word in group.split()}
