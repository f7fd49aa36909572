"""Comparing text by its words, whatever their case, accents and endings."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_MARKS_AND_INVISIBLES = ("Mn", "Mc", "Cf")
_SENTENCE_END = re.compile(r"[.!?;](?:\s+|$)|[\n\u3002]")


def words(text: str) -> tuple[str, ...]:
    """In lower case, without accents or invisible characters."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    bare = "".join(letter for letter in letters if unicodedata.category(letter) not in _MARKS_AND_INVISIBLES)
    return tuple(_WORD.findall(bare))


def stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, words(text)))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if words(sentence)]


def texts_in(value: object) -> list[str]:
    """Every string in a JSON value, keys aside."""
    texts, pending = [], [value]
    while pending:
        match pending.pop():
            case str(text):
                texts.append(text)
            case list(items):
                pending += reversed(items)
            case dict(members):
                pending += reversed(members.values())
    return texts


def contains(text: Sequence[str], phrase: Sequence[str]) -> bool:
    return bool(phrase) and f" {' '.join(phrase)} " in f" {' '.join(text)} "


def overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """The Jaccard index of two texts' words."""
    return len({*first} & {*second}) / (len({*first, *second}) or 1)


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    import snowballstemmer

    # Snowball would reduce "authorization" to "author", which belongs to another context.
    if word.startswith(("authoriz", "authoris")):
        return "authoriz"
    return str(snowballstemmer.stemmer("english").stemWord(word))
