"""Tells which of many regular expressions are found in a text, without trying each.

Nearly every match must contain some fixed word. One pass looks for all those words, and only the expressions whose
word is there are compiled and tried.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import Generic, TypeVar

from workers.flow.regex import tree
from workers.flow.regex.parser import parse

T = TypeVar("T")

_MOST_SPELLINGS = 16
_LONGEST_WORD = 20
_LETTERS_WORTH_AN_INDEX = 1_000_000
"""Making the index takes about as long as searching this many letters for one expression."""


class PatternSet(Generic[T]):
    def __init__(self, sources: Mapping[T, str], flags: int) -> None:
        self._keys = list(sources)
        self._sources = list(sources.values())
        self._compiled = cache(lambda number: re.compile(self._sources[number], flags))
        self._letters_left = _LETTERS_WORTH_AN_INDEX // max(1, len(sources))

    def found_in(self, text: str) -> list[T]:
        """The keys of those that are found in a lower-case text, in the order in which they were given."""
        self._letters_left -= len(text)
        # Outside ASCII, a letter may match one that is not its lower case.
        numbers = self._index.find(text) if self._letters_left < 0 and text.isascii() else range(len(self._keys))
        return [self._keys[n] for n in numbers if self._compiled(n).search(text)] if numbers else []

    @cached_property
    def _index(self) -> "KeywordIndex":
        return KeywordIndex(self._sources)


class KeywordIndex:
    def __init__(self, sources: Iterable[str]) -> None:
        by_word: dict[str, set[int]] = defaultdict(set)
        for number, source in enumerate(sources):
            for word in _required_words(source):
                by_word[word].add(number)
        # Of the words that begin at one place only the longest is found, so it stands for the others too.
        self._by_word = {
            word: {number for end in range(len(word) + 1) for number in by_word.get(word[:end], ())} for word in by_word
        }
        self._always = sorted(by_word.pop("", ()))
        self._search = re.compile(_trie(sorted(by_word)) or "(?!)").search

    def find(self, text: str) -> Sequence[int]:
        """The positions of the expressions that may be found in a lower-case ASCII text."""
        if not (word := self._search(text)):
            return self._always
        numbers: set[int] = set()
        while word:
            numbers |= self._by_word[word[0]]
            word = self._search(text, word.start() + 1)
        return sorted(numbers)


def _trie(words: list[str]) -> str:
    """An expression for sorted words that tests each letter once."""
    groups = groupby(filter(None, words), key=lambda word: word[0])
    choices = [re.escape(letter) + _trie([word[1:] for word in group]) for letter, group in groups]
    if choices and not words[0]:
        return f"(?:{'|'.join(choices)})?"
    return f"(?:{'|'.join(choices)})" if len(choices) > 1 else "".join(choices)


@cache
def _required_words(source: str) -> frozenset[str]:
    """In lower case, every match contains one of these. The empty word is among them if nothing is sure."""
    node = parse(source, "python")
    return frozenset(word.lower()[:_LONGEST_WORD] for word in (_required(node) if node is not None else [""]))


def _required(node: tree.Node) -> Iterable[str]:
    if isinstance(node, tree.Choice):
        return [word for part in node.parts for word in _required(part)]
    if isinstance(node, tree.Group | tree.Atomic) or (isinstance(node, tree.Repeat) and node.least):
        return _required(node.body)
    if not isinstance(node, tree.Sequence):
        return _spellings(node) or [""]
    found, run = [], [""]
    for part in node.parts:
        spellings = _spellings(part)
        if spellings and len(run) * len(spellings) <= _MOST_SPELLINGS:
            run = [start + rest for start in run for rest in spellings]
        else:
            found += [run, list(_required(part))]
            run = spellings or [""]
    return max([*found, run], key=lambda words: min(map(len, words)))


def _spellings(node: tree.Node) -> list[str]:
    """All that it can match, or nothing if that is much."""
    spellings: list[str] = []
    if isinstance(node, tree.Look):
        return [""]
    if isinstance(node, tree.Characters):
        is_few = sum(last - first + 1 for first, last in node.ranges) <= 2
        return [chr(code) for first, last in node.ranges for code in range(first, last + 1)] if is_few else []
    if isinstance(node, tree.Repeat) and node.most == 1 and (once := _spellings(node.body)):
        spellings = once + [""] * (not node.least)
    elif isinstance(node, tree.Choice) and all(choices := [_spellings(part) for part in node.parts]):
        spellings = list(dict.fromkeys(spelling for choice in choices for spelling in choice))
    elif isinstance(node, tree.Sequence):
        spellings = [""]
        for part in node.parts:
            rests = _spellings(part) if 0 < len(spellings) <= _MOST_SPELLINGS else []
            spellings = [start + rest for start in spellings for rest in rests]
    return spellings if len(spellings) <= _MOST_SPELLINGS else []
