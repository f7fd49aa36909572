"""The analyser of regular expressions, in every dialect."""

import random
from collections.abc import Iterator
from functools import partial
from typing import get_args

from benchmarks.fuzz.trial import Files, Trial
from workers.flow.regex import proofs
from workers.flow.regex.backtracking import worst_attack
from workers.flow.regex.dialects import DIALECTS
from workers.flow.regex.tree import Mode
from workers.flow.walker.values import HOLE

_ATOMS = r"""a b . / < é \w \s \S \d \W \b \B ^ $ \A \z \Z \G \K \R \X \h \1 \9 \0 \777 \k<n> \g<1> \g{-1} (?P=n) (?R)
    \x41 \x{110000} \x{} \u0041 \u{61} \U7fffffff \cA \c \N{DASH} \N{no} \p{L} \P{^Lu} \pN \Qa.\E \Q [a-z] [^a] [z-a] []
    [^] []a] [\w-a] [a-\d] [[:alpha:]] [[:no:]] [a&&[^b]] [a-z-[b]] [\b] (?i) (?x) (?s) (?-i) (?#a) (*SKIP) #""".split()  # noqa: SIM905
_GROUPS = ("(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?<n>", "(?P<n>", "(?i:", "(?(1)", "(?|")
_REPEATS = ("", "", "", "*", "+", "?", "*?", "++", "{2}", "{0}", "{,3}", "{2,}", "{3,1}", "{1,999}", "{99999999999}")
_STRAYS = (*"()[]{}\\|*?-", HOLE, "\n", "\N{SUPERSCRIPT TWO}", "\ud800", "9" * 5000)
_FRAGMENTS = ("<", "../", "^/", "'")


def trials(_: Files, chance: random.Random) -> Iterator[Trial]:
    while True:
        pattern, dialect = _pattern(chance, 3), chance.choice(list(DIALECTS))
        if chance.random() < 0.3:
            place = chance.randint(0, len(pattern))
            pattern = pattern[:place] + chance.choice(_STRAYS) + pattern[place + chance.randint(0, 2) :]
        pattern = f"/{pattern}/{chance.choice(('', 'i', 'xsmDu'))}" if DIALECTS[dialect].delimited else pattern
        run = partial(_analyse, pattern, dialect, chance.choice(get_args(Mode)))
        yield Trial(dialect, pattern.encode(errors="backslashreplace"), run)


def _pattern(chance: random.Random, depth: int) -> str:
    pieces = []
    for _ in range(chance.randint(1, 3)):
        is_group = depth and chance.random() < 0.35
        atoms = _ATOMS if chance.random() < 0.3 else _ATOMS[:10]
        atom = f"{chance.choice(_GROUPS)}{_pattern(chance, depth - 1)})" if is_group else chance.choice(atoms)
        pieces.append(atom + chance.choice(_REPEATS))
    return chance.choice(("", "", "|")).join(pieces)


def _analyse(pattern: str, dialect: str, mode: Mode) -> None:
    worst_attack(pattern, dialect, mode)
    proofs.absent_if_matched(pattern, dialect, mode, _FRAGMENTS)
    proofs.absent_if_unmatched(pattern, dialect, mode, _FRAGMENTS)
    proofs.absent_from_match(pattern, dialect, _FRAGMENTS)
    proofs.fixes_host(pattern, dialect, mode)
    proofs.replaced_characters(pattern, dialect, "<'/")
