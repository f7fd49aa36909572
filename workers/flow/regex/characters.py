"""Sets of characters, as sorted ranges of code points."""

import unicodedata
from collections.abc import Iterable
from functools import cache

Ranges = tuple[tuple[int, int], ...]
"""Each is the first member and the last."""

LAST = 0x10FFFF
EVERYTHING: Ranges = ((0, LAST),)


def union(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return tuple(merged)


@cache
def complement(ranges: Ranges) -> Ranges:
    gaps = zip((-1, *(last for _, last in ranges)), (*(first for first, _ in ranges), LAST + 1), strict=True)
    return tuple((before + 1, after - 1) for before, after in gaps if after - before > 1)


@cache
def without(ranges: Ranges, others: Ranges) -> Ranges:
    return complement(union(complement(ranges) + others))


def of(characters: str) -> Ranges:
    return union((ord(one), ord(one)) for one in characters)


def spans(ends: str) -> Ranges:
    """`"azAZ"` is the letters."""
    return union(zip(map(ord, ends[::2]), map(ord, ends[1::2]), strict=True))


def has(ranges: Ranges, code: int) -> bool:
    return any(first <= code <= last for first, last in ranges)


def in_either_case(ranges: Ranges) -> Ranges:
    """Only ASCII is folded, which holds every character that is dangerous to some interpreter."""
    others = [
        (max(first, start) ^ 32, min(last, start + 25) ^ 32)
        for first, last in ranges
        for start in b"Aa"
        if first <= start + 25 and last >= start
    ]
    return union((*ranges, *others))


NEWLINE = of("\n")
DIGIT = spans("09")
WORD = spans("09AZ__az")
SPACE = spans("\t\r  ")
VERTICAL = spans("\n\r\x85\x85\u2028\u2029")
HORIZONTAL = spans("\t\t  \xa0\xa0\u2000\u200a\u3000\u3000")
WIDE_SPACE = union(SPACE + HORIZONTAL + spans("\u2028\u2029"))
# The main alphabets stand for all of Unicode's letters, whose exact list would make every pattern slow to analyse.
WIDE_WORD = union(WORD + spans("\xc0\xd6\xd8\xf6\xf8\u02c1\u0370\u1fff\u3041\ud7a3"))
NAMED = {
    "alnum": spans("09AZaz"),
    "alpha": spans("AZaz"),
    "ascii": spans("\0\x7f"),
    "any": EVERYTHING,
    "blank": of(" \t"),
    "cntrl": spans("\0\x1f\x7f\x7f"),
    "digit": DIGIT,
    "graph": spans("!~"),
    "lower": spans("az"),
    "print": spans(" ~"),
    "punct": spans("!/:@[`{~"),
    "space": SPACE,
    "upper": spans("AZ"),
    "word": WORD,
    "xdigit": spans("09AFaf"),
}
_CATEGORIES = {
    "letter": "l",
    "alphabetic": "l",
    "latin": "l",
    "idstart": "l",
    "idcontinue": "l",
    "lowercaseletter": "ll",
    "uppercaseletter": "lu",
    "mark": "m",
    "number": "n",
    "punctuation": "p",
    "symbol": "s",
    "separator": "z",
    "whitespace": "z",
    "control": "cc",
}
_SAMPLED = (*range(0x100), 0x301, 0x416, 0x436, 0x660, 0x2003, 0x2014, 0x2028, 0x2029, 0x20AC, 0x4E2D)
_PRIVATE_USE = 0xF0000


@cache
def with_property(name: str) -> Ranges:
    """The members of `\\p{name}`: exact in Latin-1, and a sample beyond. A script is one character of its own."""
    name = "".join(filter(str.isalnum, name.rpartition("=")[2])).lower().removeprefix("is")
    if name in NAMED:
        return NAMED[name]
    category = _CATEGORIES.get(name, name)
    members = union((code, code) for code in _SAMPLED if unicodedata.category(chr(code)).lower().startswith(category))
    return members or of(chr(_PRIVATE_USE + sum(map(ord, name)) % 0xFFFF))
